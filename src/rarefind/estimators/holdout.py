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
    """Hold out each quarter of the images in turn, then each quarter of the chunklets.

    The first four folds ask for new images of known concepts, and the others for new concepts.
    """
    for units in (np.arange(len(X)), constraints.chunklets()):
        fold_of_row = (random.permutation(units.max() + 1) % N_FOLDS)[units]
        for number in np.unique(fold_of_row):
            if fold := _hold_out(X, constraints, fold_of_row == number, random):
                yield fold


def _hold_out(
    X: np.ndarray, constraints: Constraints, held_out: np.ndarray, random: np.random.RandomState
) -> Fold | None:
    """None if there would be nothing to learn from, or nothing to find."""
    among = constraints.among(held_out)
    if held_out.all() or not among.has_similar:
        return None
    chunklets = among.chunklets()
    with_partner = np.flatnonzero(np.bincount(chunklets)[chunklets] > 1)
    queries = random.permutation(with_partner)[:MOST_QUERIES]
    similar = among.similar_to(queries).astype(bool).toarray()
    similar[np.arange(len(queries)), queries] = False

    # A large gallery is sampled, but each query keeps at least one partner.
    shuffled = random.permutation(len(chunklets))
    partners = shuffled[similar[:, shuffled].argmax(axis=1)]
    gallery = np.unique(np.concatenate([queries, partners, shuffled[:MOST_GALLERY]]))
    return Fold(
        training=~held_out,
        gallery=X[np.flatnonzero(held_out)[gallery]],
        queries=np.searchsorted(gallery, queries),
        relevant=similar[:, gallery],
    )
