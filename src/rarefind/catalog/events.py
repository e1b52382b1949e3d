"""Events: bursts of frames from one camera, and near-duplicates, each counted as one sighting."""

import numpy as np
from numpy.typing import NDArray

from rarefind.store import Snapshot, Store

BURST_GAP_SECONDS = 10
LONGEST_BURST_SECONDS = 120
"""A time-lapse never pauses, and must not become a single event."""
_NEIGHBOURS = 4
_ROWS_AT_ONCE = 65536

Pairs = NDArray[np.int64]


def load_events(store: Store, snapshot: Snapshot) -> NDArray[np.int64]:
    """For each row, the row that names its event. Images not yet grouped stand alone."""
    leaders = np.arange(len(snapshot.vectors))
    if saved := store.cache.load_arrays("events"):
        known = saved["leaders"][: len(leaders)]
        leaders[: len(known)] = known
    return leaders


def update_events(store: Store, snapshot: Snapshot) -> None:
    if store.files.any_read():
        store.cache.save_arrays("events", {"leaders": _leaders(store, len(snapshot.vectors))})


def _leaders(store: Store, count: int) -> NDArray[np.int64]:
    places: dict[tuple[bytes, str | None], int] = {}
    rows, place, seconds, sketches = [], [], [], bytearray()
    for start in range(0, count, _ROWS_AT_ONCE):
        shots = store.images.shots(start, min(start + _ROWS_AT_ONCE, count))
        for row, directory, camera, taken, sketch in shots:
            rows.append(row)
            place.append(places.setdefault((directory, camera), len(places)))
            seconds.append(taken)
            sketches += sketch
    leaders = np.arange(count)
    if len(rows) > 1:
        times = np.array(seconds, dtype=float)
        pixels = np.frombuffer(sketches, np.uint8).reshape(len(rows), -1)
        pairs = np.hstack([burst_pairs(np.array(place), times), duplicate_pairs(pixels, times)])
        leaders[rows] = np.array(rows)[_first_of_group(pairs, len(rows))]
    return leaders


def burst_pairs(places: NDArray[np.int64], times: NDArray[np.float64]) -> Pairs:
    """Link each frame to the one just before it in the same place. An unknown time is NaN."""
    order = np.lexsort((times, places))
    times = times[order]
    follows = (np.diff(times) <= BURST_GAP_SECONDS) & (np.diff(places[order]) == 0)
    burst_start = np.maximum.accumulate(np.arange(len(times)) * np.r_[False, ~follows])
    follows &= np.diff(np.floor((times - times[burst_start]) / LONGEST_BURST_SECONDS)) == 0
    return np.stack([order[:-1][follows], order[1:][follows]])


def duplicate_pairs(sketches: NDArray[np.uint8], times: NDArray[np.float64]) -> Pairs:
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


def _look_alike(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> NDArray[np.bool_]:
    difference = first.astype(np.float32) - second
    difference -= 0.75 * difference.mean(axis=1, keepdims=True)
    contrast = first.reshape(len(first), 64, 3).std(axis=1).mean(axis=1)
    alike: NDArray[np.bool_] = np.abs(difference).max(axis=1) <= 2 + 0.12 * contrast
    return alike


def _first_of_group(pairs: Pairs, count: int) -> NDArray[np.int64]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(count, count))
    groups = connected_components(links, directed=False)[1]
    firsts: NDArray[np.int64] = np.unique(groups, return_index=True)[1][groups]
    return firsts
