from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from rarefind import metrics


def literal_measures(ranked, k):
    """Equations 9 and 10, then precision and recall."""
    top = ranked[:k]
    gains = [top[w] * sum(top[: w + 1]) / (w + 1) for w in range(len(top))]
    return sum(gains) / sum(ranked), sum(top) / k, sum(top) / sum(ranked)


@given(
    st.lists(st.tuples(st.booleans(), st.integers(0, 2)), min_size=1, max_size=6).filter(
        lambda images: any(relevant for relevant, _ in images)
    ),
    st.integers(1, 8),
)
def test_ties_count_as_the_mean_over_their_orders(images, k):
    orders = [sorted(order, key=lambda image: -image[1]) for order in permutations(images)]
    expected = np.mean([literal_measures([r for r, _ in order], k) for order in orders], axis=0)
    relevant, scores = zip(*images, strict=True)
    measures = [metrics.average_precision, metrics.precision_at_k, metrics.recall_at_k]
    np.testing.assert_allclose([each(relevant, scores, k) for each in measures], expected)


def test_many_rankings_at_once_match_scikit_learn():
    rng = np.random.default_rng(0)
    relevant, scores = rng.random((3, 200)) < 0.1, rng.normal(size=(3, 200))
    expected = average_precision_score(relevant.T, scores.T, average=None)
    np.testing.assert_allclose(metrics.average_precision(relevant, scores), expected)
    assert metrics.mean_average_precision(relevant, scores) == pytest.approx(expected.mean())
    assert metrics.roc(relevant[0], scores[0]).auc == roc_auc_score(relevant[0], scores[0])


def test_several_cut_offs_make_a_curve_for_each_query():
    relevant, scores = [[1, 0, 1], [0, 0, 1]], [[3, 2, 1], [1, 1, 2]]
    np.testing.assert_allclose(metrics.precision_at_k(relevant, scores, [1, 2]), [[1, 0.5]] * 2)
    np.testing.assert_allclose(metrics.recall_at_k(relevant, scores, [1, 3]), [[0.5, 1], [1, 1]])
    np.testing.assert_allclose(metrics.p2n_ratio(relevant), [2, 0.5])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([0, 0], [1, 2]), "no relevant image"),
        (([0, 1], [1, np.nan]), "NaN"),
        (([0, 1], [1, 2, 3]), "one shape"),
        (([0, 1], [1, 2], 0), "k must be"),
    ],
)
def test_what_cannot_be_measured_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        metrics.average_precision(*arguments)
