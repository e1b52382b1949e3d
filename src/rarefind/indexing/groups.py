"""Which pictures are compared with one another, as perhaps the frames of one camera."""

import hashlib
from collections import defaultdict

from rarefind.catalog.folders import directory_of
from rarefind.store import Store

SMALL_FOLDER = 48
"""Fewer frames may be a single burst, whose background is in the folders beside it."""


def frame_groups(store: Store) -> dict[bytes, list[int]]:
    """The rows of each folder's pictures of one size and camera, by a digest of those rows."""
    groups: dict[object, list[int]] = defaultdict(list)
    for directory, kind, rows in store.images.by_folder_and_kind():
        is_small = len(rows) < SMALL_FOLDER
        groups[directory_of(directory[:-1]) if is_small else directory, is_small, kind] += rows
    return {
        hashlib.sha256(repr(sorted(rows)).encode()).digest()[:16]: rows for rows in groups.values()
    }
