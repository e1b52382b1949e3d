"""What both classifiers promise."""

import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_recall_curve

from rarefind.estimators import GMMSubspaceClassifier, KernelSubspaceClassifier
from rarefind.estimators.concept_classifier import best_threshold


@pytest.fixture(params=["gmm", "kernel"])
def classifier(request):
    if request.param == "gmm":
        return GMMSubspaceClassifier()
    return KernelSubspaceClassifier(n_landmarks=300)


def test_concepts_fitted_together_score_as_if_fitted_alone(classifier, rng):
    X = rng.normal(size=(400, 4))
    Y = np.column_stack([X[:, 0] > 1, X[:, 1] * X[:, 2] > 1, X[:, 3] < -2])
    together = classifier.fit(X, Y).decision_function(X), classifier.predict(X)
    for column, y in enumerate(Y.T):
        classifier.fit(X, y)
        np.testing.assert_allclose(
            classifier.decision_function(X), together[0][:, column], atol=1e-6
        )
        np.testing.assert_array_equal(classifier.predict(X), together[1][:, column])
    assert classifier.fit(X, Y[:, :1]).decision_function(X).shape == (400, 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_narrow_memory_map_scores_like_an_array(classifier, rng, tmp_path, dtype):
    X = rng.normal(size=(300, 5)).astype(dtype)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    expected = classifier.fit(X.astype(float), X[:, 0] > 1).decision_function(X.astype(float))
    actual = classifier.fit(mapped, X[:, 0] > 1).decision_function(mapped)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize("shift", [1.0, 3.0])
def test_predict_is_near_the_best_cut_at_one_percent(classifier, rng, shift):
    y = np.arange(16_000) % 100 == 0
    X = rng.normal(size=(16_000, 12)) + shift * y[:, None]
    classifier.fit(X[:8000], y[:8000])
    precision, recall, _ = precision_recall_curve(y[8000:], classifier.decision_function(X[8000:]))
    best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-9))
    assert f1_score(y[8000:], classifier.predict(X[8000:])) > 0.8 * best > 0.3


def test_a_concept_with_nothing_to_learn_is_not_predicted_everywhere(rng):
    negative = rng.normal(size=5000)
    threshold = best_threshold(rng.normal(size=50), negative, p2n_ratio=0.01)
    assert np.mean(negative > threshold) <= 0.031


@pytest.mark.parametrize(
    "case", ["one positive", "one negative", "constant column", "copies", "all alike", "wide"]
)
def test_awkward_data_gives_finite_scores(classifier, rng, case):
    X = rng.normal(size=(40, 90 if case == "wide" else 5))
    y = np.arange(40) < {"one positive": 1, "one negative": 39}.get(case, 8)
    X[y] += 3
    if case == "constant column":
        X[:, 2] = 0.1
    if case == "copies":
        X[:8], X[20:] = X[0], X[20]
    if case == "all alike":
        X[:] = 0.1
    scores = classifier.fit(X, y).decision_function(np.vstack([X, X + 1]))
    assert np.isfinite(scores).all()
    if case != "all alike":
        assert scores[:40][y].mean() > scores[:40][~y].mean()


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ([0, 0, 0, 0], "no positives"),
        ([True] * 4, "no negatives"),
        ([[1, 0], [0, 0], [1, 0], [0, 0]], r"no positives .* \[1\]"),
        ([[1, 0], [0, 2], [1, 0], [0, 1]], "only 0 and 1"),
        ([0, 1, np.nan, 0], "NaN"),
    ],
)
def test_unusable_labels_are_refused(classifier, y, cause):
    with pytest.raises(ValueError, match=cause):
        classifier.fit(np.eye(4), y)


def test_nan_and_bad_parameters_are_refused(classifier):
    with pytest.raises(ValueError, match="NaN"):
        classifier.fit([[0.0], [np.nan]], [0, 1])
    with pytest.raises(ValueError, match=r"max_components must be a whole number.* but is 0"):
        classifier.set_params(max_components=0).fit(np.eye(2), [0, 1])
