"""Ranking models over a store's vectors."""

import numpy as np
from numpy.typing import NDArray

from rarefind.estimators.kernel import soft_whitening, unit_rows
from rarefind.estimators.moments import Moments
from rarefind.store import Mark, SearchRecord, Snapshot, Store


class Scorer:
    def __init__(self, store: Store) -> None:
        self._store = store

    def update(self, snapshot: Snapshot) -> None:
        """Called after every write that changes the images."""

    def scores(
        self, snapshot: Snapshot, query: SearchRecord, marks: list[Mark]
    ) -> NDArray[np.float32]:
        if not len(snapshot.vectors):
            return np.empty(0, np.float32)

        def whitened(s: Snapshot):
            X = unit_rows(s.vectors[:])
            whitening = soft_whitening(Moments.of(X), 3).astype(np.float32)
            return X, whitening, whitening(X)

        X, whitening, Z = snapshot.derived("whitened", whitened)
        prior = np.zeros(len(X), np.float32)
        if query.vector is not None:
            cosines = X @ unit_rows(query.vector)
            prior = 0.25 * np.exp((cosines - cosines.max()) / (2 * cosines.std() + 1e-9))
        marks = [m for m in marks if m.image < len(X)]
        rows = [m.image for m in marks]
        support, targets = Z[rows], np.array([m.relevant for m in marks]) - prior[rows]
        if query.example_vectors is not None:
            support = np.vstack([support, whitening(unit_rows(query.example_vectors))])
            targets = np.r_[targets, np.ones(len(query.example_vectors))]
        gram = np.expm1(2 * support @ support.T) / np.expm1(2) + 0.5 * np.eye(len(support))
        return prior + np.expm1(2 * Z @ support.T) / np.expm1(2) @ np.linalg.solve(gram, targets)
