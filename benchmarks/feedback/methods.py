"""One search, as rarefind and as each peer would run it.

The peers are written from their published formulas, and ask about their ten best unmarked images.
An example counts as a yes for them.
"""

import warnings
from abc import ABC, abstractmethod

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from benchmarks.feedback.data import as_ids
from rarefind import Collection
from rarefind.estimators.kernel import unit_rows

ROUND = 10
Start = np.ndarray | int
"""A text's vector, or the row of an example."""


class Rarefind:
    """The shipped product, through its public API alone."""

    def __init__(self, photos: Collection, start: Start) -> None:
        is_text = isinstance(start, np.ndarray)
        self.search = photos.search(vector=start) if is_text else photos.search(like=str(start))
        self._ids = photos.ids

    def ask(self, allowed: np.ndarray) -> np.ndarray:
        among = [self._ids[row] for row in np.flatnonzero(allowed)]
        return np.array([int(hit.id) for hit in self.search.suggest(ROUND, among=among)])

    def tell(self, rows: np.ndarray, answers: np.ndarray) -> None:
        self.search.mark(yes=as_ids(rows[answers]), no=as_ids(rows[~answers]))

    def scores(self) -> np.ndarray:
        return self.search.scores()


class Peer(ABC):
    def __init__(self, vectors: np.ndarray, start: Start) -> None:
        self.vectors = vectors
        self.is_text = isinstance(start, np.ndarray)
        self.query = unit_rows(start) if self.is_text else vectors[start]
        self.rows = np.array([] if self.is_text else [start], int)
        self.answers = np.ones(len(self.rows), bool)
        self._scores = vectors @ self.query

    def ask(self, allowed: np.ndarray) -> np.ndarray:
        return np.argpartition(np.where(allowed, -self._scores, np.inf), ROUND)[:ROUND]

    def tell(self, rows: np.ndarray, answers: np.ndarray) -> None:
        self.rows, self.answers = np.r_[self.rows, rows], np.r_[self.answers, answers]
        self._scores = self.vectors @ self.weights().astype(np.float32)

    def scores(self) -> np.ndarray:
        return self._scores

    def mean(self, answer: bool) -> np.ndarray:
        rows = self.rows[self.answers == answer]
        return self.vectors[rows].sum(axis=0) / max(len(rows), 1)

    @abstractmethod
    def weights(self) -> np.ndarray: ...


class Rocchio(Peer):
    def weights(self) -> np.ndarray:
        return self.query + 0.5 * self.mean(True) - 0.25 * self.mean(False)


class Recommend(Peer):
    """The recommendation query of Qdrant and FiftyOne. The text stands in until the first yes."""

    def weights(self) -> np.ndarray:
        return 2 * (self.mean(True) if self.answers.any() else self.query) - self.mean(False)


class CentroidSVM(Peer):
    """VTSearch: a balanced linear SVM with one more feature, the similarity to the yes marks'
    centroid. It keeps a text's ranking until there are 30 marks."""

    def weights(self) -> np.ndarray:
        if self.answers.all() or not self.answers.any() or (self.is_text and len(self.rows) < 30):
            return self.query
        marked, centroid = self.vectors[self.rows], 10 * unit_rows(self.mean(True))
        # In a basis of the rows' span, the solution is the same and several times quicker to find.
        basis, features = np.linalg.qr(np.column_stack([marked, marked @ centroid]).T)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm = LinearSVC(class_weight="balanced", dual=False).fit(features.T, self.answers)
        weights = basis @ svm.coef_[0]
        return weights[:-1] + weights[-1] * centroid


class WeakNegatives(Peer):
    """After perch-hoplite: logistic regression, with 300 random images as weak negatives."""

    def weights(self) -> np.ndarray:
        if not self.answers.any():
            return self.query
        random = np.random.default_rng(0).choice(len(self.vectors), 300, replace=False)
        model = LogisticRegression(alpha=0.1).fit(
            self.vectors[np.r_[self.rows, random]],
            np.r_[self.answers, np.zeros(len(random), bool)],
            np.r_[np.ones(len(self.rows)), np.full(len(random), 0.05)],
        )
        return model.coef_[0]


PEERS = {
    "Rocchio": Rocchio,
    "Qdrant, FiftyOne": Recommend,
    "VTSearch": CentroidSVM,
    "perch-hoplite": WeakNegatives,
}
