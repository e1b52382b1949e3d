"""Metric learning with side information (Xing, Ng, Jordan and Russell, 2003)."""

import warnings
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from rarefind.estimators.baselines import LEAST_RIDGE, ridge_whitening
from rarefind.estimators.constraints import Constraints
from rarefind.estimators.graphs import laplacian_product, squared_lengths
from rarefind.estimators.kernel import reciprocal, unit_rows
from rarefind.estimators.metric_learner import MetricLearner, Solver
from rarefind.estimators.parameters import COUNT, POSITIVE, Auto, Seed, check_parameter

MOST_RANK = 64


def xing_loss(factor: np.ndarray, X: np.ndarray, pairs: np.ndarray) -> tuple[float, np.ndarray]:
    """|F|^2 / 2 - log sum_ij |F' (x_i - x_j)| and its gradient.

    A one-dimensional F stands for a diagonal matrix. Where X's similar pairs have unit scatter,
    the minimum has |F| = 1, and A = FF' solves Xing's problem.
    """
    mapped = X * factor if factor.ndim == 1 else X @ factor
    lengths = np.sqrt(squared_lengths(mapped, pairs))
    total = lengths.sum() + np.finfo(float).tiny
    pulls = laplacian_product(mapped, pairs, reciprocal(lengths))
    ascent = np.sum(X * pulls, axis=0) if factor.ndim == 1 else X.T @ pulls
    return float(np.sum(factor**2) / 2 - np.log(total)), factor - ascent / total


class Xing(MetricLearner):
    """The metric A that parts dissimilar pairs most while similar pairs stay close.

    Maximises sum_D |x_i - x_j|_A, subject to mean_S |x_i - x_j|_A^2 <= 1 and A >= 0. In place of
    the paper's repeated projections, L-BFGS works on a factor of A, which is semi-definite by
    construction. The best full A has a low rank, and the factor has at most 64 columns.

    Parameters
    ----------
    n_components : int, "auto" or None
    diagonal : bool
        Learn only a weight for each column.
    ridge : float or "auto"
        So many mean variances are added to the similar pairs' scatter.
    max_pairs : int
        More dissimilar pairs than this are sampled.
    max_iter : int
    tol : float
        Stop when a step improves the objective by less than this share.
    random_state : int, RandomState or None
    """

    _candidates: ClassVar[Mapping[str, Sequence[float]]] = {"ridge": (1.0, 0.1, 10.0)}
    _needs = ("similar", "dissimilar")

    def __init__(
        self,
        n_components: int | Auto | None = None,
        *,
        diagonal: bool = False,
        ridge: float | Auto = LEAST_RIDGE,
        max_pairs: int = 200_000,
        max_iter: int = 500,
        tol: float = 1e-7,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.diagonal = diagonal
        self.ridge = ridge
        self.max_pairs = max_pairs
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_parameter(self, "diagonal", choices=[True, False])
        check_parameter(self, "max_pairs", COUNT)
        check_parameter(self, "max_iter", COUNT)
        check_parameter(self, "tol", POSITIVE)

    def _solver(self, X: np.ndarray, constraints: Constraints) -> Solver:
        scatter = constraints.similar_scatter(X)
        pairs = constraints.sample_dissimilar(self.max_pairs, check_random_state(self.random_state))

        def solve_diagonal(ridge: float) -> np.ndarray:
            variances = np.maximum(np.diag(scatter), 0)
            scale = reciprocal(np.sqrt(variances + ridge * (variances.mean() or 1)))
            factor = np.abs(self._minimise(np.ones(len(scale)), X * scale, pairs))
            components: np.ndarray = np.diag(factor * scale)[np.argsort(-factor)]
            return components

        def solve_full(ridge: float) -> np.ndarray:
            whitening = ridge_whitening(scatter, ridge)
            whitened = X @ whitening
            # Start from where the dissimilar pairs spread most.
            spread = whitened.T @ laplacian_product(whitened, pairs, 1.0)
            start = np.linalg.eigh(spread).eigenvectors[:, -MOST_RANK:]
            factor = self._minimise(start, whitened, pairs)
            directions, weights, _ = np.linalg.svd(factor, full_matrices=False)
            components: np.ndarray = (whitening @ (directions * weights)).T
            return components

        return solve_diagonal if self.diagonal else solve_full

    def _minimise(self, start: np.ndarray, X: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = xing_loss(flat.reshape(start.shape), X, pairs)
            return value, gradient.ravel()

        result = optimize.minimize(
            loss,
            start.ravel() / np.linalg.norm(start),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": self.max_iter, "ftol": self.tol},
        )
        self.n_iter_ = max(result.nit, 1)
        if result.nit >= self.max_iter:
            warnings.warn(
                f"Xing did not converge in {self.max_iter} steps. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return unit_rows(result.x).reshape(start.shape)
