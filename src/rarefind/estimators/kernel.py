"""Soft whitening, unit length, and the kernel between unit vectors."""

import numpy as np


def reciprocal(values: np.ndarray) -> np.ndarray:
    """1 / values, with 0 where a value is not positive: what never varies is ignored."""
    inverse: np.ndarray = np.divide(1, values, out=np.zeros_like(values), where=values > 0)
    return inverse


def unit_rows(X: np.ndarray) -> np.ndarray:
    """Scale each row to length 1. A zero row stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", X, X))
    scaled: np.ndarray = X * reciprocal(lengths[..., None])
    return scaled


def whitening_matrix(covariance: np.ndarray, softness: float) -> np.ndarray:
    """W = V (L + softness * mean(L))^(-1/2), where covariance = V L V'.

    Columns are in order of falling variance. Softness 0 whitens fully, and drops the directions
    that have no variance; a large softness leaves the space as it is, but for scale.
    """
    variances, directions = np.linalg.eigh(covariance)
    variances = np.where(variances > 1e-12 * variances[-1], variances, 0)
    scales = reciprocal(np.sqrt(variances + softness * variances.mean()))
    return np.ascontiguousarray((directions * scales)[:, ::-1])


def cosine_kernel(cosines: np.ndarray, sharpness: float = 2.0) -> np.ndarray:
    """k = exp(sharpness * (cosine - 1)): the Gaussian kernel between unit vectors."""
    exponents = cosines - 1
    exponents *= sharpness
    values: np.ndarray = np.exp(exponents, out=exponents)
    return values
