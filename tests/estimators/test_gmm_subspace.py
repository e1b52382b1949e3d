import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from rarefind.estimators import GMMSubspaceClassifier
from rarefind.estimators.mixture import Partitioner, principal_coordinates
from rarefind.estimators.moments import Moments


def literal_distances(members, X):
    """Equations 3 to 6."""
    mean, deviation = members.mean(axis=0), members.std(axis=0, ddof=1)
    deviation[deviation < 1e-12] = 1
    _, eigenvalues, components = np.linalg.svd(np.cov(((members - mean) / deviation).T))
    kept = [i for i, eigenvalue in enumerate(eigenvalues) if eigenvalue > 0.001]
    distances = []
    for row in (X - mean) / deviation:
        terms = [(row @ components[i]) ** 2 / eigenvalues[i] for i in kept]
        distances.append(np.sqrt(sum(terms) / len(kept)))
    return np.array(distances)


def literal_scores(components, negatives, X, copies=1, fuse=np.mean):
    """Equation 7."""
    models = [np.vstack(components + [each] * copies) for each in components]
    if len(components) == 1:
        models = components
    positive = np.apply_along_axis(fuse, 0, [literal_distances(each, X) for each in models])
    negative = literal_distances(negatives, X)
    return (negative - positive) / (negative + positive)


def labelled(positives, negatives):
    return np.vstack([positives, negatives]), np.repeat([1, 0], [len(positives), len(negatives)])


@pytest.fixture
def three_modes(rng):
    """Nine positives in each mode, in four dimensions: too few to split any mode again."""
    return [centre + rng.normal(size=(9, 4)) for centre in 30 * np.eye(4)[:3]]


@pytest.mark.parametrize("n_positives", [4, 12])
def test_one_component_is_plain_subspace_modeling(rng, n_positives):
    def histograms(n):  # they sum to one, repeat a column and have a constant one
        shares = rng.dirichlet(np.ones(6), n)
        return np.column_stack([shares, shares[:, 0], np.full(n, 0.1)])

    positives, negatives, X = histograms(n_positives), histograms(200), histograms(20)
    model = GMMSubspaceClassifier(1).fit(*labelled(positives, negatives))
    np.testing.assert_allclose(
        model.decision_function(X), literal_scores([positives], negatives, X)
    )


@pytest.mark.parametrize(
    ("options", "literal"),
    [
        ({}, {}),
        ({"clustering": "kmeans"}, {}),
        ({"n_components": 7}, {}),
        ({"replication": 4}, {"copies": 4}),
        ({"fusion": "nearest", "n_nearest": 2}, {"fuse": lambda d: np.mean(sorted(d)[:2])}),
        ({"fusion": "weighted"}, {"fuse": lambda d: sum(1 / d) / sum(1 / d**2)}),
    ],
)
def test_scores_follow_the_equations(rng, three_modes, options, literal):
    negatives, X = rng.normal(scale=20, size=(2, 100, 4))
    model = GMMSubspaceClassifier(**options).fit(*labelled(np.vstack(three_modes), negatives))
    assert model.n_components_.tolist() == [3]
    expected = literal_scores(three_modes, negatives, X, **literal)
    np.testing.assert_allclose(model.decision_function(X), expected)


@pytest.mark.parametrize("clustering", ["em", "kmeans"])
@pytest.mark.parametrize("criterion", ["bic", "aic"])
def test_a_criterion_finds_the_modes_where_the_data_allows_more(rng, criterion, clustering):
    positives = np.vstack([centre + rng.normal(size=(150, 6)) for centre in 12 * np.eye(6)[:3]])
    X, y = labelled(positives, rng.normal(size=(50, 6)))
    chosen = GMMSubspaceClassifier(criterion, clustering=clustering).fit(X, y).n_components_[0]
    assert chosen == 3 if criterion == "bic" else 3 <= chosen <= 8
    assert GMMSubspaceClassifier(clustering=clustering).fit(X, y).n_components_[0] > 12


def test_every_component_keeps_more_members_than_dimensions(rng):
    labels = Partitioner(rng.normal(size=(120, 3)), use_em=True, seed=0).labels("max", 128)
    assert labels.max() >= 5
    assert np.bincount(labels).min() > 3


def test_em_parts_a_tight_mode_from_a_wide_one_where_k_means_cannot(rng):
    truth = np.repeat([0, 1], 200)
    points = rng.normal(size=(400, 2)) * np.where(truth, 3, 0.1)[:, None] + 2 * truth[:, None]
    em, k_means = (Partitioner(points, use_em, 0).labels(2, 2) for use_em in (True, False))
    assert adjusted_rand_score(truth, em) > 0.9 > 0.6 > adjusted_rand_score(truth, k_means)


def test_the_mixture_sees_only_components_above_the_cut(rng):
    X = rng.normal(size=(2000, 3)) * [1, 0.04, 0.02]
    variances = principal_coordinates(X, 0.001).var(axis=0)
    np.testing.assert_allclose(variances, [1, 0.0016], rtol=0.1)


def test_weights_count_copies_at_any_scale(rng, three_modes):
    X, y = labelled(np.vstack(three_modes), rng.normal(scale=20, size=(100, 4)))
    weights = rng.integers(1, 4, len(X))
    repeated = GMMSubspaceClassifier().fit(X.repeat(weights, axis=0), y.repeat(weights))
    for each in (weights, weights / weights.sum()):
        weighted = GMMSubspaceClassifier().fit(X, y, sample_weight=each)
        np.testing.assert_allclose(weighted.decision_function(X), repeated.decision_function(X))


def test_moments_from_shards_stand_in_for_the_negatives(rng, three_modes):
    X, y = labelled(np.vstack(three_modes), rng.normal(scale=20, size=(100, 4)))
    model = GMMSubspaceClassifier().fit_moments(X[y == 1], Moments.of(X[:50]) + Moments.of(X[50:]))
    expected = GMMSubspaceClassifier().fit(X, y).decision_function(X)
    np.testing.assert_allclose(model.decision_function(X), expected)
    with pytest.raises(ValueError, match="no positives"):
        GMMSubspaceClassifier().fit_moments(X[:0], Moments.of(X))
