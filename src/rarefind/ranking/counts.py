"""How many matches are still unmarked, and where among the scores they lie.

The curves of `calibration` know the matches that look like those found. Others lie in a long tail
that marks at the top cannot see. So the count is log-logistic around the curves' sum, moved and
widened by the signs that told in searches whose answers are known. Many *scenarios* are drawn from
that, each a count and its place among the scores, and an audit's answers weigh them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from rarefind.common.arrays import Doubles, Floats, Rows, logistic, softmax
from rarefind.ranking.audit import NO_AUDIT, AuditAnswers
from rarefind.ranking.calibration import CURVES, EDGES, Calibration, Prior, binned, expected
from rarefind.ranking.evidence import Evidence
from rarefind.ranking.score_sample import ScoreSample

COUNT_PRIOR: Prior = {
    "log excess": {
        "base": 1.49,
        "experience": -0.8,
        "decline": -0.25,
        "clarity": -1.28,
        "novelty": -0.38,
        "exhaustion": -0.32,
        "variety": 0.1,
        "sameness": 1.78,
        "surprise": 0.1,
        "commonness": -0.68,
        "labels": -0.58,
        "no find": 0.85,
        "scarcity": -1.0,
    },
    "log scale": {
        "base": -1.78,
        "scarcity": 1.51,
        "doubt": 1.09,
        "experience": -0.15,
        "labels": -0.57,
        "variety": 0.35,
        "sameness": 1.25,
    },
    "log odds of absence": {"base": -1.03, "log rejections": 0.85},
}
"""`python -m benchmarks.feedback.priors` derives it."""
FEWEST_MARKS = 10
"""With fewer, there is no evidence for a number."""
WEAK_SCORE = 0.3
FRONTIER = 10
"""The marks have caught up with the unmarked image of this rank."""
DONE_RECALL = 0.9
DONE_CHANCE = 0.9
RECALL_CHANCE = 0.75
"""How likely a cutoff that was chosen for a recall is to reach it."""
SCENARIOS = 1000
FEWEST_SCENARIOS = 100
"""An audit that would leave fewer standing is believed less, since no curve is exactly right."""
CLEAR = 0.33
"""From this clarity on, a concept's scores can be taken at their word."""
MISFIT = 0.45
"""The scale of the error in a vague concept's log count that no audit takes away."""

State = Literal["too early", "no find yet", "searching", "all found", "nothing found"]


@dataclass(frozen=True)
class Interval:
    """A median, with a 90% interval."""

    estimate: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Doubles | Rows) -> Interval:
        return cls(*np.quantile(values, [0.5, 0.05, 0.95], method="inverted_cdf").tolist())


@dataclass(frozen=True)
class Remaining:
    """How many matches are still unmarked, with a 90% interval."""

    estimate: float
    low: int
    high: int
    done: bool
    """Whether it is nine to one that 90% of the matches are found, or that there are none."""
    state: State
    """The estimate is worth showing only from "searching" on."""
    advice: str
    """The same in plain words, with what to do next."""


@dataclass(frozen=True)
class Accuracy:
    """Of a search's matches, which are its yes marks and the images that reach its cutoff."""

    precision: Interval
    recall: Interval
    total: Interval
    """How many images show the concept, found or not."""
    matches: int
    audited: int
    """How many answers of finished audits it stands on. Without any it is the model's word."""


def count_signs(calibration: Calibration, bins: Doubles, frontier: float) -> dict[str, float]:
    """With the marks' own signs. `bins` counts the unmarked images."""
    evidence, posterior = calibration.evidence, calibration.posterior
    logs = np.log1p(CURVES @ bins / evidence.copies)
    head = float(posterior @ logs)
    weak = evidence.weights @ (evidence.relevant & (evidence.scores < WEAK_SCORE))
    is_passed = ~evidence.relevant & ~evidence.is_label & (evidence.scores > frontier)
    passed = evidence.weights @ is_passed
    return evidence.signs | {
        "log head": head + np.log(evidence.copies),
        "decline": float(np.log1p(np.exp(head) / (evidence.finds + 2))),
        "doubt": float(np.sqrt(posterior @ (logs - head) ** 2)),
        "scarcity": np.exp(-head / 3),
        "surprise": np.log1p((weak + 0.5) / np.exp(head)),
        "exhaustion": passed / (passed + 20 + evidence.finds / 4),
        "log rejections": np.log1p(evidence.rejections),
    }


class Counts:
    """`unmarked` are the scores of all unmarked images. Its methods take those of any part."""

    def __init__(
        self, calibration: Calibration, unmarked: ScoreSample, audit: AuditAnswers = NO_AUDIT
    ) -> None:
        self._calibration, self._unmarked, self._audit = calibration, unmarked, audit
        self._evidence: Evidence = calibration.evidence
        self.bins = self._binned(unmarked)
        best = np.sort(unmarked.best)[-FRONTIER:][:1].sum() - self._evidence.floor
        self.signs = count_signs(calibration, self.bins, float(best))
        self._totals, self._curves, self._reaches = self._audited(*self._drawn())

    def remaining(self, images: ScoreSample, found: int) -> Remaining:
        """`found` is the number of yes marks among the same part of the collection."""
        counts, size = self._counts(images), round(self._binned(images).sum())
        evidence, left = self._evidence, Interval.of(counts)
        is_early = size > 0 and len(evidence.relevant) < FEWEST_MARKS
        done = (
            not is_early and np.mean(counts <= found * (1 / DONE_RECALL - 1) + 1e-9) >= DONE_CHANCE
        )
        state: State = "all found" if found else "nothing found"
        if is_early:
            state, left = "too early", Interval(left.estimate, 0, size)
        elif not done:
            state = "searching" if evidence.has_find else "no find yet"
        advice = _advice(state, evidence, left, found)
        return Remaining(
            float(left.estimate), int(left.low), int(left.high), bool(done), state, advice
        )

    def accuracy(self, images: ScoreSample, accepted: Floats, found: int) -> Accuracy:
        """`accepted` are the scores of the unmarked matches among the `images`."""
        above, random = binned(accepted - self._evidence.floor), np.random.default_rng(1)
        right = found + self._scattered(above, random).sum(axis=1)
        missed = self._scattered((self._binned(images) - above).clip(0), random).sum(axis=1)
        total, matches = right + missed, found + len(accepted)
        return Accuracy(
            precision=Interval.of(right / matches if matches else np.ones(1)),
            recall=Interval.of(np.where(total > 0, right / total.clip(1), 1)),
            total=Interval.of(total),
            matches=matches,
            audited=int(self._evidence.is_audit.sum()),
        )

    def cutoff_for(self, images: ScoreSample, found: int, recall: float) -> float:
        """The highest score whose matches probably have this recall."""
        counts = self._scattered(self._binned(images), np.random.default_rng(1))
        below = counts.cumsum(axis=1)
        is_enough = below[:, :-1] <= (1 - recall) * (found + below[:, -1:]) + 1e-9
        bins_left_out = np.count_nonzero(is_enough.mean(axis=0) >= RECALL_CHANCE)
        lowest = np.r_[images.best, images.sample].min(initial=0) - 1
        return float(EDGES[bins_left_out - 1] + self._evidence.floor if bins_left_out else lowest)

    def _binned(self, images: ScoreSample) -> Doubles:
        best, sample = (
            binned(each - self._evidence.floor) for each in (images.best, images.sample)
        )
        return best + images.copies * sample

    def _counts(self, images: ScoreSample) -> Rows:
        if images is self._unmarked:
            return self._totals
        return np.asarray(
            self._scattered(self._binned(images), np.random.default_rng(1)).sum(axis=1)
        )

    def _scattered(self, bins: Doubles, random: np.random.Generator) -> Rows:
        """(n_scenarios, n_bins): the matches among some images. Copies are matches together."""
        copies, held = round(self._evidence.copies), np.flatnonzero(bins)
        groups, singles = np.divmod(bins[held].round().astype(np.int64), copies)
        counts, chances = np.zeros(self._chances.shape, np.int64), self._chances[:, held]
        counts[:, held] = copies * random.binomial(groups, chances)
        counts[:, held] += singles * (random.random(chances.shape) < chances)
        return counts

    def _drawn(self) -> tuple[Rows, Rows, Doubles]:
        """Each scenario's count, its curve, and the rank to which its tail stays level."""
        random, signs, size = np.random.default_rng(0), self.signs, self.bins.sum()
        shares = (np.arange(SCENARIOS) + 0.5) / SCENARIOS
        is_there = np.ones(SCENARIOS, bool)
        if not self._evidence.has_find:
            absence = logistic(expected(COUNT_PRIOR["log odds of absence"], signs))
            is_there, shares = (
                shares > absence,
                np.abs(shares - absence) / max(absence, 1 - absence),
            )
            shares[is_there] = (np.arange(is_there.sum()) + 0.5) / is_there.sum()
        middle = signs["log head"] + expected(COUNT_PRIOR["log excess"], signs)
        scale = np.exp(expected(COUNT_PRIOR["log scale"], signs))
        totals = np.exp(middle + scale * np.log(shares / (1 - shares)))
        totals = np.maximum(totals, not self._evidence.has_find) * is_there
        totals = totals.clip(0, round(size)).astype(np.int64)

        # A scenario takes a curve that its count can fill, and the tail holds the rest.
        heads = CURVES @ self.bins
        order = np.argsort(heads)
        odds = np.cumsum(self._calibration.posterior[order] * (heads[order] + 1))
        # The vaguer a concept, the more its scores miss, and the farther down that may lie.
        seen = totals * (1 - 0.9 * self._vagueness * random.random(SCENARIOS))
        room = odds[(np.searchsorted(heads[order], seen + 0.5) - 1).clip(0)]
        curves = order[np.searchsorted(odds, room * random.random(SCENARIOS))]
        reaches = random.random(SCENARIOS) ** (2 - 1.4 * self._vagueness)
        return totals, curves, 10 * (1 + size / 10) ** reaches

    @property
    def _vagueness(self) -> float:
        return min(max(1 - self.signs["clarity"] / CLEAR, 0) + 1.4 * self.signs["sameness"], 1)

    def _audited(self, *scenarios: np.ndarray) -> tuple[np.ndarray, ...]:
        """Draw again among the scenarios, by how well each foretells the audits' answers."""
        if not (len(self._audit.ranks) and self.bins.any()):
            return scenarios
        ranks, relevant, weights = self._audit
        from_top = np.searchsorted(
            self.bins[::-1].cumsum(), ranks.clip(0, self.bins.sum() - 0.5), "right"
        )
        chances = self._match_chances(*scenarios)[:, -1 - from_top].clip(1e-6, 0.99)
        likelihoods = np.log(np.where(relevant, chances, 1 - chances)) @ weights
        while FEWEST_SCENARIOS * ((odds := softmax(likelihoods)) @ odds) > 1:
            likelihoods *= 0.8
        shares = (np.arange(SCENARIOS) + 0.5) / SCENARIOS
        kept = np.searchsorted(odds.cumsum(), shares)
        totals, *shapes = (each[kept] for each in scenarios)
        errors = np.random.default_rng(2).logistic(size=SCENARIOS)
        factors = np.exp(MISFIT * self._vagueness * errors)
        totals = ((totals + 0.5) * factors).clip(0, round(self.bins.sum())).astype(np.int64)
        return totals, *shapes

    @cached_property
    def _chances(self) -> Doubles:
        return self._match_chances(self._totals, self._curves, self._reaches)

    def _match_chances(self, totals: Rows, curves: Rows, reaches: Doubles) -> Doubles:
        """(n_scenarios, n_bins): the chance that an image with that score is a match.

        In the tail it falls as 1 / (reach + the number of other images that score higher).
        """
        head = CURVES[curves]
        head = head * np.minimum((totals + 0.5) / (head @ self.bins + 1e-9), 1)[:, None]
        others = (1 - head) * self.bins
        higher = others[:, ::-1].cumsum(axis=1)[:, ::-1] - others / 2
        tail = (1 - head) / (reaches[:, None] + higher)
        tail *= ((totals - head @ self.bins).clip(0) / (tail @ self.bins + 1e-9))[:, None]
        chances: Doubles = (head + tail).clip(0, 1)
        return chances


def _advice(state: State, evidence: Evidence, left: Interval, found: int) -> str:
    match state:
        case "too early":
            needed = FEWEST_MARKS - len(evidence.relevant)
            return f"It is too early to count. Mark {needed} more of the best results, yes or no."
        case "no find yet":
            return "Nothing found so far. Mark more results, or try other words or an example."
        case "nothing found":
            return (
                "Nothing found, and there is probably none. Other words or an example may differ."
            )
        case "all found":
            check = "" if evidence.is_audit.any() or not left.high else " An audit can check that."
            return f"Probably all found: nine in ten or more.{check}"
        case "searching" if left.estimate > found * (1 / DONE_RECALL - 1):
            return "There are more to find. Go on marking the best results."
        case "searching":
            return "Most may be found, but that is not yet sure. Mark on, or do an audit."
