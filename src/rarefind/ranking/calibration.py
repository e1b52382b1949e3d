"""From scores to probabilities.

No one threshold suits all concepts, and a few marks cannot fix one. So this keeps a posterior over
a grid of curves from score to probability, and updates it with the score that each mark would have
had unmarked.
"""

from collections.abc import Mapping

import numpy as np

from rarefind.common.arrays import Doubles, Floats, logistic, softmax
from rarefind.ranking.evidence import Evidence

Prior = Mapping[str, Mapping[str, float]]
"""For each quantity, its weights on the signs of a search."""

CURVE_PRIOR: Prior = {
    "log midpoint": {
        "base": -0.57,
        "inexperience": -0.91,
        "experience": -0.43,
        "no find": 0.3,
        "clarity": 1.24,
        "variety": 1.01,
        "labels": 0.87,
        "commonness": 0.76,
    },
    "log slope": {"base": 1.44, "clarity": 0.24, "labels": 0.44},
}
"""`python -m benchmarks.feedback.priors` derives it."""
MIDPOINT_DEVIATION = 0.45
SLOPE_DEVIATION = 0.6
MARK_WEIGHT = 0.4
"""Marks are chosen together and resemble one another, so each counts for less than one."""
SLIP_RATE = 0.01
MATCH_PROBABILITY = 0.4
"""Below a half, since a missed match costs F1 more than a wrong one does."""
UNSEEN_MATCH_PROBABILITY = 0.6
"""Until there is a find or an example: the thing may be absent, and then every match is wrong."""

_ROOTS = np.linspace(-0.36, 1.44, 181)
SCORES = _ROOTS * np.abs(_ROOTS)
"""The middles of the bins in which scores are counted: narrow near 0, where most images are."""
EDGES = (SCORES[1:] + SCORES[:-1]) / 2
_LOG_MIDPOINTS, _LOG_SLOPES = (
    grid.ravel()
    for grid in np.meshgrid(np.log(np.geomspace(0.06, 1.6, 40)), np.log(np.geomspace(2.2, 22, 8)))
)


def _curves() -> Doubles:
    """(n_curves, n_bins): logistic in log(score + 0.2), and 0 at a score of 0."""
    heights = np.log((SCORES + 0.2) / (np.exp(_LOG_MIDPOINTS)[:, None] + 0.2))
    curves = logistic(1.44 * np.exp(_LOG_SLOPES)[:, None] * heights)
    # The many images that score near 0 must add nothing, however large the collection.
    faded: Doubles = curves * np.clip(SCORES / 0.1, 0, 1) ** 3
    return faded


CURVES = _curves()
_LOG_YES = np.log(SLIP_RATE + (1 - 2 * SLIP_RATE) * CURVES)
_LOG_NO = np.log1p(-np.exp(_LOG_YES))


def binned(scores: Floats, weights: Doubles | None = None) -> Doubles:
    counts = np.bincount(np.searchsorted(EDGES, scores), weights, len(SCORES))
    return counts.astype(np.float64)


def expected(weights: Mapping[str, float], signs: Mapping[str, float | Doubles]) -> Doubles:
    return np.asarray(sum(weight * signs[name] for name, weight in weights.items()))


def curve_likelihoods(evidence: Evidence) -> Doubles:
    """Each curve's log-likelihood of the answers to hits."""
    scores, weights = evidence.scores, evidence.weights * ~evidence.is_label
    yes, no = (binned(scores, weights * each) for each in (evidence.relevant, ~evidence.relevant))
    likelihoods: Doubles = MARK_WEIGHT * (_LOG_YES @ yes + _LOG_NO @ no)
    return likelihoods


def curve_posterior(
    likelihoods: Doubles, signs: Mapping[str, float | Doubles], prior: Prior = CURVE_PRIOR
) -> Doubles:
    """For one search, or for a row of each of many."""
    midpoint = _LOG_MIDPOINTS - expected(prior["log midpoint"], signs)[..., None]
    slope = _LOG_SLOPES - expected(prior["log slope"], signs)[..., None]
    log_odds = (
        likelihoods - ((midpoint / MIDPOINT_DEVIATION) ** 2 + (slope / SLOPE_DEVIATION) ** 2) / 2
    )
    return softmax(log_odds)


class Calibration:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.posterior = curve_posterior(curve_likelihoods(evidence), evidence.signs)
        self._curve = self.posterior @ CURVES
        least = MATCH_PROBABILITY if evidence.has_find else UNSEEN_MATCH_PROBABILITY
        self.cutoff = float(np.interp(least, self._curve, SCORES)) + evidence.floor
        """The score from which an image is judged a match."""

    def probabilities(self, scores: Floats) -> Doubles:
        probabilities: Doubles = np.interp(scores - self.evidence.floor, SCORES, self._curve)
        return probabilities
