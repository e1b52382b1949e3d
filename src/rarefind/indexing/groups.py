"""Which pictures are compared with one another, as perhaps the frames of one camera."""

import hashlib
from collections import defaultdict

import numpy as np

from rarefind.catalog.folders import directory_of
from rarefind.common.arrays import Rows, RowsLike
from rarefind.store import Store

SMALL_FOLDER = 48
"""Fewer frames may be a single burst, whose background is in the folders beside it."""
NEIGHBOURS = 128


def frame_groups(store: Store, among: RowsLike | None = None) -> dict[bytes, list[int]]:
    """The rows of each folder's pictures of one size and camera, by a digest of those rows."""
    groups: dict[object, list[int]] = defaultdict(list)
    for directory, kind, rows in store.images.by_folder_and_kind(among):
        is_small = len(rows) < SMALL_FOLDER
        groups[directory_of(directory[:-1]) if is_small else directory, is_small, kind] += rows
    return {
        hashlib.sha256(repr(sorted(rows)).encode()).digest()[:16]: rows for rows in groups.values()
    }


def with_neighbours(store: Store, rows: Rows) -> Rows:
    """These images, and some whose paths are next to theirs, as a camera's latest frames are."""
    paths = {directory_of(file.path): file.path for file in reversed(store.files.of_images(rows))}
    around = (
        store.files.images_around(path, directory_of(directory[:-1]) or directory, NEIGHBOURS)
        for directory, path in paths.items()
    )
    return np.unique(np.concatenate([rows, *around]))
