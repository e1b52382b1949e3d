"""Subspace models, chi-square distances and their fusion: equations 3 to 7 of paper 1."""

from dataclasses import dataclass

import numpy as np

from rarefind.estimators.kernel import reciprocal
from rarefind.estimators.moments import Moments, column_deviations


@dataclass(frozen=True, eq=False)
class SubspaceModel:
    """A set's centre, and a projection after which length is the chi-square distance."""

    mean: np.ndarray
    projection: np.ndarray  # (n_features, numP)

    @classmethod
    def from_moments(cls, moments: Moments, min_eigenvalue: float) -> SubspaceModel:
        """Standardise the set (equation 3) and keep its larger principal components (4)."""
        scale = reciprocal(moments.deviation)
        variances, directions = np.linalg.eigh(moments.covariance * np.outer(scale, scale))
        return cls._retain(moments.mean, scale, variances, directions, min_eigenvalue)

    @classmethod
    def from_rows(cls, X: np.ndarray, weights: np.ndarray, min_eigenvalue: float) -> SubspaceModel:
        """The same, by way of the rows themselves where they are fewer than the columns."""
        if len(X) >= X.shape[1]:
            return cls.from_moments(Moments.of(X, weights), min_eigenvalue)
        mean = np.average(X, axis=0, weights=weights)
        offsets = (X - mean) * np.sqrt(weights / max(weights.sum() - 1, 1))[:, None]
        scale = reciprocal(column_deviations(np.sum(offsets**2, axis=0), mean))
        directions, spreads, _ = np.linalg.svd((offsets * scale).T, full_matrices=False)
        return cls._retain(mean, scale, spreads**2, directions, min_eigenvalue)

    @classmethod
    def _retain(
        cls,
        mean: np.ndarray,
        scale: np.ndarray,
        variances: np.ndarray,
        directions: np.ndarray,
        min_eigenvalue: float,
    ) -> SubspaceModel:
        kept = variances > min_eigenvalue
        whitening = directions[:, kept] / np.sqrt(variances[kept] * kept.sum())
        return cls(mean, scale[:, None] * whitening)

    @property
    def is_point(self) -> bool:
        """Whether the set had no spread, as one row or copies of one have not."""
        return self.projection.size == 0

    def distances(self, X: np.ndarray) -> np.ndarray:
        """chi = sqrt((1 / numP) sum_i Y_i^2 / lambda_i) (equations 5 and 6).

        Y_i is a row's projection on the i-th of numP components, whose variance is lambda_i.
        """
        projected = (X - self.mean) @ self.projection
        distances: np.ndarray = np.sqrt(np.vecdot(projected, projected))
        return distances


def fused_distance(distances: np.ndarray, fusion: str, n_nearest: int) -> np.ndarray:
    """One distance for each row of (n_rows, n_components).

    "mean" is the paper's mu_p, "nearest" averages the `n_nearest` smallest, and "weighted" weighs
    each distance by its inverse square.
    """
    if fusion == "nearest":
        distances = np.sort(distances, axis=1)[:, :n_nearest]
    weights = np.maximum(distances, 1e-12) ** -2 if fusion == "weighted" else None
    fused: np.ndarray = np.average(distances, axis=1, weights=weights)
    return fused


def ranking_scores(negative: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """(RS_n - mu_p) / (RS_n + mu_p), from -1 to 1 (equation 7)."""
    scores: np.ndarray = (negative - positive) * reciprocal(negative + positive)
    return scores
