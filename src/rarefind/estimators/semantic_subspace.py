"""Semantic subspace learning (Zhang, Wang and Lin)."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import ClassVar

import numpy as np

from rarefind.estimators.constraints import Constraints
from rarefind.estimators.graphs import laplacian_scatter
from rarefind.estimators.metric_learner import MetricLearner, Solver
from rarefind.estimators.moments import row_blocks
from rarefind.estimators.parameters import COUNT, Auto, Seed, check_parameter

GRAM_RIDGE = 1e-3


def neighbor_scatter(X: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """sum_i mean_j (x_i - x_j)(x_i - x_j)', over each row i's neighbours j (equations 1 and 2)."""
    return laplacian_scatter(X, edges, 1 / np.bincount(edges[:, 0])[edges[:, 0]])


def reconstruction_weights(offsets: np.ndarray) -> np.ndarray:
    """c = G^-1 1 / (1' G^-1 1), with G_jp = (x_i - x_j)'(x_i - x_p) (equations 3 and 4).

    `offsets` holds x_i - x_j, as (n_rows, n_neighbors, n_features). As in locally linear
    embedding, G gains a small ridge in proportion to its trace.
    """
    gram = offsets @ offsets.mT
    trace = np.trace(gram, axis1=1, axis2=2)
    gram += GRAM_RIDGE * np.where(trace > 0, trace, 1)[:, None, None] * np.eye(gram.shape[1])
    weights = np.linalg.solve(gram, np.ones(gram.shape[1]))
    normalised: np.ndarray = weights / weights.sum(axis=1, keepdims=True)
    return normalised


def reconstruction_scatter(X: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """sum_i e_i e_i', with e_i = x_i - sum_j c_ij x_j (equation 5). Edges are sorted by i."""
    scatter = np.zeros((X.shape[1], X.shape[1]))
    n_neighbors = np.bincount(edges[:, 0])[edges[:, 0]]
    for k in np.unique(n_neighbors):
        patches = edges[n_neighbors == k].reshape(-1, k, 2)
        for block in row_blocks(len(patches), k * max(k, X.shape[1])):
            offsets = X[patches[block, :1, 0]] - X[patches[block, :, 1]]
            errors = np.einsum("ij,ijf->if", reconstruction_weights(offsets), offsets)
            scatter += errors.T @ errors
    return scatter


class SemanticSubspace(MetricLearner):
    """An orthonormal mapping that draws similar images together and parts dissimilar ones.

    The mapping U minimises tr(U' (S - gamma D + beta R) U), which is the paper's equation 6.
    S and D are the scatter from each image to its nearest similar and dissimilar images, and R
    is that of the error in rebuilding an image from those similar ones. Equation 7 as printed
    does not follow from equation 6, and is not used: see docs/methods/semantic-subspace.md.

    Parameters
    ----------
    n_components : int, "auto" or None
        The dimension of the subspace. None keeps them all, in order.
    n_similar_neighbors, n_dissimilar_neighbors : int or "auto"
        k1 and k2. The paper's 4 and 4 are noisier than the defaults. An image with fewer
        averages over those that it has.
    gamma : float or "auto"
        The weight of the dissimilar images.
    beta : float or "auto"
        The weight of the reconstruction error.
    random_state : int, RandomState or None
        Chooses the images that "auto" holds out.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features_in_)
        U', best direction first.
    n_components_, n_similar_neighbors_, n_dissimilar_neighbors_, gamma_, beta_
        The values used.
    """

    _candidates: ClassVar[Mapping[str, Sequence[float]]] = {
        "n_similar_neighbors": (16, 4),
        "n_dissimilar_neighbors": (64, 4, 16),
        "gamma": (1.0, 1.5, 0.6, 3.0, 0.2),
        "beta": (0.5, 0.0, 2.0, 7.0),
    }

    def __init__(
        self,
        n_components: int | Auto | None = "auto",
        *,
        n_similar_neighbors: int | Auto = 16,
        n_dissimilar_neighbors: int | Auto = 64,
        gamma: float | Auto = "auto",
        beta: float | Auto = "auto",
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.n_similar_neighbors = n_similar_neighbors
        self.n_dissimilar_neighbors = n_dissimilar_neighbors
        self.gamma = gamma
        self.beta = beta
        self.random_state = random_state

    def _check_parameters(self) -> None:
        check_parameter(self, "n_similar_neighbors", COUNT, ["auto"])
        check_parameter(self, "n_dissimilar_neighbors", COUNT, ["auto"])
        super()._check_parameters()

    def _solver(self, X: np.ndarray, constraints: Constraints) -> Solver:
        @cache
        def similar_scatters(k: int) -> tuple[np.ndarray, np.ndarray]:
            edges = constraints.nearest_similar(X, k)
            return neighbor_scatter(X, edges), reconstruction_scatter(X, edges)

        @cache
        def dissimilar_scatter(k: int) -> np.ndarray:
            return neighbor_scatter(X, constraints.nearest_dissimilar(X, k))

        def solve(
            n_similar_neighbors: int, n_dissimilar_neighbors: int, gamma: float, beta: float
        ) -> np.ndarray:
            pull, reconstruction = similar_scatters(n_similar_neighbors)
            push = dissimilar_scatter(n_dissimilar_neighbors)
            return np.linalg.eigh(pull - gamma * push + beta * reconstruction).eigenvectors.T

        return solve
