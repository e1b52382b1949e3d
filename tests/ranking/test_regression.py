"""The fast maths against slow, obvious versions."""

import numpy as np
import pytest

from rarefind.estimators.feedback import solving
from rarefind.estimators.feedback.model import Model
from rarefind.estimators.feedback.regression import TrainingSet, regress
from rarefind.estimators.feedback.views import WHOLE, Spaces, Views
from rarefind.estimators.kernel import kernel
from rarefind.estimators.space import fit_space
from rarefind.learning.fitting import constraints


@pytest.fixture
def points(world):
    space = Spaces.of({WHOLE: fit_space(world.vectors)})
    return space, space.points(Views.of({WHOLE: world.vectors}))


@pytest.fixture
def fixed_noise(monkeypatch):
    monkeypatch.setattr(solving, "NOISE_FACTORS", np.ones(1))


def gram(space, points):
    whitened = points.centred.main.astype(float) @ np.linalg.cholesky(space.whole.metric)
    whitened /= np.linalg.norm(whitened, axis=1, keepdims=True)
    return np.expm1(2 * whitened @ whitened.T) / np.expm1(2)


def slow_fit(kernels, prior, rows, targets, noise):
    weights = np.linalg.solve(kernels[np.ix_(rows, rows)] + np.diag(noise), targets - prior[rows])
    return prior + kernels[:, rows] @ weights


def test_kernel_is_zero_for_unrelated_and_one_for_the_same():
    assert kernel(np.array([0, 1], np.float32)) == pytest.approx([0, 1], abs=1e-6)


def test_fit_pseudo_positives_and_held_out_scores(world, points, fixed_noise):
    space, everything = points
    kernels, prior = gram(space, everything), Model.of_text(space, world.text(0).astype("f4"))
    start, marked, guessed = prior.fitted(everything), np.arange(80), np.arange(80, 95)
    training = TrainingSet(everything[marked], world.labels[marked] < 5)
    labels, noise = training.relevant, training.noise()

    posterior = regress(prior, training)
    fitted = slow_fit(kernels, start, marked, labels, noise)
    assert posterior.model.fitted(everything) == pytest.approx(fitted, abs=1e-4)

    without = [
        slow_fit(kernels, start, *(np.delete(a, row) for a in (marked, labels, noise)))[row]
        for row in marked
    ]
    emphasis = space.emphasis(everything[marked].lengths)
    expected = start[marked] + emphasis * (without - start[marked])
    assert posterior.held_out_scores(posterior.model) == pytest.approx(expected, abs=1e-4)

    guesses = np.clip(2 * fitted[guessed], np.minimum(fitted[guessed], 0), 1)
    joint = slow_fit(kernels, start, np.arange(95), np.r_[labels, guesses], np.r_[noise, [2] * 15])
    assert posterior.with_pseudo_positives(everything[guessed]).fitted(everything) == pytest.approx(
        joint, abs=1e-4
    )


def test_no_jump_where_marks_outnumber_anchors(world, points, fixed_noise):
    space, everything = points
    training = TrainingSet(everything[:400], world.labels[:400] < 2)
    exact = regress(Model.of_text(space, None), training, 400)
    projected = regress(Model.of_text(space, None), training, 390)
    assert len(projected.model.weights) == 390
    assert projected.model.fitted(everything) == pytest.approx(
        exact.model.fitted(everything), abs=0.03
    )
    assert projected.leverage.mean() == pytest.approx(exact.leverage.mean(), abs=0.01)


def test_the_log_pairs_finds_within_a_search_and_never_two_rejects():
    similar, dissimilar = constraints([np.array([1, 0, 1, 0], bool), np.array([1, 1, 0], bool)])
    assert {tuple(sorted(pair)) for pair in similar.tolist()} == {(0, 2), (4, 5)}
    assert sorted(dissimilar.tolist()) == [[0, 1], [0, 3], [2, 1], [2, 3], [4, 6], [5, 6]]
