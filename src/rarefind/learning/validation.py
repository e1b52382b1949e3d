"""Choosing a lesson by how well it would have started searches that it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rarefind.estimators.feedback.learned import Lesson, Recall
from rarefind.estimators.feedback.model import kernel
from rarefind.estimators.feedback.regression import NOISE
from rarefind.estimators.space import Mask, Points, Rows, Space
from rarefind.learning.fitting import MetricFit, PastSearch, remember
from rarefind.metrics import mean_average_precision
from rarefind.ranking.calibration import Doubles
from rarefind.retrieval.corpus import Gallery
from rarefind.retrieval.point_set import spread_rows

FEWEST_SEARCHES = 6
MOST_SEARCHES_TRIED = 300
FOLDS = 3
QUERIES_FOR_EACH_SEARCH = 4
DISTRACTORS = 1500


class Recipe(NamedTuple):
    """How much of each part to use: see `MetricFit.transform` and `Lesson.trust`."""

    shrinking: float
    subspace: float
    trust: float


NOTHING = Recipe(0, 0, 0)
MILD = (Recipe(0, 0, 0.1), Recipe(0.1, 0.1, 0.1))
"""These may be used unless searches for new things are seen to lose by them."""
BOLD = (Recipe(0.25, 0.5, 0.1),)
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
class Verdict:
    reason: str
    lesson: Lesson | None = None
    before: float | None = None
    after: float | None = None


def choose_lesson(searches: Sequence[PastSearch], gallery: Gallery) -> Verdict:
    """A lesson from all the searches, if one helps on those held out."""
    space = gallery.plain_space
    contrasted = [s for s in searches if 2 <= s.relevant.sum() < len(s.relevant)]
    if len(contrasted) < FEWEST_SEARCHES:
        return Verdict(
            f"Learning needs {FEWEST_SEARCHES} searches with two finds and a no mark each, so "
            f"that some can be held out. The log has {len(contrasted)}."
        )
    tried = [contrasted[place] for place in spread_rows(len(contrasted), MOST_SEARCHES_TRIED)]
    random = np.random.default_rng(0)
    if not _is_above_zero(np.array([_consistency(search, space, random) for search in tried])):
        return Verdict(
            "The log's yes and no marks look random: a search's do not predict each other."
        )

    # Held out singly, a search stands for one that is made again; with its topic, for a new one.
    again, new = (
        _Trial(tried, np.arange(len(tried)), gallery),
        _Trial(tried, _topics(tried), gallery),
    )
    before = again.precisions(NOTHING)

    def is_safe(recipe: Recipe) -> bool:
        precisions = new.precisions(recipe)
        if recipe in BOLD:
            return _is_above_zero(precisions - BOLD_GAIN * before)
        return not _is_above_zero(LEAST_KEPT * before - precisions)

    results = {recipe: again.precisions(recipe) for recipe in MILD + BOLD}
    best_first = sorted(results, key=lambda recipe: -results[recipe].mean())
    recipe = next(filter(is_safe, best_first), None)
    after = results[recipe or best_first[0]]
    figures = float(before.mean()), float(after.mean())
    if figures[1] < LEAST_GAIN * figures[0] or not _is_above_zero(after - before):
        return Verdict(
            "What was learned did not clearly help the held-out searches.", None, *figures
        )
    if recipe is None:
        return Verdict("What was learned would harm searches for new things.", None, *figures)
    lesson = fit_lesson(searches, space, recipe)
    return Verdict("What was learned helped the held-out searches.", lesson, *figures)


def fit_lesson(searches: Sequence[PastSearch], space: Space, recipe: Recipe) -> Lesson:
    fruitful = [search for search in searches if search.relevant.sum() >= 2]
    transform = MetricFit(fruitful, space).transform(recipe.shrinking, recipe.subspace)
    return Lesson(transform, remember(fruitful, space.transformed(transform)), recipe.trust)


def _is_above_zero(values: Doubles) -> bool:
    return bool(values.mean() > SIGNIFICANCE * values.std(ddof=1) / np.sqrt(len(values)))


def _consistency(search: PastSearch, space: Space, random: np.random.Generator) -> float:
    """How much better a search's marks predict one another than the same answers shuffled do."""
    marks = slice(search.examples, None)

    def separation(relevant: Mask) -> float:
        posterior = replace(search, relevant=relevant).posterior(space)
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


class _Trial:
    """Cross-validation in which the searches of one group are held out together.

    A held-out search is started again from one of its finds, and must rank its other finds among
    its no marks and a sample of the collection.
    """

    def __init__(self, searches: Sequence[PastSearch], groups: Rows, gallery: Gallery) -> None:
        self._searches, self._space = searches, gallery.plain_space
        self._distractor_rows = spread_rows(len(gallery.images), DISTRACTORS)
        self._distractors = self._space.centre(gallery.images.vectors[self._distractor_rows])
        self._folds = []
        for is_held_out in groups % FOLDS == np.arange(FOLDS)[:, None]:
            taught = [searches[place] for place in np.flatnonzero(~is_held_out).tolist()]
            fit = MetricFit(taught, self._space) if taught else None
            self._folds.append((np.flatnonzero(is_held_out).tolist(), taught, fit))

    def precisions(self, recipe: Recipe) -> Doubles:
        """Each search's average precision."""
        precisions = np.empty(len(self._searches))
        for held_out, taught, fit in self._folds:
            space = self._space
            if fit is not None:
                space = space.transformed(fit.transform(recipe.shrinking, recipe.subspace))
            recall = Recall(remember(taught if recipe.trust else [], space), space)
            distractors = space.measure(self._distractors)
            for place in held_out:
                search = self._searches[place]
                others = distractors[~np.isin(self._distractor_rows, search.rows)]
                precisions[place] = _restart(search, others, space, recall, recipe.trust)
        return precisions


def _restart(
    search: PastSearch, others: Points, space: Space, recall: Recall, trust: float
) -> float:
    pool = Points.join([space.measure(search.centred(space)), others])
    finds = np.flatnonzero(search.relevant)
    queries = finds[spread_rows(len(finds), QUERIES_FOR_EACH_SEARCH)]
    weights = trust * np.array([recall.weights(pool[query : query + 1]) for query in queries])
    used = weights.any(axis=0)
    kernels = kernel(pool.cosines(np.vstack([space.duals(pool[queries]), recall.duals[used]]))).T
    own, priors = kernels[: len(queries)], weights[:, used] @ kernels[len(queries) :]

    # Regression on one example, for all the queries at once.
    each = np.arange(len(queries))
    scores = priors + (1 - priors[each, queries, None]) / (1 + NOISE) * own
    scores *= space.emphasis(pool.lengths)
    scores[each, queries] = scores.min() - 1
    relevant = np.tile(np.pad(search.relevant, (0, len(others))), (len(queries), 1))
    relevant[each, queries] = False
    return mean_average_precision(relevant, scores)
