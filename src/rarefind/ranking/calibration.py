"""From scores to probabilities, and to a count of the matches that remain.

No one threshold suits all concepts, and a few marks cannot fix one. So this keeps a posterior over
a grid of curves from score to probability, and updates it with the score that each mark would have
had unmarked. Its spread gives the count an honest interval.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rarefind.common.arrays import Doubles, Floats, Mask
from rarefind.ranking.score_sample import ScoreSample

_SCORES = np.linspace(0, 2**0.5, 160) ** 2
_LOG_MIDPOINTS = np.linspace(np.log(0.06), np.log(1.4), 40)[:, None]
_LOG_SLOPES = np.linspace(np.log(2.6), np.log(22), 7)
SLIP_RATE = 0.01
MARK_WEIGHT = 0.6
"""Marks are chosen together and resemble one another, so each counts for less than one."""
MATCH_PROBABILITY = 0.4
"""Below a half, since a missed match costs F1 more than a wrong one does."""
RARE_QUARTILE = 0.05
"""A rare concept's lower quartile of scores is seldom further below 0 than this."""
LIFT_SLOPE = 12.0
MOST_EXCESS_LIFT = 0.15
_DRAWS = 4000
_FLOOR = 1e-4


def _curves() -> Doubles:
    """(n_curves, n_scores): logistic in log(score + 0.2), and 0 at a score of 0."""
    heights = np.log((_SCORES + 0.2) / (np.exp(_LOG_MIDPOINTS) + 0.2))
    logits = 1.44 * np.exp(_LOG_SLOPES)[:, None] * heights[:, None, :]
    curves = 1 / (1 + np.exp(-logits.reshape(-1, len(_SCORES))))
    # The many images that score near 0 must add nothing, however large the collection.
    faded: Doubles = curves * np.minimum(_SCORES / 0.1, 1) ** 3
    return faded


_CURVES = _curves()
_LOG_YES = np.log(SLIP_RATE + (1 - 2 * SLIP_RATE) * _CURVES)
_LOG_NO = np.log1p(-np.exp(_LOG_YES))


def _log_prior(marks: int, from_text: bool) -> Doubles:
    """With few marks, matches score lower and less predictably, above all from an example."""
    inexperience = 4 / (marks + 4)
    likeliest = -0.65 - inexperience * (0.6 if from_text else 1.2)
    midpoint = (_LOG_MIDPOINTS - likeliest) / (0.45 * (1 + 0.3 * inexperience))
    slope = (_LOG_SLOPES - 2.0) / 0.8
    log_prior: Doubles = -0.5 * (midpoint**2 + slope**2).ravel()
    return log_prior


def _lift(sampled_scores: Floats) -> float:
    """How far a common concept has pushed all scores down; 0 for a rare one.

    Scores are relative to the collection's mean. If matches are a good part of that mean, the
    other images sink well below 0, and the matches with them.
    """
    sunk = -float(np.quantile(sampled_scores, 0.25)) if len(sampled_scores) else 0.0
    return max(0.0, min(LIFT_SLOPE * (sunk - RARE_QUARTILE), sunk + MOST_EXCESS_LIFT))


def _binned(scores: Floats) -> Doubles:
    nearest = np.searchsorted((_SCORES[1:] + _SCORES[:-1]) / 2, scores)
    return np.bincount(nearest, minlength=len(_SCORES)).astype(np.float64)


def _label_evidence(yes: Doubles, no: Doubles, everything: Doubles) -> Doubles:
    """Each curve's log-likelihood of the labels' scores, given their answers.

    P(score | yes) is the curve over its sum, which penalises a curve that claims much.
    """
    matches = (_CURVES + _FLOOR) @ everything + _FLOOR
    others = np.exp(_LOG_NO) @ everything + _FLOOR
    evidence: Doubles = np.log(_CURVES + _FLOOR) @ yes + _LOG_NO @ no
    evidence -= yes.sum() * np.log(matches) + no.sum() * np.log(others)
    return evidence


@dataclass(frozen=True)
class Remaining:
    """How many matches are still unmarked, with a 90% interval."""

    estimate: float
    low: int
    high: int


class Calibration:
    """`sampled_scores` are those of a fair sample of the collection.

    Most marks answer a hit, and so tell the chance of a match at its score. A label was gathered
    by its answer, so it tells where the matches lie among the `unmarked`, but not how many do.
    """

    def __init__(
        self,
        held_out_scores: Floats,
        relevant: Mask,
        is_label: Mask,
        sampled_scores: Floats,
        from_text: bool,
        unmarked: Callable[[], ScoreSample],
    ) -> None:
        self._lift = _lift(sampled_scores) if relevant.any() else 0.0
        scores = held_out_scores + self._lift
        yes, no, yes_labels, no_labels = (
            _binned(scores[kind & answer])
            for kind in (~is_label, is_label)
            for answer in (relevant, ~relevant)
        )
        evidence = _LOG_YES @ yes + _LOG_NO @ no
        if is_label.any():
            everything = _binned(scores) + self._binned_sample(unmarked())
            evidence += _label_evidence(yes_labels, no_labels, everything)
        log_odds = _log_prior(len(relevant), from_text) + MARK_WEIGHT * evidence
        odds = np.exp(log_odds - log_odds.max())
        self._posterior = odds / odds.sum()
        self._curve = self._posterior @ _CURVES
        self.cutoff = float(np.interp(MATCH_PROBABILITY, self._curve, _SCORES)) - self._lift
        """The score from which an image is judged a match."""

    def probabilities(self, scores: Floats) -> Doubles:
        probabilities: Doubles = np.interp(scores + self._lift, _SCORES, self._curve)
        return probabilities

    def _binned_sample(self, images: ScoreSample) -> Doubles:
        return _binned(images.best + self._lift) + images.copies * _binned(
            images.sample + self._lift
        )

    def count(self, images: ScoreSample) -> Remaining:
        """The matches among these images."""
        bins, copies = self._binned_sample(images), images.copies
        means = _CURVES @ bins
        variances = (_CURVES * (1 - _CURVES)) @ bins
        if copies > 1:
            # A sample may miss those just short of the best, so its error counts one of them too.
            frontier = np.sort(images.best)[len(images.best) // 10 :][:1]
            sampled = _binned(np.concatenate([images.sample, frontier]) + self._lift)
            variances += copies * (copies - 1) * _CURVES**2 @ sampled
        random = np.random.default_rng(0)
        curves = random.choice(len(means), _DRAWS, p=self._posterior)
        counts = random.normal(means[curves], np.sqrt(variances[curves])).clip(0, bins.sum())
        estimate = float(self._posterior @ means)
        low, high = np.quantile(counts, [0.05, 0.95]).round()
        return Remaining(estimate, int(min(low, estimate)), int(max(high, np.ceil(estimate))))
