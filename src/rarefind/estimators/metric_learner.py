"""What every learned linear mapping shares: input checks, tuning and `transform`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from rarefind.errors import InvalidInputError
from rarefind.estimators.constraints import Constraints, read_constraints
from rarefind.estimators.holdout import image_folds
from rarefind.estimators.parameters import COUNT, FLOATS, NON_NEGATIVE, Auto, Seed, check_parameter

Solver = Callable[..., np.ndarray]

DIMENSIONS = (1, 2, 4, 8, 12, 16, 23, 32, 45, 64, 90, 128, 256)
TOLERANCE = 0.03


class LinearMapping(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Maps rows by `components_`, to a space where Euclidean distance is the learned metric."""

    components_: np.ndarray

    def transform(self, X: ArrayLike) -> np.ndarray:
        """X @ components_.T, in X's precision."""
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=FLOATS)
        mapped: np.ndarray = rows @ self.components_.T.astype(rows.dtype)
        return mapped

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class MetricLearner(LinearMapping, ABC):
    """A mapping learned from constraints, whose "auto" parameters are tuned on held-out images."""

    n_components: int | Auto | None
    random_state: Seed

    _candidates: ClassVar[Mapping[str, Sequence[float]]]
    """What "auto" tries for each parameter. An earlier value stays unless clearly beaten."""

    _needs: ClassVar[Sequence[str]] = ()
    """The kinds of constraint that the method cannot do without."""

    @abstractmethod
    def _solver(self, X: np.ndarray, constraints: Constraints) -> Solver:
        """Do the work that all settings share.

        Returns a function from the parameters in `_candidates` to components, best first.
        """

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        similar: ArrayLike | None = None,
        dissimilar: ArrayLike | None = None,
    ) -> Self:
        """Learn from pairs of row indices, each of shape (n_pairs, 2), or else from groups.

        y gives each row a group, or -1 for none: rows are similar within a group and dissimilar
        across groups. Rows that no constraint names play no part.
        """
        rows = validate_data(self, X, dtype=FLOATS)
        self._check_parameters()
        constraints = read_constraints(len(rows), y, similar, dissimilar)
        if missing := self._missing(constraints):
            raise InvalidInputError(
                f"{type(self).__name__} needs {missing} constraints, but there are none."
            )
        used = constraints.constrained()
        rows, constraints = rows[used].astype(np.float64, copy=False), constraints.among(used)
        rows -= rows.mean(axis=0)

        setting, n_components = self._tune(rows, constraints)
        for name, value in setting.items():
            setattr(self, f"{name}_", value)
        self.components_ = _fix_signs(self._solver(rows, constraints)(**setting)[:n_components])
        self.n_components_ = len(self.components_)
        return self

    def _check_parameters(self) -> None:
        for name in self._candidates:
            check_parameter(self, name, NON_NEGATIVE, ["auto"])
        check_parameter(self, "n_components", COUNT, ["auto", None])
        if self.n_components in COUNT and self._dimensions()[0] > self.n_features_in_:
            raise InvalidInputError(
                f"n_components={self.n_components} exceeds n_features={self.n_features_in_}."
            )

    def _missing(self, constraints: Constraints) -> str:
        present = {"similar": constraints.has_similar, "dissimilar": constraints.has_dissimilar}
        return " and ".join(kind for kind in self._needs if not present[kind])

    def _dimensions(self) -> list[int]:
        if self.n_components == "auto":
            return [size for size in DIMENSIONS if size < self.n_features_in_] + [
                self.n_features_in_
            ]
        return [self.n_components or self.n_features_in_]

    def _tune(self, X: np.ndarray, constraints: Constraints) -> tuple[dict[str, float], int]:
        choices = {
            name: candidates if getattr(self, name) == "auto" else [getattr(self, name)]
            for name, candidates in self._candidates.items()
        }
        settings = [dict(zip(choices, each, strict=True)) for each in product(*choices.values())]
        dimensions = self._dimensions()
        precisions = np.zeros((len(settings), len(dimensions)))
        if precisions.size > 1:
            for fold in image_folds(X, constraints, check_random_state(self.random_state)):
                training = constraints.among(fold.training)
                if not self._missing(training):
                    solve = self._solver(X[fold.training], training)
                    precisions += [fold.precisions(solve(**each), dimensions) for each in settings]
        return _best_of(settings, dimensions, precisions)


def _best_of(
    settings: list[dict[str, float]], dimensions: list[int], precisions: np.ndarray
) -> tuple[dict[str, float], int]:
    """Choose steadily from noisy precisions of shape (n_settings, n_dimensions).

    Of the settings nearly as good as the best, each judged by its best few dimensions, the first
    is kept. Of its dimensions nearly as good as the best, the largest is kept: what the log finds
    useless may be what tells other concepts apart.
    """

    def nearly_best(values: np.ndarray) -> np.ndarray:
        return np.flatnonzero(values >= (1 - TOLERANCE) * values.max())

    setting = nearly_best(np.sort(precisions, axis=1)[:, -3:].sum(axis=1))[0]
    return settings[setting], dimensions[nearly_best(precisions[setting])[-1]]


def _fix_signs(components: np.ndarray) -> np.ndarray:
    """An eigenvector's sign is arbitrary: make each row's largest entry positive."""
    largest = np.take_along_axis(components, np.abs(components).argmax(axis=1)[:, None], axis=1)
    return np.where(largest < 0, -components, components)
