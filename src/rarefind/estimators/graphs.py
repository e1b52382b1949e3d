"""Distances, neighbours and scatter along the edges of a sparse graph on the rows of X.

Edges are (n_edges, 2) row indices. Nothing here needs memory for all n x n pairs.
"""

import numpy as np
from scipy import sparse

from rarefind.estimators.moments import row_blocks

# A matrix product works out this many distances in the time that gathering rows takes for one.
PRODUCT_SPEEDUP = 16

Weights = np.ndarray | float


def adjacency(edges: np.ndarray, n_rows: int, weights: Weights = 1.0) -> sparse.csr_array:
    """W + W', where W holds each edge's weight."""
    directed = sparse.csr_array(
        (np.broadcast_to(weights, len(edges)), tuple(edges.T)), shape=(n_rows, n_rows)
    )
    return directed + directed.T


def laplacian_scatter(X: np.ndarray, edges: np.ndarray, weights: Weights = 1.0) -> np.ndarray:
    """sum_ij w_ij (x_i - x_j)(x_i - x_j)' = X' L X."""
    scatter: np.ndarray = X.T @ laplacian_product(X, edges, weights)
    return scatter


def laplacian_product(X: np.ndarray, edges: np.ndarray, weights: Weights) -> np.ndarray:
    """L X, where L = diag(S 1) - S and S is the weighted adjacency."""
    links = adjacency(edges, len(X), weights)
    product: np.ndarray = (sparse.diags_array(links.sum(axis=1)) - links) @ X
    return product


def squared_lengths(X: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """|x_i - x_j|^2 for edges that are sorted by i."""
    lengths = np.empty(len(edges))
    if len(X) ** 2 < PRODUCT_SPEEDUP * len(edges):
        for rows in row_blocks(len(X), 8 * len(X)):
            block = slice(*np.searchsorted(edges[:, 0], [rows.start, rows.stop]))
            first, second = edges[block].T
            lengths[block] = squared_distances(X[rows], X)[first - rows.start, second]
    else:
        for block in row_blocks(len(edges), 32 * X.shape[1]):  # small enough to stay in cache
            differences = X[edges[block, 0]] - X[edges[block, 1]]
            lengths[block] = np.vecdot(differences, differences)
    return lengths


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """|a - b|^2 for every row a of A and b of B."""
    distances: np.ndarray = (-2 * A) @ B.T
    distances += np.vecdot(A, A)[:, None]
    distances += np.vecdot(B, B)
    np.maximum(distances, 0, out=distances)
    return distances


def nearest_listed(X: np.ndarray, pairs: np.ndarray, k: int) -> np.ndarray:
    """Edges from each row to its k nearest partners in `pairs`, sorted by row."""
    edges = np.concatenate([pairs[:, ::-1], pairs])
    edges = edges[np.lexsort((np.tile(squared_lengths(X, pairs), 2), edges[:, 0]))]
    return edges[places(edges[:, 0]) < k]


def nearest_allowed(X: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """Edges from each row to its k nearest rows with another label, sorted by row."""
    k = min(k, len(X))
    found = []
    for rows in row_blocks(len(X), len(X)):
        distances = squared_distances(X[rows], X)
        distances[labels[rows, None] == labels] = np.inf
        nearest = np.argpartition(distances, k - 1, axis=1)[:, :k]
        row, place = np.nonzero(np.isfinite(np.take_along_axis(distances, nearest, axis=1)))
        found.append(np.column_stack([row + rows.start, nearest[row, place]]))
    return np.concatenate(found)


def places(sorted_values: np.ndarray) -> np.ndarray:
    """How many equal values come before each one."""
    counts = np.bincount(sorted_values)
    firsts = np.cumsum(counts) - counts
    result: np.ndarray = np.arange(len(sorted_values)) - firsts[sorted_values]
    return result
