"""Find the images that another tool's file names, by id or by a path in any system's spelling."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from rarefind.catalog.folders import picture_roots
from rarefind.exchange.formats.cells import composed, folded
from rarefind.exchange.formats.table import some
from rarefind.store import FileRecord, Store

_FEW_NAMES = 50
"""Up to here, names are looked up one by one before any directory is listed."""

Parts = tuple[str, ...]
"""A directory's names, outermost first, folded."""


class _Reading(NamedTuple):
    """Indexed directories that a written one may mean."""

    directories: list[str]
    shared: int = 0
    """How many names end both; 0 if the written one was found as it stands."""


class ImageFinder:
    """Resolves references to image rows.

    A reference is an id, or else a path: absolute, relative to `base`, the end of an indexed
    path, or one from another machine that ends in the path below an indexed folder. Cameras
    reuse file names, so a file name alone never counts for a path whose folder is another.
    """

    def __init__(self, store: Store, base: Path) -> None:
        self._store = store
        self._base = base.absolute()
        self.ambiguous: dict[str, str] = {}
        """The references that fit several images, each with a message."""
        self.skipped: dict[str, str] = {}
        """Those of files that could not be indexed, each with the reason."""

    def rows(self, references: Sequence[str]) -> list[int | None]:
        """The row of each reference; None for an unknown or empty one."""
        distinct = dict.fromkeys(filter(None, references))
        found = self._store.images.rows_of(distinct)
        by_directory: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for reference in distinct:
            if reference not in found:
                path = unquote(reference[7:]) if reference.startswith("file://") else reference
                directory, slash, name = path.replace("\\", "/").rpartition("/")
                by_directory[directory + slash].append((reference, name))
        for directory, choices in self._directories_meant(list(by_directory)).items():
            for directories in choices:
                unsolved = (p for p in by_directory[directory] if p[0] not in self.ambiguous)
                if waiting := [pair for pair in unsolved if pair[0] not in found]:
                    found.update(self._files_named(waiting, directories))
        return [found.get(reference) for reference in references]

    def _directories_meant(self, written: list[str]) -> dict[str, list[list[str]]]:
        """For each directory as written, groups of indexed directories to try in turn."""
        parts = {directory: _parts(directory) for directory in written}
        has_folders = any(parts.values())
        readings = {directory: self._readings(directory, has_folders) for directory in written}

        def claim(directory: str, known: str, shared: int) -> tuple[int, Parts]:
            """How well a directory fits, and what it takes the indexed folder to have been."""
            depth = self._depth(known)
            return shared - depth, parts[directory][: max(0, len(parts[directory]) - depth)]

        # An indexed folder may have been elsewhere, but only in one place: the one that fits best.
        claims: dict[str, set[tuple[int, Parts]]] = defaultdict(set)
        for directory in written:
            for directories, shared in readings[directory]:
                for known in directories if shared else ():
                    claims[self._root(known)].add(claim(directory, known, shared))

        def is_meant(directory: str, known: str, shared: int) -> bool:
            if shared in (0, len(parts[directory])):
                return True
            own = claim(directory, known, shared)
            return all(rival == own or rival[0] < own[0] for rival in claims[self._root(known)])

        return {
            directory: [
                [known for known in directories if is_meant(directory, known, shared)]
                for directories, shared in readings[directory]
            ]
            for directory in written
        }

    def _readings(self, directory: str, has_folders: bool) -> list[_Reading]:
        parts = _parts(directory)
        beside = _Reading(self._at(os.path.abspath(self._base / directory)))
        if not parts:  # among paths, a bare name lies at the top; among names, anywhere
            anywhere = _Reading(self._ending_in.get((), []))
            return [beside, _Reading(self._roots if has_folders else []), anywhere]
        if os.path.isabs(directory) and os.path.isdir(directory):  # so it is no other machine's
            return [beside, _Reading(self._at(os.path.realpath(directory)))]
        endings = (parts[cut:] for cut in range(len(parts)))
        ending = next((ending for ending in endings if ending in self._ending_in), None)
        if ending is None or beside.directories:
            return [beside]
        alike, shared = self._ending_in[ending], len(ending)
        from_root = _Reading([known for known in alike if self._depth(known) == shared], shared)
        if ending == parts:
            return [from_root, _Reading(alike, shared)]
        return [_Reading([k for k in alike if self._depth(k) < shared], shared), from_root]

    def _files_named(self, wanted: list[tuple[str, str]], directories: list[str]) -> dict[str, int]:
        """Match names exactly, or else in any letter case, or else without their suffix."""
        found = self._look_up(wanted, directories) if len(wanted) <= _FEW_NAMES else {}
        if not (wanted := [pair for pair in wanted if pair[0] not in found]):
            return found
        files = [
            (file.path[len(directory) :], file)
            for directory in directories
            for file in self._store.files.in_directory(directory)
        ]
        for spelling, file_spelling in ((composed, composed), (folded, folded), (folded, _stem)):
            named: dict[str, list[FileRecord]] = defaultdict(list)
            for name, file in files if wanted else ():
                named[file_spelling(name)].append(file)
            for reference, name in wanted:
                fitting = named.get(spelling(name), ())
                if len(images := {f.image for f in fitting if f.image is not None}) == 1:
                    found[reference] = images.pop()
                elif images:
                    paths = some([file.path for file in fitting], 2)
                    advice = "Give more of its path."
                    self.ambiguous[reference] = f"{reference!r} could be {paths}. {advice}"
                elif fitting:
                    self.skipped[reference] = fitting[0].problem or "it was skipped"
            wanted = [p for p in wanted if spelling(p[1]) not in named]
        return found

    def _look_up(self, wanted: list[tuple[str, str]], directories: list[str]) -> dict[str, int]:
        found, among = {}, set(directories)
        for reference, name in wanted:
            if len(images := self._store.files.images_named(name, among)) == 1:
                found[reference] = images.pop()
        return found

    @cached_property
    def _directories(self) -> list[str]:
        return self._store.files.directories(None)

    @cached_property
    def _roots(self) -> list[str]:
        return picture_roots(self._store, self._directories)

    @cached_property
    def _ending_in(self) -> dict[Parts, list[str]]:
        """The indexed directories under each ending that they have, the empty one too."""
        endings: dict[Parts, list[str]] = defaultdict(list)
        for directory in self._directories:
            parts = _parts(directory)
            for cut in range(len(parts) + 1):
                endings[parts[cut:]].append(directory)
        return dict(endings)

    def _at(self, directory: str) -> list[str]:
        """The indexed directories that spell this absolute one, in its own case if there is one."""
        parts = _parts(directory)
        alike = [known for known in self._ending_in.get(parts, []) if _parts(known) == parts]
        return [known for known in alike if Path(known) == Path(directory)] or alike

    def _root(self, directory: str) -> str:
        return next((root for root in self._roots if directory.startswith(root)), directory)

    def _depth(self, directory: str) -> int:
        return len(_parts(directory[len(self._root(directory)) :]))


def _parts(directory: str) -> Parts:
    names = folded(directory).replace("\\", "/").split("/")
    return tuple(name for name in names if name not in ("", ".", ".."))


def _stem(name: str) -> str:
    return folded(name.rpartition(".")[0])
