"""The metrics that paper 2 compares itself with, but for Xing's."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from rarefind.estimators.constraints import Constraints, chunklet_means
from rarefind.estimators.kernel import whitening_matrix
from rarefind.estimators.metric_learner import LinearMapping, MetricLearner, Solver
from rarefind.estimators.moments import Moments
from rarefind.estimators.parameters import FLOATS, NON_NEGATIVE, Auto, Seed, check_parameter

LEAST_RIDGE = 1e-6
RIDGES = (1.0, 0.01, 0.1, 0.3, 3.0, 10.0)


def ridge_whitening(scatter: np.ndarray, ridge: float) -> np.ndarray:
    """W with W' (scatter + ridge * mean variance) W = I; the identity if nothing varies."""
    whitening = whitening_matrix(scatter, ridge)
    return whitening if np.trace(scatter) > 1e-24 else np.eye(len(scatter))


def within_scatter(X: np.ndarray, chunklets: np.ndarray, *, each_alike: bool) -> np.ndarray:
    """The covariance about each chunklet's mean, over chunklets of two rows or more.

    Rows count alike in RCA's, and chunklets count alike in DCA's.
    """
    sizes = np.bincount(chunklets)[chunklets]
    weights = (sizes > 1) / (sizes if each_alike else 1)
    offsets = X - chunklet_means(X, chunklets)[chunklets]
    scatter: np.ndarray = offsets.T @ (offsets * (weights / weights.sum())[:, None])
    return scatter


class Euclidean(LinearMapping):
    """Leaves rows as they are. Constraints are accepted and ignored."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        similar: ArrayLike | None = None,
        dissimilar: ArrayLike | None = None,
    ) -> Self:
        self.components_ = self._components(validate_data(self, X, dtype=FLOATS))
        return self

    def _components(self, X: np.ndarray) -> np.ndarray:
        return np.eye(X.shape[1])


class Mahalanobis(Euclidean):
    """Euclidean distance after whitening by the covariance of X, plus `ridge` mean variances."""

    def __init__(self, ridge: float = LEAST_RIDGE) -> None:
        self.ridge = ridge

    def _components(self, X: np.ndarray) -> np.ndarray:
        check_parameter(self, "ridge", NON_NEGATIVE)
        return ridge_whitening(Moments.of(X).covariance, self.ridge).T


class ChunkletLearner(MetricLearner):
    """A metric from chunklets: the sets of rows that chains of similar pairs join."""

    _candidates: ClassVar[Mapping[str, Sequence[float]]] = {"ridge": RIDGES}

    def __init__(
        self,
        n_components: int | Auto | None = None,
        *,
        ridge: float | Auto = LEAST_RIDGE,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.random_state = random_state


class RCA(ChunkletLearner):
    """Relevant component analysis (Bar-Hillel, Hertz, Shental and Weinshall, 2005).

    Whitens by the within-chunklet covariance C. Components come in the order of constraint-based
    LDA, by falling total variance over C, so `n_components` performs that step.

    Parameters
    ----------
    n_components : int, "auto" or None
    ridge : float or "auto"
        So many of C's mean variances are added to it. With few rows for each column, use "auto".
    random_state : int, RandomState or None
        Chooses the images that "auto" holds out.
    """

    _needs = ("similar",)

    def _solver(self, X: np.ndarray, constraints: Constraints) -> Solver:
        within = within_scatter(X, constraints.chunklets(), each_alike=False)
        total = Moments.of(X).covariance

        def solve(ridge: float) -> np.ndarray:
            whitening = ridge_whitening(within, ridge)
            directions = np.linalg.eigh(whitening.T @ total @ whitening).eigenvectors
            components: np.ndarray = (whitening @ directions).T[::-1]
            return components

        return solve


class DCA(ChunkletLearner):
    """Discriminative component analysis (Hoi, Liu, Lyu and Ma, 2006).

    Keeps the span of the scatter B between chunklets that a dissimilar pair joins, and there
    whitens by the within-chunklet scatter C. Components come by rising C over B, and are no more
    than B's rank. The parameters are `RCA`'s.
    """

    _needs = ("similar", "dissimilar")

    def _solver(self, X: np.ndarray, constraints: Constraints) -> Solver:
        chunklets = constraints.chunklets()
        within = within_scatter(X, chunklets, each_alike=True)
        between = constraints.between_scatter(chunklet_means(X, chunklets))
        span = ridge_whitening(between, 0)
        span = span[:, span.any(axis=0)]
        mean_variance = np.trace(within) / len(within) or 1.0

        def solve(ridge: float) -> np.ndarray:
            ridged = within + max(ridge, 1e-12) * mean_variance * np.eye(len(within))
            variances, directions = np.linalg.eigh(span.T @ ridged @ span)
            variances = np.maximum(variances, 1e-15 * variances[-1])
            components: np.ndarray = (span @ directions / np.sqrt(variances)).T
            return components

        return solve
