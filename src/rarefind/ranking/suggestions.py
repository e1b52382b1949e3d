"""Choosing what to ask: likely finds whose answers also say most about the other likely finds."""

import numpy as np

from rarefind.estimators.feedback.regression import NOISE, Posterior
from rarefind.estimators.space import Floats, Mask, Points, Rows

POOL = 150
"""Suggestions come from this many of the best unmarked images that differ from one another."""
NEAR_DUPLICATE = 0.95
TEACHING = 1.5
"""The exponent of what a mark teaches, against 1 for the chance that it is a find."""
SCARCE = 0.25
"""Once a round has been marked, a lower share of yes marks means that finds are scarce."""


def teaching_exponent(relevant: Mask) -> float:
    """While finds are scarce, a lone match is worth as much as one in a crowd."""
    return 0.0 if len(relevant) >= 10 and relevant.mean() < SCARCE else TEACHING


def is_repeat(posterior: Posterior, points: Points, duals: Floats, events: Rows) -> Mask:
    """Which of these points, given best first, only repeat a better one or a marked one."""
    like_better = np.tril(
        (points.cosines(duals) > NEAR_DUPLICATE) | (events[:, None] == events), -1
    )
    like_marked = points.cosines(posterior.model.duals[posterior.anchors]) > NEAR_DUPLICATE
    return np.asarray(np.hstack([like_better, like_marked]).any(axis=1))


def choose(covariance: np.ndarray, scores: Floats, count: int, teaching: float) -> Rows:
    """Pick greedily by score * (the variance that the mark would take from the pool)^teaching.

    Each pick is then assumed to be a no. That lowers the images like it, so a round spreads over
    the concept's looks, and moves on through new ones while nothing is found.
    """
    covariance, hopes = covariance.copy(), scores.astype(np.float64)
    chosen = np.empty(min(count, len(scores)), np.int64)
    for step in range(len(chosen)):
        variances, weights = np.abs(np.diag(covariance)) + NOISE, np.maximum(hopes, 1e-3)
        worth = weights * (covariance**2 @ weights / variances) ** teaching
        worth[chosen[:step]] = -1
        chosen[step] = pick = worth.argmax()
        gain = covariance[pick] / variances[pick]
        hopes -= gain * hopes[pick]
        covariance -= np.outer(gain, covariance[pick])
    return chosen
