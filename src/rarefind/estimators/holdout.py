"""Judging a learned mapping on images that it has not seen.

Holding out pairs is not enough: their images occur in other pairs, and a mapping that has
memorised those images would win.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rarefind.estimators.constraints import Constraints
from rarefind.estimators.graphs import squared_distances
from rarefind.metrics import mean_average_precision

N_FOLDS = 4
MOST_QUERIES = 200
MOST_GALLERY = 1000


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows to learn from, and a retrieval task among the others."""

    training: np.ndarray  # a mask of rows
    gallery: np.ndarray  # (n_gallery, n_features)
    queries: np.ndarray  # rows of the gallery
    relevant: np.ndarray  # (n_queries, n_gallery)

    def precisions(self, components: np.ndarray, dimensions: Sequence[int]) -> np.ndarray:
        """The MAP of the task under the first d components, for each d in rising order."""
        mapped = self.gallery @ components[: dimensions[-1]].T
        scores = np.zeros(self.relevant.shape)
        scores[np.arange(len(scores)), self.queries] = -np.inf
        precisions = []
        for added in np.split(mapped, dimensions[:-1], axis=1):
            scores -= squared_distances(added[self.queries], added)
            precisions.append(mean_average_precision(self.relevant, scores))
        return np.array(precisions)


def image_folds(
    X: np.ndarray, constraints: Constraints, random: np.random.RandomState
) -> Iterator[Fold]:
    """Hold out each quarter of the rows in turn, if any two of them are similar."""
    fold_of_row = random.permutation(len(X)) % N_FOLDS
    for fold in range(min(N_FOLDS, len(X))):
        held_out = fold_of_row == fold
        among = constraints.among(held_out)
        chunklets = among.chunklets()
        with_partner = np.flatnonzero(np.bincount(chunklets)[chunklets] > 1)
        if not with_partner.size:
            continue
        queries = random.permutation(with_partner)[:MOST_QUERIES]
        similar = among.similar_to(queries).toarray() > 0
        similar[np.arange(len(queries)), queries] = False

        # A large gallery is sampled, but each query keeps at least one partner.
        shuffled = random.permutation(len(chunklets))
        partners = shuffled[similar[:, shuffled].argmax(axis=1)]
        gallery = np.unique(np.concatenate([queries, partners, shuffled[:MOST_GALLERY]]))
        yield Fold(
            training=~held_out,
            gallery=X[np.flatnonzero(held_out)[gallery]],
            queries=np.searchsorted(gallery, queries),
            relevant=similar[:, gallery],
        )
