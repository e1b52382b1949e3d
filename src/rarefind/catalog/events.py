"""Events: bursts of frames from one camera, and near-duplicates, each counted as one sighting."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rarefind.common.arrays import Doubles, Mask, Rows, RowsLike
from rarefind.store import Snapshot, Store

BURST_GAP_SECONDS = 10
LONGEST_BURST_SECONDS = 120
"""A time-lapse never pauses, and must not become a single event."""
_NEIGHBOURS = 4
_ROWS_AT_ONCE = 65536

Pairs = NDArray[np.int64]


class Events:
    """Those of one snapshot, worked out when first asked for and kept in the cache."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self._store, self._snapshot = store, snapshot

    @cached_property
    def leaders(self) -> Rows:
        """For each row, that of the earliest image in its event."""
        store, count = self._store, len(self._snapshot.present)
        if not store.files.any_read():
            return np.arange(count)
        cache = store.cache.stamped(*self._snapshot.version)
        if saved := cache.load("events"):
            return np.asarray(saved["leaders"])
        leaders = _leaders(store, count)
        if store.settings.version == self._snapshot.version:  # Or files have moved meanwhile.
            cache.save("events", {"leaders": leaders})
        return leaders

    def of(self, rows: RowsLike) -> Rows:
        """The leader of each row. One that came after the snapshot stands alone."""
        events = np.array(rows, np.int64)
        is_known = events < len(self.leaders)
        events[is_known] = self.leaders[events[is_known]]
        return events

    def members(self, rows: RowsLike, allowed: Mask) -> list[Rows]:
        """For each row, the allowed rows of its event."""
        wanted = self.of(rows)
        spans = np.searchsorted(self.leaders, [wanted, wanted + 1], sorter=self._order).T
        return [each[allowed[each]] for each in (self._order[slice(*span)] for span in spans)]

    def in_order(self, row: int, allowed: Mask) -> Rows:
        """The allowed rows of one image's event, oldest first."""
        (rows,) = self.members([row], allowed)
        moments = [(image.taken or "~", image.id) for image in self._store.images.records(rows)]
        return rows[sorted(range(len(rows)), key=moments.__getitem__)]

    @cached_property
    def _order(self) -> Rows:
        return self.leaders.argsort(kind="stable")


def _leaders(store: Store, count: int) -> Rows:
    places: dict[tuple[bytes, str | None], int] = {}
    rows, ids, place, seconds, sketches = [], [], [], [], bytearray()
    for start in range(0, count, _ROWS_AT_ONCE):
        shots = store.images.shots(start, min(start + _ROWS_AT_ONCE, count))
        for row, image_id, directory, camera, taken, sketch in shots:
            rows.append(row)
            ids.append(image_id)
            place.append(places.setdefault((directory, camera), len(places)))
            seconds.append(taken)
            sketches += sketch
    leaders = np.arange(count)
    if len(rows) > 1:
        times = np.array(seconds, dtype=float)
        order = np.lexsort((np.array(ids, bytes), times))  # Not the order of indexing.
        pixels = np.frombuffer(sketches, np.uint8).reshape(len(rows), -1)[order]
        times, members = times[order], np.array(rows)[order]
        pairs = burst_pairs(np.array(place)[order], times), duplicate_pairs(pixels, times)
        leaders[members] = members[_first_of_group(np.hstack(pairs), len(rows))]
    return leaders


def burst_pairs(places: Rows, times: Doubles) -> Pairs:
    """Link each frame to the one just before it in the same place. An unknown time is NaN."""
    order = np.lexsort((times, places))
    times = times[order]
    follows = (np.diff(times) <= BURST_GAP_SECONDS) & (np.diff(places[order]) == 0)
    burst_start = np.maximum.accumulate(np.arange(len(times)) * np.r_[False, ~follows])
    follows &= np.diff(np.floor((times - times[burst_start]) / LONGEST_BURST_SECONDS)) == 0
    return np.stack([order[:-1][follows], order[1:][follows]])


def duplicate_pairs(sketches: NDArray[np.uint8], times: Doubles) -> Pairs:
    """Link pictures whose 8 x 8 sketches agree in every cell, unless they were taken apart.

    Vectors would not do: to an encoder, a frame with a small animal is a near-duplicate of the
    empty one. The tolerance follows the contrast, so that night frames and pages stay apart.
    """
    from scipy.spatial import KDTree

    quarters = sketches.reshape(-1, 2, 4, 2, 4, 3).mean(axis=(2, 4), dtype=np.float32)
    outline = quarters.reshape(len(sketches), -1)
    outline -= 0.75 * outline.mean(axis=1, keepdims=True)  # Exposure matters less than layout.
    outline, first_alike, alike = np.unique(outline, axis=0, return_index=True, return_inverse=True)
    tree = KDTree(outline)
    # Asking in the tree's own order is quicker, and `eps` gives up only on distant neighbours.
    _, nearest = tree.query(
        outline[tree.indices], _NEIGHBOURS, eps=1, distance_upper_bound=8, workers=-1
    )
    asked, rank = np.nonzero(nearest < len(outline))
    close = first_alike[np.stack([tree.indices[asked], nearest[asked, rank]])]
    candidates = np.hstack([close, [np.arange(len(alike)), first_alike[alike]]])
    is_apart = np.abs(times[candidates[0]] - times[candidates[1]]) > 1
    candidates = candidates[:, (candidates[0] != candidates[1]) & ~is_apart]
    parts = np.array_split(candidates, 1 + candidates.shape[1] // _ROWS_AT_ONCE, axis=1)
    return np.hstack([part[:, _look_alike(*sketches[part])] for part in parts])


def _look_alike(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> Mask:
    difference = first.astype(np.float32) - second
    difference -= 0.75 * difference.mean(axis=1, keepdims=True)
    contrast = first.reshape(len(first), 64, 3).std(axis=1).mean(axis=1)
    alike: Mask = np.abs(difference).max(axis=1) <= 2 + 0.12 * contrast
    return alike


def _first_of_group(pairs: Pairs, count: int) -> Rows:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(count, count))
    groups = connected_components(links, directed=False)[1]
    firsts: Rows = np.unique(groups, return_index=True)[1][groups]
    return firsts
