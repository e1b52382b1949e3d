"""Derive the priors of the probabilities and of the count, from the tuning concepts alone.

    python -m benchmarks.feedback.priors [DATA] --work FOLDER

Searches of every kind in `endings` are marked to their end, and their states kept in FOLDER.
`CURVE_PRIOR` minimises the log loss of the unmarked images that score at all high, with each state
counting about alike. `COUNT_PRIOR` then maximises the likelihood of the true
counts.
"""

import pickle
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from pprint import pprint
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.feedback.endings import ABSENT_IN_FIELD, KINDS, Case, Cases
from benchmarks.papers.data import argument_parser
from rarefind.ranking import calibration, counts
from rarefind.ranking.calibration import CURVES, SCORES, Calibration, Prior, binned, expected
from rarefind.ranking.evidence import Evidence
from rarefind.ranking.score_sample import ScoreSample

SHARES = dict.fromkeys(KINDS, 0.4) | {
    "corel5k": 1,
    "grocery": 1,
    "missouri": 0.7,
    "scarce": 0.7,
    "magnetic-tile": 1,
}
"""What each kind of search weighs."""
MOST_MARKS = 300
LOWEST_SCORE = 0.15
RIDGE = 0.002
WIDENING = {"base": 0.1, "sameness": 0.7}
"""Added to the log scale: users' collections are unlike these, and only three concepts of one set
speak for production lines."""
ABSENT_SHARE = 0.25
"""Of searches from a text, those for something that is not there."""


class State(NamedTuple):
    kind: str
    case: int
    answers: int
    evidence: Evidence
    scores: np.ndarray
    """Of the unmarked images."""
    is_match: np.ndarray


def states_of(case: Case, number: int) -> list[State]:
    states = []
    for answers in case.rounds(MOST_MARKS if case.wanted else 100):
        results = case.search._results()
        rows = np.flatnonzero(results.ranking.unmarked.allowed)
        is_match = np.isin(results.store.images.ids(rows), list(case.wanted))
        evidence, scores = (
            results.ranking.calibration.evidence,
            results.ranking.scores.of(rows).scores,
        )
        states.append(State(case.kind, number, answers, evidence, scores, is_match))
    return states


def kept_states(cases: Cases, kind: str, work: Path) -> list[State]:
    if not (path := work / f"states-{kind}.pickle").exists():
        states = [s for number, case in enumerate(cases.of(kind)) for s in states_of(case, number)]
        path.write_bytes(pickle.dumps([tuple(state) for state in states]))
    kept = (State(*values) for values in pickle.loads(path.read_bytes()))
    return [s._replace(evidence=replace(s.evidence)) for s in kept]  # Its signs may have changed.


def weights_of(states: list[State]) -> np.ndarray:
    _, kinds, sizes = np.unique([s.kind for s in states], return_inverse=True, return_counts=True)
    weights = np.array([SHARES[state.kind] for state in states]) / sizes[kinds]
    return weights / weights.sum()


def columns(signs: list[dict[str, float]]) -> dict[str, np.ndarray]:
    return {name: np.array([each[name] for each in signs]) for name in signs[0]}


def fitted(start: Prior, loss: Callable[[Prior], float]) -> Prior:
    """The same signs, with the weights that minimise the loss."""
    names = [(quantity, sign) for quantity, weights in start.items() for sign in weights]
    is_shrunk = np.array([sign != "base" for _, sign in names])

    def prior(values: np.ndarray) -> Prior:
        flat = dict(zip(names, values.tolist(), strict=True))
        return {
            quantity: {s: flat[quantity, s] for s in signs} for quantity, signs in start.items()
        }

    first = [start[quantity][sign] for quantity, sign in names]
    best = minimize(
        lambda x: loss(prior(x)) + RIDGE * x**2 @ is_shrunk, first, method="L-BFGS-B", tol=1e-6
    )
    return prior(best.x.round(2))


def curve_loss(states: list[State]) -> Callable[[Prior], float]:
    likelihoods = np.array([calibration.curve_likelihoods(s.evidence) for s in states])
    signs, is_high = columns([s.evidence.signs for s in states]), SCORES > LOWEST_SCORE
    yes, no = (
        np.array([binned(s.scores[s.is_match == answer] - s.evidence.floor) for s in states])[
            :, is_high
        ]
        for answer in (True, False)
    )
    weights = weights_of(states) / ((yes + no).sum(axis=1) / 8 + 3)

    def loss(prior: Prior) -> float:
        curves = calibration.curve_posterior(likelihoods, signs, prior) @ CURVES[:, is_high]
        curves = curves.clip(0.002, 0.998)
        return -weights @ (yes * np.log(curves) + no * np.log1p(-curves)).sum(axis=1)

    return loss


def count_loss(states: list[State]) -> Callable[[Prior], float]:
    samples = (ScoreSample(state.scores, state.scores[:0], 1) for state in states)
    calibrations = (Calibration(state.evidence) for state in states)
    signs = columns([each.signs for each in map(counts.Counts, calibrations, samples, strict=True)])
    left = np.array([state.is_match.sum() for state in states])
    is_absent = np.array([state.kind == "absent" for state in states])
    has_none = signs["no find"] > 0
    weights = weights_of(states) * ~is_absent
    # Searches count alike here, and the absent ones for their share of all that begin with a text.
    begins = has_none & np.array([state.answers == 0 for state in states])
    odds = (
        ABSENT_SHARE / (1 - ABSENT_SHARE) * (begins & ~is_absent).sum() / (begins & is_absent).sum()
    )
    cases = np.where(is_absent, odds, 1) * has_none / begins.sum()

    def loss(prior: Prior) -> float:
        middle = signs["log head"] + expected(prior["log excess"], signs)
        scale = np.exp(expected(prior["log scale"], signs))
        upper, lower = (expit((np.log(x) - middle) / scale) for x in (left + 1, left + 1e-30))
        absence = expit(expected(prior["log odds of absence"], signs))
        chances = upper - lower * (left > has_none) + 1e-12
        return -weights @ np.log(chances) - cases @ np.log(
            np.where(is_absent, absence, 1 - absence)
        )

    return loss


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="where collections are kept")
    arguments = parser.parse_args()
    cases = Cases(arguments.data, arguments.work, "tuning")
    # A filter does not change a search's own count, and absence in the field is only checked.
    kinds = (kind for kind in KINDS if kind not in ("filtered", *ABSENT_IN_FIELD))
    states = [
        s for kind in kinds for s in kept_states(cases, kind, arguments.work) if len(s.scores)
    ]
    curve_prior = fitted(calibration.CURVE_PRIOR, curve_loss(states))
    calibration.CURVE_PRIOR.update(curve_prior)
    count_prior = fitted(counts.COUNT_PRIOR, count_loss(states))
    scale = {k: round(v + WIDENING.get(k, 0), 2) for k, v in count_prior["log scale"].items()}
    count_prior = {**count_prior, "log scale": scale}
    pprint({"CURVE_PRIOR": curve_prior, "COUNT_PRIOR": count_prior}, sort_dicts=False, width=100)


if __name__ == "__main__":
    main()
