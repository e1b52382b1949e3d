"""Choosing what to ask: likely finds whose answers also say most about the other likely finds."""

import numpy as np

from rarefind.common.arrays import Doubles, Floats, Mask, Rows
from rarefind.estimators.feedback.regression import NOISE
from rarefind.estimators.feedback.views import Comparison, Points
from rarefind.ranking.ranking import Ranking
from rarefind.retrieval.scores import Scored
from rarefind.retrieval.shortlist import FIRST_DEPTH, Shortlist

POOL = 150
"""Suggestions come from this many of the best unmarked images that differ from one another."""
MOST_DEPTH = 2400
NEAR_DUPLICATE = 0.95
LOOK_ALIKE = 0.6
EARLY_MARKS = 20
UNIFORM_SPREAD = 0.2
"""Camera traps and streets have a spread of 0.16, and a shop's shelves 0.29."""
TEACHING = 1.5
"""The exponent of what a mark teaches, against 1 for the chance that it is a find."""
SCARCE = 0.25
"""Once a round has been marked, a lower share of yes marks means that finds are scarce."""


def suggest(ranking: Ranking, unmarked: Shortlist, events: Rows, count: int) -> Scored:
    """`events` has each image's event. Repeats come only when nothing else is left."""
    corpus, picks = ranking.corpus, min(count, POOL // 3)
    size = max(POOL, count) + ranking.query.examples
    while True:
        pool = unmarked.first(max(FIRST_DEPTH, 4 * size)).best(size)
        if len(pool) < count:  # The candidates may be many regions of a few images.
            pool = unmarked.best(count)
        head = pool[:MOST_DEPTH]
        points = corpus.points(head.rows, head.regions)
        duals = corpus.spaces.duals(points)
        fresh = np.flatnonzero(~_is_repeat(ranking, points, duals, events[head.rows]))
        if len(fresh) >= 3 * picks or not len(pool) == size < MOST_DEPTH:
            break
        size *= 4
    best = fresh[:POOL]
    covariance = ranking.posterior.covariance(points[best], duals[best])
    teaching = _teaching_exponent(ranking.marks.relevant)
    chosen = best[_choose(covariance, head.scores[best], picks, teaching)]
    order = np.concatenate([chosen, fresh, np.arange(len(pool))])
    return pool[order[np.sort(np.unique(order, return_index=True)[1])[:count]]]


def _teaching_exponent(relevant: Mask) -> float:
    """While finds are scarce, a lone match is worth as much as one in a crowd."""
    return 0.0 if len(relevant) >= 10 and relevant.mean() < SCARCE else TEACHING


def _is_repeat(ranking: Ranking, points: Points, duals: Points, events: Rows) -> Mask:
    """Which of these points, given best first, only repeat a better one or a marked one.

    In a collection of one kind of picture, look-alikes are one burst or one object, and the first
    rounds learn more from other scenes. In a varied one they are the near misses worth asking.
    """
    posterior, is_uniform = ranking.posterior, ranking.corpus.spaces.whole.spread < UNIFORM_SPREAD
    limit = LOOK_ALIKE if is_uniform and len(ranking.marks.rows) < EARLY_MARKS else NEAR_DUPLICATE
    is_alike = (Comparison.by_cosine(points, duals).likeness > limit) | (events[:, None] == events)
    like_marked = (
        Comparison.by_cosine(points, posterior.model.duals[posterior.anchors]).likeness > limit
    )
    return np.asarray(np.hstack([np.tril(is_alike, -1), like_marked]).any(axis=1))


def _choose(covariance: Doubles, scores: Floats, count: int, teaching: float) -> Rows:
    """Pick greedily by score * (the variance that the mark would take from the pool)^teaching.

    Each pick is then assumed to be a no. That lowers the images like it, so a round spreads over
    the concept's looks, and moves on through new ones while nothing is found.
    """
    covariance, expected = covariance.copy(), scores.astype(np.float64)
    chosen = np.empty(min(count, len(scores)), np.int64)
    for step in range(len(chosen)):
        variances, weights = np.abs(np.diag(covariance)) + NOISE, np.maximum(expected, 1e-3)
        worth = weights * (covariance**2 @ weights / variances) ** teaching
        worth[chosen[:step]] = -1
        chosen[step] = pick = worth.argmax()
        gain = covariance[pick] / variances[pick]
        expected -= gain * expected[pick]
        covariance -= np.outer(gain, covariance[pick])
    return chosen
