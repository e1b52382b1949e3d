"""The algebra of Gaussian process regression, for one output or many that share a kernel."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rarefind.common.arrays import Doubles, Floats, Rows
from rarefind.common.threads import in_parallel
from rarefind.estimators.feedback.views import Points
from rarefind.estimators.moments import row_blocks

NOISE_FACTORS = np.array([0.25, 0.5, 1, 2, 4])


class Solution(NamedTuple):
    weights: Doubles
    """(n_anchors, n_outputs)"""
    precision: Doubles
    """G in cov(x, y) = k(x, y) - k(x, anchors) G k(anchors, y)."""
    leverage: Doubles
    """For each point, how far its fitted value follows its own label."""
    noise_factor: float


def links_between(
    kernel: Callable[[Points, Points], Floats], points: Points, duals: Points
) -> Floats:
    """The kernel, a block at a time, which bounds the memory that it works in."""
    links = np.empty((len(points), len(duals)), np.float32)

    def fill(block: slice) -> None:
        links[block] = kernel(points[block], duals)

    in_parallel(fill, [*row_blocks(*links.shape)])
    return links


def solve(links: Floats, anchors: Rows, residuals: Doubles, noise: Doubles) -> Solution:
    """`links` is the kernel between each point and those of them that are `anchors`."""
    gram = links[anchors].astype(np.float64)
    if not len(links):
        return Solution(residuals, gram, noise, 1.0)
    if len(anchors) == len(links):
        return _exact(gram, residuals, noise)
    return _projected(gram, links, residuals, noise)


def _exact(gram: Doubles, residuals: Doubles, noise: Doubles) -> Solution:
    scale = noise**-0.5
    values, vectors = np.linalg.eigh(gram * np.outer(scale, scale))
    vectors *= scale[:, None]
    inverses = 1 / (values[:, None] + NOISE_FACTORS)
    misses = _under_each_factor(vectors, inverses, vectors.T @ residuals)
    factor = _noise_factor(misses, vectors**2 @ inverses)
    precision = (vectors / (values + factor)) @ vectors.T
    leverage = 1 - np.diag(precision) * noise * factor
    return Solution(precision @ residuals, precision, leverage, factor)


def _projected(gram: Doubles, links: Floats, residuals: Doubles, noise: Doubles) -> Solution:
    """By ridge regression on the span of the anchors (Rasmussen and Williams, 8.3.4)."""
    scale = (noise**-0.5).astype(np.float32)[:, None]
    scaled = links * scale
    # A basis of the span that is orthonormal under the kernel and orthogonal on the points.
    root = np.linalg.inv(np.linalg.cholesky(gram + 1e-2 * np.eye(len(gram))))
    values, turn = np.linalg.eigh(root @ (scaled.T @ scaled) @ root.T)
    basis = root.T @ turn
    features, values = scaled @ basis.astype(np.float32), values.clip(0)
    targets = residuals.astype(np.float32) * scale
    moments, squares = features.T @ targets, features**2
    inverses = (1 / (values[:, None] + NOISE_FACTORS)).astype(np.float32)
    misses = targets[:, None] - _under_each_factor(features, inverses, moments)
    factor = _noise_factor(misses, (1 - squares @ inverses) * scale)
    shrinkage = 1 / (values + factor)
    return Solution(
        basis @ (shrinkage[:, None] * moments),
        (basis * (values * shrinkage)) @ basis.T,
        squares @ shrinkage.astype(np.float32),
        factor,
    )


def _under_each_factor(basis: np.ndarray, inverses: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """(n_points, n_factors, n_outputs)"""
    return np.tensordot(basis, inverses[:, :, None] * moments[:, None], 1)


def _noise_factor(misses: np.ndarray, divisors: np.ndarray) -> float:
    """From the leave-one-out errors, misses / divisors, under each of NOISE_FACTORS: slips and
    vague concepts raise the noise, and clean marks lower it."""
    squares = (np.vecdot(misses, misses) / divisors**2).sum(axis=0)
    likelihood = -len(misses) / 2 * np.log(squares + 1e-12)
    weights = np.exp(likelihood - likelihood.max())
    return float(np.exp(np.average(np.log(NOISE_FACTORS), weights=weights)))
