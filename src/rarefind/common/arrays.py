"""The kinds of array that pass between the layers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.int64]
RowsLike = Sequence[int] | Rows


def mask_of(rows: RowsLike, length: int) -> Mask:
    """True at `rows`. Any that are past `length` came after a snapshot, and are left out."""
    rows, mask = np.asarray(rows, np.int64), np.zeros(length, bool)
    mask[rows[rows < length]] = True
    return mask


def spread_rows(total: int, count: int) -> Rows:
    """Up to `count` of `total` rows, at random but always the same ones."""
    return np.sort(np.random.default_rng(0).choice(total, min(count, total), replace=False))


def highest(values: NDArray[np.floating] | Rows, count: int) -> Rows:
    """Where the `count` highest values are, highest first."""
    places = np.arange(len(values))
    if count < len(values):
        places = np.argpartition(-values, count)[:count]
    best_first: Rows = places[np.argsort(-values[places])]
    return best_first


def logistic(log_odds: np.ndarray | float) -> np.ndarray:
    """By way of tanh, which cannot overflow. SciPy's own would be slow to import."""
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


def softmax(logits: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: np.ndarray = odds / odds.sum(axis=-1, keepdims=True)
    return shares


def balanced_places(relevant: Mask, count: int) -> Rows:
    """At most `count` of some answers, evenly spread. The rarer answer is the last to lose any."""
    if len(relevant) <= count:
        return np.arange(len(relevant))
    rare, common = sorted(map(np.flatnonzero, (relevant, ~relevant)), key=len)
    room = min(len(rare), count // 2)
    kept = [
        places[np.linspace(0, len(places) - 1, size).astype(np.int64)]
        for places, size in ((rare, room), (common, count - room))
    ]
    return np.sort(np.concatenate(kept))
