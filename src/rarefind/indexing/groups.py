"""Which pictures are compared with one another, as perhaps the frames of one camera."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from rarefind.catalog.folders import directory_of
from rarefind.common.arrays import Rows
from rarefind.store import Store
from rarefind.store.images import FolderKind

SMALL_FOLDER = 48
"""Fewer frames may be a single burst, whose background is in the folders beside it."""
NEIGHBOURS = 128
PLACE_BYTES = 8


def frame_groups(kinds: Iterable[FolderKind]) -> dict[bytes, list[int]]:
    """The rows of each folder's pictures of one size and camera, by digests of place and rows."""
    groups: dict[tuple[bytes, object], list[int]] = defaultdict(list)
    for directory, kind, rows in kinds:
        groups[_place(directory, is_pooled=len(rows) < SMALL_FOLDER), kind] += rows
    return {
        place + hashlib.sha256(repr(sorted(rows)).encode()).digest()[:16]: rows
        for (place, _), rows in groups.items()
    }


class ChangedGroups:
    """Those that the files changed since `settle` can have a part in; or with `whole`, all."""

    def __init__(self, store: Store, *, whole: bool) -> None:
        self._store, self._change = store, store.files.last_change()
        self._changed = changed = set(store.folders.all("changed"))
        changed.update(store.files.directories(None) if whole else ())
        kinds, pooled = self._kinds_in(changed), set(store.folders.all("pooled"))
        self._pooled = {each.directory for each in kinds if len(each.rows) < SMALL_FOLDER}
        pools = {_place(each, is_pooled=True) for each in self._pooled | (changed & pooled)}
        beside = {each for each in pooled - changed if _place(each, is_pooled=True) in pools}
        kinds += [each for each in self._kinds_in(beside) if len(each.rows) < SMALL_FOLDER]
        self.groups = frame_groups(kinds)
        self._places = pools | {_place(each, is_pooled=False) for each in changed}

        # A group that has only moved needs no comparing.
        keys = store.views.compared_groups()
        digests = {key[PLACE_BYTES:] for key in keys}
        self.due = [rows for key, rows in self.groups.items() if key[PLACE_BYTES:] not in digests]
        self._record({key for key in self.groups if key[PLACE_BYTES:] in digests})

    def settle(self, waiting_rows: set[int], waiting_directories: set[str]) -> None:
        """The groups that were due are compared now, but for those that had to wait."""
        store = self._store
        with store.database.writing():
            self._record({k for k, rows in self.groups.items() if waiting_rows.isdisjoint(rows)})
            if store.files.last_change() == self._change:  # Or another process has changed more.
                store.folders.note("changed", waiting_directories, instead_of=self._changed)
                store.folders.note("pooled", self._pooled, instead_of=self._changed)
            else:
                store.folders.note("pooled", self._pooled)

    def _record(self, compared: set[bytes]) -> None:
        views = self._store.views
        others = {key for key in views.compared_groups() if key[:PLACE_BYTES] not in self._places}
        views.set_compared_groups(others | compared)

    def _kinds_in(self, directories: set[str]) -> list[FolderKind]:
        files, images = self._store.files, self._store.images
        rows = np.concatenate([np.empty(0, np.int64), *map(files.images_directly_in, directories)])
        kinds = images.by_folder_and_kind(images.with_later(rows))
        return [each for each in kinds if each.directory in directories]


def _place(directory: str, *, is_pooled: bool) -> bytes:
    name = directory_of(directory[:-1]) + "*" if is_pooled else directory
    return hashlib.sha256(os.fsencode(name)).digest()[:PLACE_BYTES]


def with_neighbours(store: Store, rows: Rows) -> Rows:
    """These images, and some whose paths are next to theirs, as a camera's latest frames are."""
    paths = {directory_of(file.path): file.path for file in reversed(store.files.of_images(rows))}
    around = (
        store.files.images_around(path, directory_of(directory[:-1]) or directory, NEIGHBOURS)
        for directory, path in paths.items()
    )
    return np.unique(np.concatenate([rows, *around]))
