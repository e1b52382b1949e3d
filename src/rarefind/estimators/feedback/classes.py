"""The ranker's regression for many classes at once, so that one answer teaches them all.

Every array of classes has one more column, the last, for the images that fit none.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rarefind.common.arrays import Doubles, Floats, Mask, Rows, logistic
from rarefind.estimators.feedback.class_prior import ClassPrior
from rarefind.estimators.feedback.solving import Solution, links_between, solve
from rarefind.estimators.feedback.views import VARIED_SPREAD, Points, Spaces
from rarefind.estimators.kernel import reciprocal

NOISE = 0.2
VAGUE_NOISE = 3.0
"""More for an image that is only known not to be in some classes, by the share of the others."""
MOST_ANCHORS = 512
SHARED = 0.3
"""What all images share in the kernel, which learns how common each class is."""
STILLNESS = 2.0
"""What the frames in which nothing passes share, whatever their scene."""
SURENESS = {"base": 8.24, "margin": 4.64, "best": -2.0, "doubt": -6.93, "sameness": -0.6}
"""The log odds that a guess is right. `python -m benchmarks.feedback.sorting --derive` fits it."""
POOL = 800


class Guesses(NamedTuple):
    members: Mask
    """(n_images, n_classes + 1), with at least one true in each row."""
    best: Rows
    signs: Doubles
    """A column for each weight of SURENESS."""

    @property
    def sureness(self) -> Doubles:
        """The chance that each guess is right."""
        return logistic(self.signs @ [*SURENESS.values()])


@dataclass(frozen=True, eq=False)
class ClassModel:
    spaces: Spaces
    prior: ClassPrior
    duals: Points
    solution: Solution

    def guess(self, points: Points) -> Guesses:
        links = _kernel(self.spaces, points, self.duals)
        scores = self.prior.chances(points) + links @ self.solution.weights.astype(np.float32)
        explained = np.vecdot(links @ self.solution.precision.astype(np.float32), links)
        still = 1 - points.centred.motion
        deviations = np.sqrt((1 + SHARED + STILLNESS * still**2 - explained).clip(0) + 0.05)

        # Only answers that name several classes can lift the scores' sum above 1.
        is_shared = scores.sum(axis=1) > 1.5
        # To be set aside, an image must be less like all the classes together than like none.
        scores[:, -1] -= (1 - scores[:, -1] - scores[:, :-1].max(axis=1, initial=0)).clip(0)
        best, (second, first) = scores.argmax(axis=1), np.sort(scores, axis=1)[:, -2:].T
        members = (scores > 0.5) & is_shared[:, None]
        members[:, -1] = False
        members[np.arange(len(best)), best] = True
        margins = np.where(members.sum(axis=1) > 1, 2 * second - 1, first - second)
        # Texts say less, and scenes mislead more, where the encoder sees the same in every picture.
        sameness = np.log(VARIED_SPREAD / np.clip(self.spaces.whole.spread, 0.075, VARIED_SPREAD))
        signs = np.c_[
            np.ones(len(best)),
            margins / deviations,
            first.clip(0, 1),
            deviations,
            sameness * deviations,
        ]
        return Guesses(members, best, signs)

    def worth_asking(self, points: Points, doubts: Doubles, count: int) -> Rows:
        """Greedily, the points whose answers take the most variance from the doubtful ones."""
        links = _kernel(self.spaces, points, self.duals)
        covariance = _kernel(self.spaces, points, self.spaces.duals(points))
        covariance -= links @ self.solution.precision.astype(np.float32) @ links.T
        noise, weights = NOISE * self.solution.noise_factor, doubts.astype(np.float32)
        chosen = np.empty(min(count, len(points)), np.int64)
        for step in range(len(chosen)):
            variances = np.abs(np.diag(covariance)) + noise
            worth = covariance**2 @ weights / variances
            worth[chosen[:step]] = -1
            chosen[step] = pick = worth.argmax()
            covariance -= np.outer(covariance[pick] / variances[pick], covariance[pick])
        return chosen


def fit_classes(
    spaces: Spaces, prior: ClassPrior, points: Points, yes: Mask, no: Mask
) -> ClassModel:
    """`yes` and `no` say which classes each point is known to be in, and not to be in."""
    is_named = yes.any(axis=1)
    some = np.flatnonzero(is_named)[:MOST_ANCHORS]
    prior = prior.adapted(points[some], yes[some])
    expected = prior.chances(points)
    possible = (expected + 1e-3) * ~no
    vague = possible * reciprocal(possible.sum(axis=1, keepdims=True))
    residuals = np.where(is_named[:, None], yes, vague).astype(np.float64) - expected
    anchors = _anchor_rows(np.where(is_named, yes.argmax(axis=1), -1))
    duals = spaces.duals(points[anchors])
    links = links_between(partial(_kernel, spaces), points, duals)
    noise = NOISE + VAGUE_NOISE * ~is_named * (~no[:, :-1]).mean(axis=1)
    return ClassModel(spaces, prior, duals, solve(links, anchors, residuals, noise))


def _kernel(spaces: Spaces, points: Points, duals: Points) -> Floats:
    values = spaces.kernel(points, duals)
    values += SHARED
    if spaces.fixed_share:
        values += np.outer(STILLNESS * (1 - points.centred.motion), 1 - duals.centred.motion)
    return values


def _anchor_rows(classes: Rows) -> Rows:
    """Each class in turn gives one of its points, so that a rare class keeps all of its own."""
    order = np.argsort(classes, kind="stable")
    turns = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    count = max(MOST_ANCHORS, 8 * math.isqrt(len(classes)))
    return np.sort(order[np.argsort(turns, kind="stable")[:count]])
