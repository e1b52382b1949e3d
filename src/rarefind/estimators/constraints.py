"""Which rows are similar and which dissimilar, given as pairs or as groups.

Both forms answer the same questions, and groups are never expanded into all of their pairs.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rarefind.errors import InvalidInputError
from rarefind.estimators.graphs import (
    adjacency,
    laplacian_scatter,
    nearest_allowed,
    nearest_listed,
)
from rarefind.estimators.moments import Moments

NO_PAIRS = np.empty((0, 2), dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Distinct pairs (i, j) with i < j, in order."""

    n_rows: int
    similar: np.ndarray
    dissimilar: np.ndarray

    @classmethod
    def by_vote(cls, n_rows: int, similar: np.ndarray, dissimilar: np.ndarray) -> Pairs:
        """A pair given both ways follows the majority; a tie, or a row with itself, is dropped."""
        first, second = np.concatenate([similar, dissimilar]).T
        votes = np.repeat([1, -1], [len(similar), len(dissimilar)]) * (first != second)
        ordered = np.minimum(first, second), np.maximum(first, second)
        tally = sparse.csr_array((votes, ordered), shape=(n_rows, n_rows)).tocoo()
        pairs = np.column_stack([tally.row, tally.col]).astype(np.intp)
        return cls(n_rows, pairs[tally.data > 0], pairs[tally.data < 0])

    @property
    def has_similar(self) -> bool:
        return len(self.similar) > 0

    @property
    def has_dissimilar(self) -> bool:
        return len(self.dissimilar) > 0

    def constrained(self) -> np.ndarray:
        """A mask of the rows that some constraint names."""
        mask = np.zeros(self.n_rows, dtype=bool)
        mask[self.similar] = mask[self.dissimilar] = True
        return mask

    def among(self, mask: np.ndarray) -> Pairs:
        """The constraints on X[mask]."""
        new_row = np.cumsum(mask) - 1
        similar, dissimilar = (
            new_row[pairs[mask[pairs[:, 0]] & mask[pairs[:, 1]]]]
            for pairs in (self.similar, self.dissimilar)
        )
        return Pairs(int(mask.sum()), similar, dissimilar)

    def nearest_similar(self, X: np.ndarray, k: int) -> np.ndarray:
        return nearest_listed(X, self.similar, k)

    def nearest_dissimilar(self, X: np.ndarray, k: int) -> np.ndarray:
        return nearest_listed(X, self.dissimilar, k)

    def similar_to(self, rows: np.ndarray) -> sparse.csr_array:
        """(len(rows), n_rows), non-zero where the two are similar."""
        return adjacency(self.similar, self.n_rows)[rows]

    def chunklets(self) -> np.ndarray:
        """A number for each row, shared by the rows that a chain of similar pairs joins."""
        labels: np.ndarray = connected_components(adjacency(self.similar, self.n_rows))[1]
        return labels

    def similar_scatter(self, X: np.ndarray) -> np.ndarray:
        """The mean of (x_i - x_j)(x_i - x_j)' over the similar pairs."""
        return laplacian_scatter(X, self.similar, 1 / len(self.similar))

    def between_scatter(self, means: np.ndarray) -> np.ndarray:
        """The mean of (m_i - m_j)(m_i - m_j)' over the chunklets that a dissimilar pair joins."""
        links = Pairs.by_vote(len(means), NO_PAIRS, self.chunklets()[self.dissimilar]).dissimilar
        return laplacian_scatter(means, links, 1 / max(len(links), 1))

    def sample_dissimilar(self, most: int, random: np.random.RandomState) -> np.ndarray:
        """The dissimilar pairs, or a sample if there are more than `most`."""
        if len(self.dissimilar) <= most:
            return self.dissimilar
        drawn: np.ndarray = self.dissimilar[
            np.sort(random.choice(len(self.dissimilar), most, replace=False))
        ]
        return drawn


@dataclass(frozen=True, eq=False)
class Groups:
    """A group for each row, or -1: similar within a group and dissimilar across groups."""

    labels: np.ndarray

    @property
    def has_similar(self) -> bool:
        return bool((self._sizes() > 1).any())

    @property
    def has_dissimilar(self) -> bool:
        return len(self._sizes()) > 1

    def constrained(self) -> np.ndarray:
        return self.labels >= 0

    def among(self, mask: np.ndarray) -> Groups:
        return Groups(np.unique(self.labels[mask], return_inverse=True)[1])

    def nearest_similar(self, X: np.ndarray, k: int) -> np.ndarray:
        members = np.split(np.argsort(self.labels, kind="stable"), np.cumsum(self._sizes())[:-1])
        edges = np.concatenate(
            [rows[nearest_allowed(X[rows], np.arange(len(rows)), k)] for rows in members]
        )
        return edges[np.argsort(edges[:, 0], kind="stable")]

    def nearest_dissimilar(self, X: np.ndarray, k: int) -> np.ndarray:
        return nearest_allowed(X, self.labels, k)

    def similar_to(self, rows: np.ndarray) -> sparse.csr_array:
        members = membership(self.labels)
        return members.T.tocsr()[rows] @ members

    def chunklets(self) -> np.ndarray:
        return self.labels

    def similar_scatter(self, X: np.ndarray) -> np.ndarray:
        # Over the pairs of n rows, the differences scatter n times as much as the rows do.
        sizes = self._sizes()
        offsets = X - chunklet_means(X, self.labels)[self.labels]
        n_pairs = sizes @ (sizes - 1) / 2
        scatter: np.ndarray = offsets.T @ (offsets * (sizes / n_pairs)[self.labels, None])
        return scatter

    def between_scatter(self, means: np.ndarray) -> np.ndarray:
        return np.asarray(2 * Moments.of(means).covariance)

    def sample_dissimilar(self, most: int, random: np.random.RandomState) -> np.ndarray:
        # With rows sorted by group, a row's partners are all those after the end of its group.
        order = np.argsort(self.labels, kind="stable")
        group_end = np.cumsum(self._sizes())[self.labels[order]]
        bounds = np.cumsum(np.append(0, len(order) - group_end))
        total = bounds[-1]
        numbers = (
            np.arange(total) if total <= most else random.randint(total, size=most, dtype="i8")
        )
        first = np.searchsorted(bounds, numbers, side="right") - 1
        pairs = order[np.column_stack([first, group_end[first] + numbers - bounds[first]])]
        return Pairs.by_vote(len(order), NO_PAIRS, pairs).dissimilar

    def _sizes(self) -> np.ndarray:
        return np.unique(self.labels[self.labels >= 0], return_counts=True)[1]


Constraints = Pairs | Groups


def membership(labels: np.ndarray) -> sparse.csr_array:
    """(n_labels, n_rows), with a 1 where a row has a label."""
    return sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))


def chunklet_means(X: np.ndarray, chunklets: np.ndarray) -> np.ndarray:
    means: np.ndarray = membership(chunklets) @ X / np.bincount(chunklets)[:, None]
    return means


def read_constraints(
    n_rows: int, y: ArrayLike | None, similar: ArrayLike | None, dissimilar: ArrayLike | None
) -> Constraints:
    """Check what `fit` was given. Pairs come first, since a Pipeline hands every step its y."""
    constraints: Constraints
    if y is not None and similar is None and dissimilar is None:
        constraints = Groups(_read_groups(y, n_rows))
    else:
        constraints = Pairs.by_vote(
            n_rows,
            _read_pairs("similar", similar, n_rows),
            _read_pairs("dissimilar", dissimilar, n_rows),
        )
    if not (constraints.has_similar or constraints.has_dissimilar):
        raise InvalidInputError(
            f"There are no constraints among the {n_rows} sample(s). Pass similar= or dissimilar= "
            "pairs of different rows that do not cancel out, or groups as y."
        )
    return constraints


def _read_groups(y: ArrayLike, n_rows: int) -> np.ndarray:
    groups = np.asarray(y)
    if groups.shape != (n_rows,):
        raise InvalidInputError(
            f"y must give a group for each of the {n_rows} rows, but has shape {groups.shape}."
        )
    if (groups != groups).any():
        raise InvalidInputError("y contains NaN. Use -1 for a row that is in no group.")
    grouped = (groups != -1) & (groups != "-1")  # NumPy turns a -1 among names into text
    labels = np.full(n_rows, -1)
    labels[grouped] = np.unique(groups[grouped], return_inverse=True)[1]
    return labels


def _read_pairs(name: str, given: ArrayLike | None, n_rows: int) -> np.ndarray:
    pairs = NO_PAIRS if given is None else np.asarray(given)
    if pairs.size == 0:
        return NO_PAIRS
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise InvalidInputError(
            f"{name} must be integer row indices of shape (n_pairs, 2), but is {pairs.dtype} of "
            f"shape {pairs.shape}."
        )
    outside = pairs[(pairs < 0) | (pairs >= n_rows)]
    if outside.size:
        raise InvalidInputError(
            f"The {name} pair index {outside[0]} is out of range: X has rows 0 to {n_rows - 1}."
        )
    return pairs.astype(np.intp, copy=False)
