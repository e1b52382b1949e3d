"""The whitening and the kernel that the ranker and `KernelSubspaceClassifier` share."""

from itertools import batched

import numpy as np
from numpy.typing import NDArray

from rarefind.common.arrays import Floats
from rarefind.common.threads import in_parallel
from rarefind.estimators.moments import row_blocks

SHARPNESS = 2.0
SOFTNESS = 1.5
NEIGHBOURS = 3
_VALUES_IN_CACHE = 1 << 16
_BLOCKS_IN_TASK = 16


def reciprocal(values: np.ndarray) -> np.ndarray:
    """1 / values, with 0 where a value is not positive: what never varies is ignored."""
    inverse: np.ndarray = np.divide(1, values, out=np.zeros_like(values), where=values > 0)
    return inverse


def unit_rows(X: np.ndarray) -> np.ndarray:
    """Scale each row to length 1. A zero row stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", X, X))
    scaled: np.ndarray = X * reciprocal(lengths[..., None])
    return scaled


def steady_products(few: Floats, many: Floats) -> Floats:
    """few @ many.T, where each row comes out the same to the last bit whatever is beside it.

    A matrix product rounds by a row's place, so a kept result would depend on when it was made.
    """
    products = np.empty((len(few), len(many)), np.float32)
    step = max(_VALUES_IN_CACHE // max(many.shape[1], 1), 1)
    blocks = [slice(start, start + step) for start in range(0, len(many), step)]

    def fill(some: tuple[slice, ...]) -> None:
        for block in some:
            products[:, block] = np.matvec(many[block], few)

    in_parallel(fill, [*batched(blocks, _BLOCKS_IN_TASK, strict=False)])
    return products


def whitening_matrix(covariance: np.ndarray, softness: float) -> np.ndarray:
    """W = V (L + softness * mean(L))^(-1/2), where covariance = V L V'.

    Columns are in order of falling variance. Softness 0 whitens fully, and drops the directions
    that have no variance; a large softness leaves the space as it is, but for scale.
    """
    variances, directions = np.linalg.eigh(covariance)
    variances = np.where(variances > 1e-12 * variances[-1], variances, 0)
    scales = reciprocal(np.sqrt(variances + softness * variances.mean()))
    return np.ascontiguousarray((directions * scales)[:, ::-1])


def fit_whitening(
    centred: np.ndarray, covariance: np.ndarray, most_ratio: float | None = None
) -> np.ndarray:
    """W that whitens softly by a blend of `covariance` and that between near neighbours.

    The second holds what differs between pictures of one thing, such as pose and light. A small
    sample says little about either, so it is whitened less. A typical row @ W has length 1.

    A direction in which the rows vary over `most_ratio` times as much as neighbours do separates
    kinds of picture. That is a common concept, so the excess is not whitened away.
    """
    whitened = unit_rows(centred @ _soft_whitening(covariance, len(centred)))
    overall, local = _unit_trace(covariance), _unit_trace(_neighbour_scatter(centred, whitened))
    if most_ratio:
        variances, directions = np.linalg.eigh(overall)
        most = most_ratio * (directions * (local @ directions)).sum(axis=0)
        overall = (directions * np.minimum(variances, most)) @ directions.T
    matrix = _soft_whitening(overall + local, len(centred))
    lengths = np.linalg.norm(centred @ matrix, axis=1)
    if lengths.any():
        matrix /= np.mean(lengths)
    return matrix


def _unit_trace(scatter: np.ndarray) -> np.ndarray:
    return scatter.astype(np.float64) / max(float(np.trace(scatter)), 1e-12)


def _soft_whitening(scatter: np.ndarray, count: int) -> np.ndarray:
    """Even out the columns and then, softly, the directions; both less for a small sample."""
    dimensions = len(scatter)
    variances = np.diag(scatter) + np.trace(scatter) / dimensions * (0.01 + 20 / count) + 1e-12
    scale = variances**-0.5
    softness = SOFTNESS * (1 + (dimensions + 50) / count)
    correlations = scatter * np.outer(scale, scale) + 1e-6 * np.eye(dimensions)
    return np.asarray(scale[:, None] * whitening_matrix(correlations, softness), np.float32)


def _neighbour_scatter(centred: np.ndarray, whitened: np.ndarray) -> np.ndarray:
    """The sum of (c_i - c_j)(c_i - c_j)' over each row i and its nearest rows j."""
    scatter = np.zeros((centred.shape[1],) * 2, centred.dtype)
    for block in row_blocks(len(centred), len(centred)):
        cosines = whitened[block] @ whitened.T
        np.fill_diagonal(cosines[:, block], -np.inf)
        for _ in range(NEIGHBOURS):
            nearest = cosines.argmax(axis=1)
            cosines[np.arange(len(nearest)), nearest] = -np.inf
            differences = centred[block] - centred[nearest]
            scatter += differences.T @ differences
    return scatter


def kernel[Real: np.floating](
    cosines: NDArray[Real], sharpness: float = SHARPNESS
) -> NDArray[Real]:
    """The Gaussian kernel on the sphere, shifted to 0 for unrelated images and 1 for the same."""
    unrelated = cosines.dtype.type(np.exp(-sharpness))
    values: NDArray[Real] = cosines - cosines.dtype.type(1)
    values *= sharpness
    np.exp(values, out=values)
    values -= unrelated
    values /= 1 - unrelated
    return values
