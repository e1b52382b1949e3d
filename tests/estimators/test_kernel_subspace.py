import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from rarefind.estimators import KernelSubspaceClassifier
from rarefind.estimators.kernel_space import NormalScores
from rarefind.metrics import average_precision


def literal_scores(training, modes, points, ridge=0.6, spread=0.03):
    """Kernel PCA by eigendecomposition, and distances by inverting each covariance."""

    def kernel(a):
        squared = cdist(a, training, "sqeuclidean")
        return np.exp(-squared) / (1 - np.exp(-2)) + 0.4 * np.exp(-5 * squared) / (1 - np.exp(-10))

    n = len(training)
    centring = np.eye(n) - 1 / n
    gram = kernel(training)
    eigenvalues, eigenvectors = np.linalg.eigh(centring @ gram @ centring)
    variances = eigenvalues[1:] / n
    axes = centring @ eigenvectors[:, 1:] / np.sqrt(eigenvalues[1:])

    def coordinates(a):
        projected = (kernel(a) - gram.mean(axis=0)) @ axes
        return projected / np.sqrt(variances + ridge * variances.sum() / n)

    scores = []
    for mode in modes:
        members = coordinates(training[mode])
        centre = coordinates(training[np.concatenate([*modes, mode])]).mean(axis=0)
        covariance = np.eye(n - 1) + spread * len(mode) / n * np.cov(members.T, ddof=0)
        inverse = np.linalg.inv(covariance)
        gaps = [z @ z - (z - centre) @ inverse @ (z - centre) for z in coordinates(points)]
        scores.append(np.array(gaps) / (centre @ centre))
    return np.max(scores, axis=0)


@pytest.mark.parametrize("spread", [0.03, 5])
@pytest.mark.parametrize("sizes", [[5], [6, 8]])
def test_scores_follow_the_equations(rng, sizes, spread):
    X, unseen = rng.normal(size=(2, 80, 6))
    modes = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    for mode, centre in zip(modes, (1, -1), strict=False):
        X[mode] = centre + 0.2 * X[mode]
    model = KernelSubspaceClassifier(spread=spread).fit(X, np.arange(80) < sum(sizes))
    assert model.n_components_.tolist() == [len(sizes)]
    expected = literal_scores(model.sphere_(X), modes, model.sphere_(unseen), spread=spread)
    np.testing.assert_allclose(
        model.decision_function(unseen) + model.offsets_, expected, atol=1e-5
    )


def test_skewed_columns_become_normal_and_far_values_stay_far(rng):
    X = rng.lognormal(sigma=2, size=(4000, 1))
    normal_scores = NormalScores.fit(X)
    assert stats.skew(X)[0] > 10 > 1 > abs(stats.skew(normal_scores(X))[0])
    assert np.all(np.diff(normal_scores(X.max() * np.array([[1], [2], [4]])).ravel()) > 0.5)


def test_the_units_of_columns_do_not_matter(rng):
    X, y = rng.normal(size=(100, 4)), np.arange(100) < 10
    first, second = (
        KernelSubspaceClassifier().fit(each, y).decision_function(each)
        for each in (X, X * [1e4, 1e-4, 1, 1] + 50)
    )
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_one_positive_finds_its_kind_among_many_columns(rng):
    X = rng.normal(size=(600, 100))
    kind = np.isin(np.arange(600), [0, *range(300, 315)])
    X[kind] += rng.normal(size=100)
    model = KernelSubspaceClassifier().fit(X[:300], np.arange(300) == 0)
    assert average_precision(kind[300:], model.decision_function(X[300:])) > 0.9


def test_few_landmarks_find_a_ring_that_no_line_parts(rng):
    X = rng.normal(size=(14_000, 2))
    ring = np.abs(np.linalg.norm(X, axis=1) - 1) < 0.1
    model = KernelSubspaceClassifier(1, n_landmarks=150).fit(X[:12_000], ring[:12_000])
    assert len(model.landmarks_) == 150
    assert average_precision(ring[12_000:], model.decision_function(X[12_000:])) > 0.85
