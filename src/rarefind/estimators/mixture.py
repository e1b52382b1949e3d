"""Splitting a concept's positives into Gaussian components (section III-A of paper 1)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture


def principal_coordinates(X: np.ndarray, min_eigenvalue: float) -> np.ndarray:
    """X on those of its principal components whose variance exceeds `min_eigenvalue`."""
    offsets = X - X.mean(axis=0)
    left, spreads, _ = np.linalg.svd(offsets, full_matrices=False)
    coordinates: np.ndarray = (left * spreads)[:, spreads**2 > min_eigenvalue * max(len(X) - 1, 1)]
    return coordinates


@dataclass(frozen=True, eq=False)
class Partition:
    """A component for each row, and the mixture that assigned it, if EM was run."""

    labels: np.ndarray
    mixture: GaussianMixture | None = None


@dataclass(frozen=True, eq=False)
class Partitioner:
    """Splits `points` into components that each keep a non-singular covariance."""

    points: np.ndarray
    use_em: bool
    seed: int

    def labels(self, rule: int | str, most: int) -> np.ndarray:
        """A component for each row, by `GMMSubspaceClassifier`'s rule for `n_components`."""
        n_rows, n_dimensions = self.points.shape
        allowed = n_rows // (n_dimensions + 1) if n_dimensions else 1
        most = min(most if isinstance(rule, str) else rule, allowed)
        if most < 2:
            return np.zeros(n_rows, dtype=np.intp)
        if isinstance(rule, str) and rule != "max":
            return self._by_criterion(rule, most).labels
        return next(filter(None, map(self._split, _counts_down_from(most)))).labels

    def _by_criterion(self, criterion: str, most: int, patience: int = 3) -> Partition:
        """Add components until `patience` more in a row fail to lower BIC or AIC."""
        best, best_count, lowest = Partition(np.zeros(len(self.points), np.intp)), 1, np.inf
        for count in range(1, most + 1):
            if count > best_count + patience:
                break
            if partition := self._split(count):
                mixture = partition.mixture or self._mixture_of(partition.labels)
                if (cost := getattr(mixture, criterion)(self.points)) < lowest:
                    best, best_count, lowest = partition, count, cost
        return best

    def _split(self, count: int) -> Partition | None:
        """None if the data does not allow so many components, at EM's start or at its end."""
        labels = KMeans(count, n_init=1, random_state=self.seed).fit_predict(self.points)
        if not self._allows(labels, count):
            return None
        if not self.use_em or count == 1:
            return Partition(labels)
        mixture = self._start_at(labels)
        labels = mixture.fit_predict(self.points)
        return Partition(labels, mixture) if self._allows(labels, count) else None

    def _allows(self, labels: np.ndarray, count: int) -> bool:
        return bool(np.bincount(labels, minlength=count).min() > self.points.shape[1])

    def _start_at(self, labels: np.ndarray) -> GaussianMixture:
        """EM that begins with the same k-means run as `labels` came from."""
        # Relative to the data's scale, so that a flat component never breaks a factorisation.
        floor = 1e-6 * max(1.0, self.points.var(axis=0).mean())
        return GaussianMixture(
            labels.max() + 1, reg_covar=floor, max_iter=300, random_state=self.seed
        )

    def _mixture_of(self, labels: np.ndarray) -> GaussianMixture:
        """The mixture whose components are the k-means clusters, with no step of EM."""
        return self._start_at(labels).set_params(max_iter=0).fit(self.points)


def _counts_down_from(most: int) -> Iterator[int]:
    """Every count from 16 down; above that, steps of an eighth keep the search short."""
    while most >= 1:
        yield most
        most -= max(1, (most - 1) // 8)
