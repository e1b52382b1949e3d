import numpy as np
import pytest

from rarefind.estimators import moments as moments_module
from rarefind.estimators.kernel import kernel, unit_rows, whitening_matrix
from rarefind.estimators.moments import Moments


def assert_describes(moments, X):
    assert moments.count == len(X)
    np.testing.assert_allclose(moments.mean, X.mean(axis=0))
    np.testing.assert_allclose(moments.covariance, np.cov(X.T), atol=1e-7)


def test_blocks_and_shards_add_up_even_far_from_zero(rng, monkeypatch):
    monkeypatch.setattr(moments_module, "BLOCK_VALUES", 20)
    X = 1e7 + rng.normal(size=(101, 3))
    assert_describes(Moments.of(X), X)
    assert_describes(Moments.of(X[:0]) + Moments.of(X[:40]) + Moments.of(X[40:]), X)


def test_a_subset_can_be_taken_out(rng):
    X = rng.normal(size=(100, 3))
    X[10:, 0] = 0
    rest = Moments.of(X) - Moments.of(X[:10])
    np.testing.assert_allclose(rest.covariance, np.cov(X[10:].T), atol=1e-12)
    assert rest.deviation[0] == 0


def test_weights_count_copies(rng):
    X, weights = rng.normal(size=(30, 3)), rng.integers(0, 4, 30)
    assert_describes(Moments.of(X, weights.astype(float)), X.repeat(weights, axis=0))


def test_whitening_softens_each_variance_by_a_share_of_their_mean():
    covariance = np.diag([1.0, 9.0, 2.0])
    matrix = whitening_matrix(covariance, softness=0.5)
    np.testing.assert_allclose(matrix.T @ covariance @ matrix, np.diag([9 / 11, 2 / 4, 1 / 3]))


def test_the_kernel_is_gaussian_in_distance(rng):
    a, b = unit_rows(rng.normal(size=(2, 5)))
    gaussian = np.exp(-1.5 * np.sum((a - b) ** 2))
    expected = [(gaussian - np.exp(-3)) / (1 - np.exp(-3)), 0, 1]
    assert kernel(np.array([a @ b, 0, 1]), 3) == pytest.approx(expected)


def test_a_zero_row_has_no_direction():
    np.testing.assert_array_equal(
        unit_rows(np.array([[0.0, 0], [3, 4]])).round(9), [[0, 0], [0.6, 0.8]]
    )
