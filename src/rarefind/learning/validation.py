"""Choosing a model by how well it would have started searches that it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rarefind.common.arrays import Doubles, Mask, Rows, spread_rows
from rarefind.estimators.feedback.learned import LearnedModel, Priors
from rarefind.estimators.feedback.regression import TrainingSet, fit_among
from rarefind.estimators.feedback.views import Points, Spaces
from rarefind.learning.fitting import LogFit, PastSearch, Strengths
from rarefind.metrics import average_precision
from rarefind.retrieval.corpus import Corpus

FEWEST_SEARCHES = 6
MOST_SEARCHES_TRIED = 200
FOLDS = 3
QUERIES_FOR_EACH_SEARCH = 4
MOST_QUERIES = 400
DISTRACTORS = 1500

MILD = (Strengths(0, 0, 0.1), Strengths(0.1, 0.1, 0.1))
"""These may be used unless searches for new things are seen to lose by them."""
BOLD = (Strengths(0.25, 0.5, 0.1),)
"""These only if searches for new things are seen to gain."""
BOLD_GAIN = 1.02
"""Topics share images, which flatters a held-out topic by about this much."""
LEAST_GAIN = 1.01
LEAST_KEPT = 0.99
SIGNIFICANCE = 2.5
"""A gain must be this many standard errors."""
SAME_TOPIC = 0.5
"""Two searches are for one thing if they share this much of the smaller one's finds."""


@dataclass(frozen=True, eq=False)
class Validation:
    reason: str
    model: LearnedModel | None = None
    before: float | None = None
    after: float | None = None


def choose_model(searches: Sequence[PastSearch], corpus: Corpus) -> Validation:
    """A model from all the searches, if one helps on those held out."""
    spaces = corpus.plain_spaces
    contrasted = [s for s in searches if 2 <= s.relevant.sum() < len(s.relevant)]
    if len(contrasted) < FEWEST_SEARCHES:
        return Validation(
            f"Learning needs {FEWEST_SEARCHES} searches with two finds and a no mark each, so "
            f"that some can be held out. The log has {len(contrasted)}."
        )
    tried = [contrasted[place] for place in spread_rows(len(contrasted), MOST_SEARCHES_TRIED)]
    random = np.random.default_rng(0)
    if not _is_above_zero(np.array([_consistency(search, spaces, random) for search in tried])):
        return Validation(
            "The log's yes and no marks look random: a search's do not predict each other."
        )

    # Held out singly, a search stands for one that is made again; with its topic, for a new one.
    again, new = (
        _CrossValidation(tried, np.arange(len(tried)), corpus),
        _CrossValidation(tried, _topics(tried), corpus),
    )
    before = again.precisions(None)

    def is_safe(strengths: Strengths) -> bool:
        precisions = new.precisions(strengths)
        if strengths in BOLD:
            return _is_above_zero(precisions - BOLD_GAIN * before)
        return not _is_above_zero(LEAST_KEPT * before - precisions)

    results = {strengths: again.precisions(strengths) for strengths in MILD + BOLD}
    best_first = sorted(results, key=lambda strengths: -results[strengths].mean())
    strengths = next(filter(is_safe, best_first), None)
    after = results[strengths or best_first[0]]
    figures = float(before.mean()), float(after.mean())
    if figures[1] < LEAST_GAIN * figures[0] or not _is_above_zero(after - before):
        return Validation(
            "What was learned did not clearly help the held-out searches.", None, *figures
        )
    if strengths is None:
        return Validation("What was learned would harm searches for new things.", None, *figures)
    model = fit_log(searches, spaces, strengths)
    return Validation("What was learned helped the held-out searches.", model, *figures)


def fit_log(searches: Sequence[PastSearch], spaces: Spaces, strengths: Strengths) -> LearnedModel:
    return LogFit([each for each in searches if each.relevant.sum() >= 2], spaces).model(strengths)


def _is_above_zero(values: Doubles) -> bool:
    return bool(values.mean() > SIGNIFICANCE * values.std(ddof=1) / np.sqrt(len(values)))


def _consistency(search: PastSearch, spaces: Spaces, random: np.random.Generator) -> float:
    """How much better a search's marks predict one another than the same answers shuffled do."""
    marks = slice(search.examples, None)

    def separation(relevant: Mask) -> float:
        posterior = replace(search, relevant=relevant).posterior(spaces)
        scores, yes = posterior.held_out_scores(posterior.model)[marks], relevant[marks]
        wins = np.sign(scores[yes, None] - scores[~yes])
        return float(wins.sum() / max(wins.size, 1))

    shuffled = search.relevant.copy()
    random.shuffle(shuffled[marks])
    return separation(search.relevant) - separation(shuffled)


def _topics(searches: Sequence[PastSearch]) -> Rows:
    from scipy.sparse.csgraph import connected_components

    finds = [search.found for search in searches]
    links = [[len(a & b) > SAME_TOPIC * min(len(a), len(b)) for b in finds] for a in finds]
    topics: Rows = connected_components(np.array(links), directed=False)[1]
    return topics


class _CrossValidation:
    """Cross-validation in which the searches of one group are held out together.

    A held-out search is started again from one of its finds, and must rank its other finds among
    its no marks and a sample of the collection.
    """

    def __init__(self, searches: Sequence[PastSearch], groups: Rows, corpus: Corpus) -> None:
        self._searches, self._spaces = searches, corpus.plain_spaces
        self._distractor_rows = corpus.images.members.sample(DISTRACTORS)
        self._distractors = corpus.images.stored[self._distractor_rows].read()
        self._folds = []
        for is_held_out in groups % FOLDS == np.arange(FOLDS)[:, None]:
            taught = [searches[place] for place in np.flatnonzero(~is_held_out).tolist()]
            fit = LogFit(taught, self._spaces) if taught else None
            self._folds.append((np.flatnonzero(is_held_out).tolist(), fit))

    def precisions(self, strengths: Strengths | None) -> Doubles:
        """Each search's average precision; with None, that without learning."""
        precisions = np.empty(len(self._searches))
        queries = min(QUERIES_FOR_EACH_SEARCH, MOST_QUERIES // len(precisions))
        for held_out, fit in self._folds:
            priors = Priors(self._spaces, fit.model(strengths) if fit and strengths else None)
            distractors = priors.spaces.points(self._distractors)
            for place in held_out:
                search = self._searches[place]
                others = distractors[~np.isin(self._distractor_rows, search.rows)]
                precisions[place] = _restart(search, others, priors, queries)
        return precisions


def _restart(search: PastSearch, others: Points, priors: Priors, queries: int) -> float:
    """The mean precision of the ranker that users get, given one of the search's finds."""
    pool = Points.join([priors.spaces.points(search.views), others])
    relevant, finds = np.pad(search.relevant, (0, len(others))), np.flatnonzero(search.relevant)
    precisions = []
    for find in finds[spread_rows(len(finds), queries)]:
        example = TrainingSet(pool[find : find + 1], np.ones(1, bool), examples=1)
        scores = fit_among(priors.of(None, example), example, pool, len(pool)).scores(pool)
        precisions.append(average_precision(np.delete(relevant, find), np.delete(scores, find)))
    return float(np.mean(precisions))
