"""Choosing a lesson by how well it would have started searches that it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarefind.metrics import average_precision
from rarefind.ranking.calibration import Doubles
from rarefind.ranking.gallery import Gallery
from rarefind.ranking.lesson import Lesson, Recall
from rarefind.ranking.model import kernel
from rarefind.ranking.regression import NOISE
from rarefind.ranking.space import Points, Space
from rarefind.ranking.table import spread_rows
from rarefind.ranking.training import MetricFit, PastSearch, remember

FEWEST_SEARCHES = 6
MOST_SEARCHES_TRIED = 300
FOLDS = 3
QUERIES_FOR_EACH_SEARCH = 4
DISTRACTORS = 1500

METRICS = ((0.25, 0.0), (0.0, 1.0), (0.25, 0.5), (0.6, 0.5))
"""The pairs of shrinking and subspace weight to try; see `MetricFit.transform`."""
TRUSTS = (0.0, 0.1, 0.2, 0.35)
LEAST_GAIN = 1.01
LEAST_KEPT = 0.99
"""The share of their precision that searches for new things must keep."""
SIGNIFICANCE = 2.5
"""A gain must be this many standard errors."""


@dataclass(frozen=True, eq=False)
class Verdict:
    reason: str
    lesson: Lesson | None = None
    before: float | None = None
    after: float | None = None


def choose_lesson(searches: Sequence[PastSearch], gallery: Gallery) -> Verdict:
    """A lesson from all the searches, if one helps on those held out."""
    space = gallery.plain_space
    searches = [search for search in searches if search.relevant.sum() >= 2]
    contrasted = [search for search in searches if not search.relevant.all()]
    if len(contrasted) < FEWEST_SEARCHES:
        return Verdict(
            f"Learning needs {FEWEST_SEARCHES} searches with two finds and a no mark each, so "
            f"that some can be held out. The log has {len(contrasted)}."
        )
    tried = [contrasted[place] for place in spread_rows(len(contrasted), MOST_SEARCHES_TRIED)]
    if not _is_above_zero(np.array([_consistency(search, space) for search in tried])):
        return Verdict(
            "The log's yes and no marks look random: a search's do not predict each other."
        )

    folds = [_Fold(tried, number, gallery) for number in range(FOLDS)]

    def trial(metric: tuple[float, float], trusts: Sequence[float]) -> Doubles:
        return np.concatenate([fold.precisions(metric, trusts) for fold in folds], axis=-1)

    before = trial((0, 0), [0])[0, 0]
    metric = max(METRICS, key=lambda metric: trial(metric, [0])[0, 0].mean())
    seen, unseen = trial(metric, TRUSTS)
    is_safe = unseen.mean(axis=1) >= LEAST_KEPT * before.mean()
    best = np.argmax(np.where(is_safe, seen.mean(axis=1), 0))
    after = seen[best]
    figures = float(before.mean()), float(after.mean())
    if not (
        is_safe[best] and figures[1] >= LEAST_GAIN * figures[0] and _is_above_zero(after - before)
    ):
        return Verdict(
            "What was learned did not clearly help the searches held out.", None, *figures
        )

    transform = MetricFit(searches, space).transform(*metric)
    lesson = Lesson(transform, remember(searches, space.transformed(transform)), TRUSTS[best])
    return Verdict("What was learned helped the searches held out.", lesson, *figures)


def _is_above_zero(values: Doubles) -> bool:
    return bool(values.mean() > SIGNIFICANCE * values.std(ddof=1) / np.sqrt(len(values)))


def _consistency(search: PastSearch, space: Space) -> float:
    """How much more often than not a yes outscores a no, each scored by the other marks."""
    posterior = search.posterior(space)
    scores = posterior.held_out_scores(posterior.model)
    return float(np.sign(scores[search.relevant, None] - scores[~search.relevant]).mean())


class _Fold:
    """Starts each held-out search again from one of its finds, and ranks its other finds among
    its no marks and a sample of the collection."""

    def __init__(self, searches: Sequence[PastSearch], number: int, gallery: Gallery) -> None:
        self._space = gallery.plain_space
        self._held_out = searches[number::FOLDS]
        self._taught = [s for place, s in enumerate(searches) if place % FOLDS != number]
        self._fit = MetricFit(self._taught, self._space)
        self._distractor_rows = spread_rows(len(gallery.images), DISTRACTORS)
        self._distractors = self._space.centre(gallery.images.vectors[self._distractor_rows])

    def precisions(self, metric: tuple[float, float], trusts: Sequence[float]) -> Doubles:
        """Average precisions, as (2, trusts, searches): with the whole memory, and as if each
        search were for something new, without the searches that share a find with it."""
        space = self._space.transformed(self._fit.transform(*metric))
        recall = Recall(remember(self._taught, space), space) if any(trusts) else None
        distractors = space.measure(self._distractors)
        return np.stack(
            [
                self._restart(search, space, distractors, recall, trusts)
                for search in self._held_out
            ],
            axis=-1,
        )

    def _restart(
        self,
        search: PastSearch,
        space: Space,
        distractors: Points,
        recall: Recall | None,
        trusts: Sequence[float],
    ) -> Doubles:
        marked = space.measure(search.centred(space))
        finds = np.flatnonzero(search.relevant)
        queries = finds[spread_rows(len(finds), QUERIES_FOR_EACH_SEARCH)]
        is_unmarked = ~np.isin(self._distractor_rows, search.rows)

        def on_pool(duals: np.ndarray) -> np.ndarray:
            cosines = [marked.cosines(duals), distractors.cosines(duals)[is_unmarked]]
            return kernel(np.concatenate(cosines)).T

        own = on_pool(space.duals(marked[queries]))
        recalled = np.zeros((2, *own.shape), np.float32)
        if recall is not None:
            is_related = np.array([bool(search.found & other.found) for other in self._taught])
            weights = np.array(
                [
                    [recall.weights(marked[query : query + 1], None, ignored) for query in queries]
                    for ignored in (np.zeros_like(is_related), is_related)
                ]
            )
            used = weights.any(axis=(0, 1))
            recalled = weights[..., used] @ on_pool(recall.duals[used])

        # Regression on one example, for all trusts and queries at once.
        priors = np.array(trusts)[:, None, None] * recalled[:, None]
        each = np.arange(len(queries))
        scores = priors + (1 - priors[..., each, queries, None]) / (1 + NOISE) * own
        scores *= space.emphasis(np.concatenate([marked.lengths, distractors.lengths[is_unmarked]]))
        scores[..., each, queries] = scores.min() - 1
        relevant = np.tile(np.pad(search.relevant, (0, is_unmarked.sum())), (len(queries), 1))
        relevant[each, queries] = False
        precisions = average_precision(np.broadcast_to(relevant, scores.shape), scores)
        means: Doubles = np.mean(precisions, axis=-1)
        return means
