"""The kernel PCA space in which `KernelSubspaceClassifier` models its concepts."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special, stats

from rarefind.estimators.kernel import fit_whitening, reciprocal, unit_rows
from rarefind.estimators.moments import Moments, column_deviations

KNOT_SHARES = np.linspace(0.02, 0.98, 33)


@dataclass(frozen=True, eq=False)
class NormalScores:
    """Makes each column roughly normal, so that no sparse or skewed one rules the distances.

    Beyond the outer quantiles values go on rising, since a rare thing may lie only out there.
    """

    knots: np.ndarray  # (n_features, n_knots)
    scores: np.ndarray
    tail_slopes: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> NormalScores:
        knots = np.quantile(X, KNOT_SHARES, axis=0).T
        # Equal knots, such as a histogram bin's many zeros, share their middle rank.
        ranks = stats.rankdata(knots, axis=1) - 1
        scores = special.ndtri(np.interp(ranks, np.arange(len(KNOT_SHARES)), KNOT_SHARES))
        return cls(knots, scores, reciprocal(column_deviations(X.var(axis=0), X.mean(axis=0))))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        inner = np.array(list(map(np.interp, X.T, self.knots, self.scores, strict=True))).T
        beyond = (X - np.clip(X, self.knots[:, 0], self.knots[:, -1])) * self.tail_slopes
        scores: np.ndarray = inner + np.arcsinh(beyond)
        return scores


@dataclass(frozen=True, eq=False)
class Sphere:
    """Scales rows of any kind onto a unit sphere.

    The ranker's `Space` starts by dropping each row's length, which only an embedding can spare.
    """

    normal_scores: NormalScores
    mean: np.ndarray
    whitening: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> Sphere:
        normal_scores = NormalScores.fit(X)
        scores = normal_scores(X)
        moments = Moments.of(scores)
        whitening = fit_whitening(scores - moments.mean, moments.covariance)
        return cls(normal_scores, moments.mean, whitening)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        # The constant column turns a row's distance from the centre into an angle, not losing it.
        whitened = (self.normal_scores(X) - self.mean) @ self.whitening
        return unit_rows(np.column_stack([whitened, np.ones(len(X))]))


@dataclass(frozen=True, eq=False)
class Background:
    """The whole training set as a Gaussian in the span of the landmarks' kernel functions.

    With k a row's kernel values, z = factor^-1 (k - mean) are its kernel principal components,
    each divided by sqrt(variance + ridge), up to a rotation. Cholesky finds that many times faster
    than an eigendecomposition.
    """

    mean: np.ndarray
    factor: np.ndarray

    @classmethod
    def fit(cls, moments: Moments, landmark_kernel: np.ndarray, ridge: float) -> Background:
        variance = np.diag(landmark_kernel).mean() - landmark_kernel.mean()
        covariance = (moments.scatter + ridge * variance * landmark_kernel) / moments.count
        # Copies among the landmarks would make it singular.
        covariance[np.diag_indices_from(covariance)] += 1e-11 * (np.trace(covariance) or 1)
        return cls(moments.mean, linalg.cholesky(covariance, lower=True))

    def coordinates(self, kernel_values: np.ndarray) -> np.ndarray:
        """z for each row."""
        return self._solve(kernel_values - self.mean, "N")

    def coefficients(self, directions: np.ndarray) -> np.ndarray:
        """For each direction v, the row a with a . (k - mean) = v . z."""
        return self._solve(directions, "T")

    def _solve(self, rows: np.ndarray, transposed: str) -> np.ndarray:
        solved: np.ndarray = linalg.solve_triangular(
            self.factor, rows.T, trans=transposed, lower=True, check_finite=False
        )
        return solved.T
