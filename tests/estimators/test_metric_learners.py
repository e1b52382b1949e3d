import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from scipy import linalg, optimize
from scipy.spatial.distance import pdist
from sklearn.exceptions import ConvergenceWarning

from rarefind.estimators import DCA, RCA, Euclidean, Mahalanobis, SemanticSubspace, Xing
from rarefind.estimators.constraints import Groups
from rarefind.estimators.holdout import image_folds
from rarefind.estimators.xing import xing_loss

LEARNERS = [SemanticSubspace, RCA, DCA, Xing]
PAPER = {"n_similar_neighbors": 4, "n_dissimilar_neighbors": 4, "gamma": 0.8, "beta": 7}


def pairs_of(groups):
    pairs = np.array(list(combinations(np.flatnonzero(groups >= 0), 2)))
    same = groups[pairs[:, 0]] == groups[pairs[:, 1]]
    return {"similar": pairs[same], "dissimilar": pairs[~same]}


def metric_of(learner):
    return learner.components_.T @ learner.components_


def literal_semantic_matrix(X, similar, dissimilar, k1=4, k2=4, gamma=0.8, beta=7):
    """The matrix M for which equation 6 is tr(U' M U)."""

    def nearest(i, pairs, k):
        partners = {a if b == i else b for a, b in pairs if i in (a, b)}
        return sorted(partners, key=lambda j: np.linalg.norm(X[i] - X[j]))[:k]

    matrix = np.zeros((X.shape[1],) * 2)
    for i, x in enumerate(X):
        near, far = nearest(i, similar, k1), nearest(i, dissimilar, k2)
        for j in near:
            matrix += np.outer(x - X[j], x - X[j]) / len(near)
        for j in far:
            matrix -= gamma * np.outer(x - X[j], x - X[j]) / len(far)
        if near:
            gram = np.array([[(x - X[j]) @ (x - X[p]) for p in near] for j in near])
            inverse = np.linalg.inv(gram + 1e-3 * np.trace(gram) * np.eye(len(near)))
            error = x - inverse.sum(axis=1) / inverse.sum() @ X[near]
            matrix += beta * np.outer(error, error)
    return matrix


@pytest.fixture
def grouped(rng):
    """Groups of uneven size, one of a single row, and some rows in none."""
    groups = np.repeat([0, 1, 2, 3, 4, 5, 6, -1], [9, 7, 7, 6, 3, 2, 1, 4])
    return rng.normal(size=(39, 4)) * [1, 2, 3, 1] + 2 * rng.normal(size=(8, 4))[groups], groups


@pytest.mark.parametrize("share_kept", [1, 0.05])
def test_semantic_subspace_minimises_equation_6(grouped, rng, share_kept):
    X, groups = grouped
    pairs = {
        kind: each[rng.random(len(each)) < share_kept ** (1 if kind == "dissimilar" else 0.4)]
        for kind, each in pairs_of(groups).items()
    }
    components = SemanticSubspace(3, **PAPER).fit(X, **pairs).components_
    expected = np.linalg.eigh(literal_semantic_matrix(X, **pairs)).eigenvectors[:, :3]
    np.testing.assert_allclose(np.abs(components @ expected), np.eye(3), atol=1e-7)


@pytest.mark.parametrize("learner", [SemanticSubspace(2, **PAPER), RCA(2), DCA(2), Xing()])
def test_groups_mean_the_same_as_their_pairs(grouped, learner):
    X, groups = grouped
    from_pairs = metric_of(learner.fit(X, **pairs_of(groups)))
    np.testing.assert_allclose(metric_of(learner.fit(X, groups)), from_pairs, atol=1e-6)
    names = [-1 if group < 0 else f"group {group}" for group in groups]
    np.testing.assert_allclose(metric_of(learner.fit(X, names)), from_pairs, atol=1e-6)


def test_contradictory_pairs_follow_the_majority_and_ties_are_dropped(grouped):
    X, _ = grouped
    noisy = SemanticSubspace(2, **PAPER).fit(
        X,
        similar=[(0, 1), (1, 0), (2, 3), (4, 4), (5, 6), (7, 8)],
        dissimilar=[(0, 1), (3, 2), (5, 6), (6, 5), (9, 10)],
    )
    clean = SemanticSubspace(2, **PAPER).fit(
        X, similar=[(0, 1), (7, 8)], dissimilar=[(5, 6), (9, 10)]
    )
    np.testing.assert_allclose(noisy.components_, clean.components_)


def test_tuning_finds_the_columns_that_matter(classes_in_noise):
    X, y = classes_in_noise
    learner = SemanticSubspace().fit(X, y)
    assert learner.n_components_ == 2
    assert np.sum(learner.components_[:, :2] ** 2) > 1.9


def test_tuning_is_not_fooled_by_a_log_that_can_be_memorised(rng):
    """In 150 columns a high beta collapses each group of the log, and learns nothing by it."""
    y = np.arange(120) % 15
    X = rng.normal(size=(120, 150))
    X[:, :5] += 1.5 * rng.normal(size=(15, 5))[y]
    tuned, memorising = SemanticSubspace(5), SemanticSubspace(5, gamma=0.1, beta=7)
    shares = [np.sum(each.fit(X, y).components_[:, :5] ** 2) / 5 for each in (tuned, memorising)]
    assert shares[0] > 2 * shares[1]


def test_folds_hold_out_images_and_then_whole_groups():
    X = np.arange(40.0)[:, None]
    folds = list(image_folds(X, Groups(np.arange(40) % 2), np.random.RandomState(0)))
    held_out = [fold.gallery.ravel().astype(int) for fold in folds]
    assert sorted(np.concatenate(held_out[:4])) == list(range(40))
    assert sorted(set(rows % 2).pop() for rows in held_out[4:]) == [0, 1]
    for fold, rows in zip(folds, held_out, strict=True):
        assert not fold.training[rows].any()
        queries = rows[fold.queries, None]
        np.testing.assert_array_equal(fold.relevant, (queries % 2 == rows % 2) & (queries != rows))


@pytest.mark.parametrize("form", ["pairs", "groups"])
def test_memory_is_far_below_an_n_by_n_matrix(rng, form):
    n = 6000
    X = rng.normal(size=(n, 4))
    similar, dissimilar = rng.integers(n, size=(2, 20_000, 2))
    given = (
        {"similar": similar, "dissimilar": dissimilar}
        if form == "pairs"
        else {"y": np.arange(n) % 9}
    )
    tracemalloc.start()
    SemanticSubspace(2, **PAPER).fit(X, **given)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n * n / 3


def test_euclidean_and_mahalanobis_match_scipy(grouped):
    X, _ = grouped
    np.testing.assert_allclose(Euclidean().fit_transform(X), X)
    np.testing.assert_allclose(pdist(Mahalanobis(0).fit_transform(X)), pdist(X, "mahalanobis"))


@pytest.mark.parametrize("n_components", [4, 2])
def test_rca_is_constraint_based_lda_then_whitening(grouped, n_components):
    X, groups = grouped
    chunklets = [X[groups == group] for group in range(6)]
    offsets = np.vstack([each - each.mean(axis=0) for each in chunklets])
    within = offsets.T @ offsets / len(offsets)
    ratios, directions = np.linalg.eig(np.linalg.inv(within) @ np.cov(X[groups >= 0].T))
    lda = directions[:, np.argsort(-ratios)[:n_components]]
    expected = lda @ np.linalg.inv(lda.T @ within @ lda) @ lda.T
    learner = RCA(n_components, ridge=0).fit(X, groups)
    np.testing.assert_allclose(metric_of(learner), expected, atol=1e-9)


@pytest.mark.parametrize("n_components", [2, 1])
def test_dca_follows_its_algorithm(grouped, n_components):
    X, groups = grouped
    chunklets = [X[groups == group] for group in range(4)]
    means = [each.mean(axis=0) for each in chunklets]
    links = [(0, 1), (2, 3)]
    between = sum(np.outer(means[a] - means[b], means[a] - means[b]) for a, b in links) / 2
    within = sum(np.cov(each.T, ddof=0) for each in chunklets) / 4
    values, vectors = np.linalg.eigh(between)
    span = vectors[:, -2:] / np.sqrt(values[-2:])
    values, vectors = np.linalg.eigh(span.T @ within @ span)
    mapping = (span @ vectors / np.sqrt(values))[:, :n_components]

    similar = pairs_of(np.where(groups < 4, groups, -1))["similar"]
    learner = DCA(n_components, ridge=0).fit(
        X, similar=similar, dissimilar=[(0, 9), (1, 10), (16, 23)]
    )
    np.testing.assert_allclose(metric_of(learner), mapping @ mapping.T, atol=1e-8)


@pytest.mark.parametrize("diagonal", [False, True])
def test_xing_reaches_the_optimum_of_its_convex_problem(grouped, diagonal):
    X, groups = grouped
    near, far = (X[each[:, 0]] - X[each[:, 1]] for each in pairs_of(groups).values())

    def matrix(free):
        return np.diag(free**2) if diagonal else free.reshape(4, 4) @ free.reshape(4, 4).T

    def squared(differences, metric):
        return np.sum(differences @ metric * differences, axis=1)

    best = optimize.minimize(
        lambda free: -np.sqrt(squared(far, matrix(free))).mean(),
        0.1 * (np.ones(4) if diagonal else np.eye(4).ravel()),
        constraints={"type": "ineq", "fun": lambda free: 1 - squared(near, matrix(free)).mean()},
        method="SLSQP",
        tol=1e-12,
    )
    metric = metric_of(Xing(diagonal=diagonal, ridge=0, tol=1e-13).fit(X, groups))
    assert squared(near, metric).mean() == pytest.approx(1)
    assert linalg.norm(metric - matrix(best.x)) < 1e-3 * linalg.norm(metric)


@pytest.mark.parametrize("shape", [(4,), (4, 3)])
def test_xing_gradient_is_right(grouped, rng, shape):
    X, groups = grouped
    pairs = pairs_of(groups)["dissimilar"]
    error = optimize.check_grad(
        lambda flat: xing_loss(flat.reshape(shape), X, pairs)[0],
        lambda flat: xing_loss(flat.reshape(shape), X, pairs)[1].ravel(),
        rng.normal(size=np.prod(shape)),
    )
    assert error < 1e-5


def test_xing_warns_when_it_stops_early(grouped):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        Xing(max_iter=1).fit(*grouped)


@pytest.mark.parametrize("learner", [*LEARNERS, Mahalanobis])
@pytest.mark.parametrize("case", ["constant column", "copies", "all alike", "wide", "two pairs"])
def test_awkward_data_gives_a_finite_mapping(rng, learner, case):
    X, y = rng.normal(size=(24, 60 if case == "wide" else 5)), np.arange(24) % 3
    if case == "constant column":
        X[:, 1] = 0.1
    if case == "copies":
        X = X[y]
    if case == "all alike":
        X[:] = 0.1
    given = {"similar": [(0, 3)], "dissimilar": [(0, 1)]} if case == "two pairs" else {"y": y}
    mapped = learner().fit(X, **given).transform(X)
    assert np.isfinite(mapped).all()
    assert case == "all alike" or np.ptp(mapped, axis=0).any()


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "no constraints"),
        ({"y": [-1] * 4}, "no constraints"),
        ({"similar": [(0, 1)], "dissimilar": [(1, 0)]}, "no constraints"),
        ({"similar": [(0, 4)]}, "similar pair index 4 is out of range"),
        ({"dissimilar": [(-1, 2)]}, "dissimilar pair index -1 is out of range"),
        ({"similar": [(0.5, 1)]}, "integer row indices"),
        ({"similar": [0, 1]}, r"shape \(n_pairs, 2\)"),
        ({"y": [0, 0, 1]}, "each of the 4 rows"),
        ({"y": [0, 0, 1, np.nan]}, "NaN"),
    ],
)
def test_unusable_constraints_are_refused(learner, given, cause):
    with pytest.raises(ValueError, match=cause):
        learner().fit(np.eye(4), **given)


def test_a_refusal_names_what_is_lacking():
    with pytest.raises(ValueError, match="DCA needs dissimilar constraints"):
        DCA().fit(np.eye(4), similar=[(0, 1)])
    with pytest.raises(ValueError, match="n_components=5 exceeds n_features=4"):
        SemanticSubspace(5).fit(np.eye(4), [0, 0, 1, 1])
    with pytest.raises(ValueError, match="gamma must be a number, 0 or more or 'auto', but is -1"):
        SemanticSubspace(gamma=-1).fit(np.eye(4), [0, 0, 1, 1])
    with pytest.raises(ValueError, match="NaN"):
        SemanticSubspace().fit(np.full((4, 2), np.nan), [0, 0, 1, 1])
