"""What both subspace classifiers share: reading labels, scoring in blocks and `predict`."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from rarefind.errors import InvalidInputError
from rarefind.estimators.moments import row_blocks
from rarefind.estimators.parameters import FLOATS

STORED_FLOATS = [*FLOATS, np.float16]  # widened a block at a time, so a memory map stays on disk
MOST_CALIBRATION_ROWS = 5000
MOST_FALSE_PER_POSITIVE = 3


class ConceptClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Scores each concept against all other rows.

    y may hold two classes (the greater is the concept), more classes (each is a concept), or a
    column of 0 and 1 for each concept.
    """

    classes_: np.ndarray
    thresholds_: np.ndarray

    @abstractmethod
    def _score_block(self, X: np.ndarray) -> np.ndarray:
        """(n_rows, n_concepts), for a few rows in float64."""

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """A score for each row, or for each row and concept. Higher is a better match."""
        scores = self._scores(X)
        return scores[:, 0] if self._target == "binary" else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Whether a row passes each concept's threshold; among several classes, the best one."""
        scores = self._scores(X)
        predicted: np.ndarray
        if self._target == "multiclass":
            predicted = self.classes_[scores.argmax(axis=1)]
        elif self._target == "binary":
            predicted = self.classes_[(scores[:, 0] > self.thresholds_[0]).astype(int)]
        else:
            predicted = (scores > self.thresholds_).astype(self._label_dtype)
        return predicted

    def _scores(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=STORED_FLOATS)
        scores = np.empty((len(rows), len(self.thresholds_)))
        for block in row_blocks(len(rows), max(rows.shape[1], 1024)):
            scores[block] = self._score_block(rows[block].astype(np.float64, copy=False))
        return scores

    def _read(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Check X and y. Returns X, and a mask of its rows for each concept."""
        rows, labels = validate_data(self, X, y, dtype=STORED_FLOATS, multi_output=True)
        labels = labels.toarray() if sparse.issparse(labels) else labels
        self._label_dtype = labels.dtype
        if labels.ndim == 2 and ((labels == 0) | (labels == 1)).all():
            self._target, self.classes_ = "multilabel", np.arange(labels.shape[1])
            return rows, np.ascontiguousarray(labels.T == 1)
        if labels.ndim == 2 and labels.shape[1] > 1:
            raise InvalidInputError("A y with a column for each concept may hold only 0 and 1.")

        labels = column_or_1d(labels, warn=True)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) == 1:
            lacking = "negatives" if self.classes_[0] == 1 else "positives"
            raise InvalidInputError(f"y has no {lacking}: its one class is {self.classes_[0]}.")
        self._target = "binary" if len(self.classes_) == 2 else "multiclass"
        concepts = self.classes_[1:] if self._target == "binary" else self.classes_
        return rows, labels == concepts[:, None]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.target_tags.multi_output = True
        return tags


def check_both_sides(concepts: np.ndarray) -> None:
    """Refuse a concept that has no positives or no negatives."""
    for lacking, present in [("positives", concepts), ("negatives", ~concepts)]:
        if (empty := np.flatnonzero(~present.any(axis=1))).size:
            raise InvalidInputError(
                f"y has no {lacking} for the class or column at {empty[:10].tolist()}. "
                "Every concept needs a positive and a negative."
            )


def sample_rows(rows: np.ndarray, most: int, seed: int) -> np.ndarray:
    """`rows`, or `most` of them at random, in order."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def best_threshold(positive: np.ndarray, negative: np.ndarray, p2n_ratio: float) -> float:
    """The cut with the highest F1, from held-out scores of samples of both sides.

    Where positives cannot be told apart, F1 would accept nearly everything; so the cut never lets
    in more than a few negatives for each positive.
    """
    scores = np.concatenate([positive, negative])
    cuts = np.unique(scores)[::-1]
    found, false = (
        1 - np.searchsorted(np.sort(side), cuts, side="right") / len(side)
        if len(side)
        else 0 * cuts
        for side in (positive, negative)
    )
    false /= p2n_ratio
    f1 = np.where(false <= MOST_FALSE_PER_POSITIVE, 2 * found / (1 + found + false), -1)
    best = int(f1.argmax())
    return float((cuts[best] + cuts[max(best - 1, 0)]) / 2)
