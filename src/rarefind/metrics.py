"""Measures of a ranking.

Each takes `relevant` (booleans) and `scores` (higher is better) of one shape. The last axis holds
the images; any axes before it hold concepts or queries. Where scores tie, a measure is its mean
over every order of the tied images, so the order of the rows never matters.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rarefind.errors import InvalidInputError


@dataclass(frozen=True, eq=False)
class Roc:
    """A receiver operating characteristic, and the area under it."""

    false_positive_rate: np.ndarray
    true_positive_rate: np.ndarray
    auc: float


def average_precision(relevant: ArrayLike, scores: ArrayLike, k: int | None = None) -> np.ndarray:
    """AP = (1 / P) sum_{w <= k} r_w (r_1 + ... + r_w) / w.

    r_w is 1 if the image at rank w is relevant, and P counts all the relevant images, retrieved
    or not. With no cut-off and no ties this is scikit-learn's `average_precision_score`.
    """
    ranks = _TiedRanks(relevant, scores)
    chance = ranks.tie_hits / ranks.tie_size
    others_chance = (ranks.tie_hits - 1) / np.maximum(ranks.tie_size - 1, 1)
    hits_if_relevant = ranks.hits_before_tie + 1 + ranks.place_in_tie * others_chance
    gains = chance * hits_if_relevant / np.arange(1, chance.shape[-1] + 1)
    retrieved = gains if k is None else gains[..., : _cut_offs(k)]
    result: np.ndarray = retrieved.sum(axis=-1) / ranks.count_relevant()
    return result


def mean_average_precision(relevant: ArrayLike, scores: ArrayLike, k: int | None = None) -> float:
    """The mean of `average_precision` over concepts, for arrays of (n_concepts, n_images)."""
    return float(np.mean(average_precision(relevant, scores, k)))


def precision_at_k(relevant: ArrayLike, scores: ArrayLike, k: ArrayLike) -> np.ndarray:
    """The relevant images in the top k, divided by k. Several k add a last axis."""
    result: np.ndarray = _TiedRanks(relevant, scores).hits_at(k) / _cut_offs(k)
    return result


def recall_at_k(relevant: ArrayLike, scores: ArrayLike, k: ArrayLike) -> np.ndarray:
    """The share of all relevant images that are in the top k. Several k add a last axis."""
    ranks = _TiedRanks(relevant, scores)
    totals = ranks.count_relevant()
    result: np.ndarray = ranks.hits_at(k) / (totals[..., None] if np.ndim(k) else totals)
    return result


def roc(relevant: ArrayLike, scores: ArrayLike) -> Roc:
    """The ROC curve of one ranking."""
    from sklearn.metrics import auc, roc_curve

    relevant, scores = _checked(relevant, scores)
    if relevant.all() or not relevant.any():
        raise InvalidInputError("A ROC curve needs both relevant and irrelevant images.")
    false_positive_rate, true_positive_rate, _ = roc_curve(relevant, scores)
    area = float(auc(false_positive_rate, true_positive_rate))
    return Roc(false_positive_rate, true_positive_rate, area)


def p2n_ratio(relevant: ArrayLike) -> np.ndarray:
    """Positives divided by negatives."""
    relevant = np.asarray(relevant, dtype=bool)
    result: np.ndarray = relevant.sum(axis=-1) / (~relevant).sum(axis=-1)
    return result


class _TiedRanks:
    """For each rank, best first, the run of equal scores that it lies in."""

    def __init__(self, relevant: ArrayLike, scores: ArrayLike) -> None:
        relevant, scores = _checked(relevant, scores)
        order = np.argsort(scores, axis=-1)[..., ::-1]
        ranked = np.take_along_axis(scores, order, axis=-1)
        self._relevant = np.take_along_axis(relevant, order, axis=-1)

        starts_tie = np.ones(ranked.shape, dtype=bool)
        starts_tie[..., 1:] = ranked[..., 1:] != ranked[..., :-1]
        starts = np.flatnonzero(starts_tie)
        tie = np.cumsum(starts_tie).reshape(ranked.shape) - 1
        hits_before = self._relevant.cumsum(axis=-1) - self._relevant

        self.tie_size = np.diff(starts, append=ranked.size)[tie]
        self.tie_hits = np.add.reduceat(self._relevant.ravel(), starts, dtype=np.intp)[tie]
        self.hits_before_tie = hits_before.ravel()[starts][tie]
        self.place_in_tie = np.arange(ranked.size).reshape(ranked.shape) - starts[tie]

    def hits_at(self, k: ArrayLike) -> np.ndarray:
        hits = self.hits_before_tie + (self.place_in_tie + 1) * self.tie_hits / self.tie_size
        result: np.ndarray = hits[..., np.minimum(_cut_offs(k), hits.shape[-1]) - 1]
        return result

    def count_relevant(self) -> np.ndarray:
        counts: np.ndarray = self._relevant.sum(axis=-1)
        if not counts.all():
            raise InvalidInputError("A ranking with no relevant image cannot be measured.")
        return counts


def _checked(relevant: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    relevant, scores = np.asarray(relevant), np.asarray(scores)
    if relevant.shape != scores.shape or scores.ndim == 0 or scores.size == 0:
        raise InvalidInputError(
            f"Labels of shape {relevant.shape} and scores of shape {scores.shape} must have one "
            "shape, with at least one image."
        )
    if np.isnan(scores).any():
        raise InvalidInputError("The scores contain NaN, which has no rank.")
    return relevant > 0, scores


def _cut_offs(k: ArrayLike) -> np.ndarray:
    cut_offs = np.asarray(k)
    if cut_offs.dtype.kind not in "iu" or (cut_offs < 1).any():
        raise InvalidInputError(f"k must be a whole number, 1 or more, but is {k!r}.")
    return cut_offs
