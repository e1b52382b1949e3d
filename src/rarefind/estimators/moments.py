"""The count, mean and scatter of a set of rows. Shards add up, and a subset can be taken out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

BLOCK_VALUES = 1 << 21


class Sliceable(Protocol):
    """A matrix that can be read a slice at a time, such as an array or a memory map."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


def row_blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Cut rows of `width` values into slices that each need only a few megabytes."""
    step = max(1, BLOCK_VALUES // max(width, 1))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))


def column_deviations(variances: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Square roots of variances, but exactly 0 where a variance is only rounding error."""
    deviations = np.sqrt(np.maximum(variances, 0))
    return np.where(deviations > 1e-12 * np.abs(means), deviations, 0)


@dataclass(frozen=True, eq=False)
class Moments:
    """For rows x with weights w: count = sum w, mean = sum w x / count, and
    scatter = sum w (x - mean)(x - mean)'.

    Keeping the scatter centred (Chan, Golub and LeVeque, 1979) keeps it accurate for columns
    that lie far from zero.
    """

    count: float
    mean: np.ndarray
    scatter: np.ndarray

    @classmethod
    def empty(cls, n_features: int) -> Moments:
        return cls(0.0, np.zeros(n_features), np.zeros((n_features, n_features)))

    @classmethod
    def of(cls, X: Sliceable, weights: np.ndarray | None = None) -> Moments:
        """Read X once, a block at a time, and accumulate in float64."""
        n_features = X[:0].shape[1]
        total = cls.empty(n_features)
        # Blocks of wide rows stay tall, or adding up their scatters would cost more than they do.
        for rows in row_blocks(len(X), min(n_features, 512)):
            total += cls._of_block(X[rows], None if weights is None else weights[rows])
        return total

    @classmethod
    def _of_block(cls, block: np.ndarray, weights: np.ndarray | None) -> Moments:
        count = float(len(block) if weights is None else weights.sum())
        if count == 0:
            return cls.empty(block.shape[1])
        centred = block.astype(np.float64)
        mean = np.average(centred, axis=0, weights=weights)
        centred -= mean
        if weights is not None:
            centred *= np.sqrt(weights)[:, None]
        return cls(count, mean, centred.T @ centred)

    @property
    def covariance(self) -> np.ndarray:
        """The sample covariance, scatter / (count - 1); zero for a single row."""
        return np.asarray(self.scatter / max(self.count - 1, 1))

    @property
    def deviation(self) -> np.ndarray:
        """Each column's sample standard deviation."""
        return column_deviations(np.diag(self.covariance), self.mean)

    def __add__(self, other: Moments) -> Moments:
        count = self.count + other.count
        if count <= 0:
            return self.empty(len(self.mean))
        shift = other.mean - self.mean
        share = other.count / count
        between = np.outer(shift, shift * (self.count * share))
        return Moments(count, self.mean + share * shift, self.scatter + other.scatter + between)

    def __mul__(self, copies: float) -> Moments:
        """The moments of `copies` copies of every row."""
        return Moments(self.count * copies, self.mean, self.scatter * copies)

    def __sub__(self, subset: Moments) -> Moments:
        """The moments of the rows that remain once `subset` is taken out."""
        rest = self + subset * -1
        # A column that varied only in the subset is left with cancellation error, not zeros.
        varies = np.diag(rest.scatter) > 1e-12 * np.diag(self.scatter)
        return Moments(rest.count, rest.mean, rest.scatter * np.outer(varies, varies))
