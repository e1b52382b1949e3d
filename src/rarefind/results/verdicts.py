"""Judge images that came after a ranking was fitted, whatever the size of the collection."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rarefind.catalog.filters import passing_rows
from rarefind.common.arrays import Doubles, Mask
from rarefind.errors import InvalidInputError
from rarefind.ranking.classes import ClassRanking
from rarefind.results.results import Results
from rarefind.results.searcher import SearcherManager
from rarefind.retrieval.latecomers import Latecomers
from rarefind.retrieval.scores import Scored, lowest_passing
from rarefind.store import Box, SearchRecord

Outcome = Literal["match", "no match", "review"]

REVIEW = (0.1, 0.7)
REFIT_GROWTH = 0.05
"""Fitting costs more in a larger collection, so it is done each time that grows by this share."""


@dataclass(frozen=True)
class Verdict:
    """What one concept makes of one new picture, page or frame."""

    concept: str
    verdict: Outcome
    probability: float
    score: float
    id: str
    path: str
    box: Box | None
    """The region that gave the score, or what changed in a camera's frame."""
    page: int | None
    time: float | None


class Judge:
    """Keeps concepts fitted: some, or with None all that there are at each moment.

    An image is a match if it reaches the cutoff and the upper probability of `review`, and no
    match if it reaches neither the cutoff nor the lower one.
    """

    def __init__(
        self, searchers: SearcherManager, names: Sequence[str] | None, review: tuple[float, float]
    ) -> None:
        if not 0 <= review[0] <= review[1] <= 1:
            raise InvalidInputError(
                f"Review takes a lower and an upper probability, such as {REVIEW}, not {review}."
            )
        self._searchers, self._store, self._review = searchers, searchers.store, review
        self._keys = None if names is None else [self._store.searches.require(n).key for n in names]
        self._concepts: list[SearchRecord] = []
        self._fitted: dict[str, Results] = {}
        self._sortings: dict[str, ClassRanking] = {}
        """For each concept whose matches a sorting decides."""
        self._state: object = None
        self._rows = 0

    def prepare(self, *, afresh: bool = False) -> None:
        """Fit again if people have taught or changed something, or there are many new images."""
        if self._keys == []:
            return
        store, keys = self._store, self._keys
        concepts = [each for each in store.searches.concepts() if keys is None or each.key in keys]
        choices = [(each.key, each.name, each.options | {"seen": None}) for each in concepts]
        state = choices, store.marks.last_number(), store.models.tokens(), store.sortings.all()
        rows = len(store.images.vectors("images"))
        if afresh or state != self._state or rows > (1 + REFIT_GROWTH) * self._rows:
            self._searchers.refresh()
            self._concepts, self._state, self._rows = concepts, state, rows
            others = {key for each in concepts for key in each.filters.get("without_concepts", ())}
            self._fit([*concepts, *map(store.searches.require, others)] if rows else [])

    def _fit(self, concepts: Sequence[SearchRecord]) -> None:
        searcher = self._searchers.current
        self._fitted = {each.key: searcher.results(each, {}) for each in concepts}
        self._sortings = {}
        for key, results in self._fitted.items():
            _ = results.cutoff
            if results.sorted_here and (sorting := self._store.sortings.of_concept(key)):
                self._sortings[key] = searcher.sorted(sorting, {}).ranking

    def verdicts(self, files: Sequence[tuple[int, str]]) -> Iterator[Verdict]:
        """For each image, given by its row and a path, that of each concept."""
        if not (self._concepts and files):
            return
        store, rows = self._store, np.unique([row for row, _ in files])
        images = Latecomers(store, self._fitted[self._concepts[0].key].ranking.corpus, rows)
        ids, places = store.images.ids(rows), store.images.places(rows)
        judged = [self._judged(concept, images) for concept in self._concepts]
        for row, path in files:
            at = int(np.searchsorted(rows, row))
            for concept, each in zip(self._concepts, judged, strict=True):
                outcome, probability, score, box = each[at]
                name = concept.name or ""
                yield Verdict(name, outcome, probability, score, ids[at], path, box, *places[at])

    def _judged(
        self, concept: SearchRecord, images: Latecomers
    ) -> list[tuple[Outcome, float, float, Box | None]]:
        scored, is_match, probabilities = self._unfiltered(concept.key, images)
        passes, filters = np.ones(len(images.rows), bool), concept.filters
        for other in filters.pop("without_concepts", ()):
            passes &= ~self._unfiltered(other, images)[1]
        if filters:
            passes &= passing_rows(self._store, self._store.images.snapshot(), filters)[images.rows]
        is_match, probabilities = is_match & passes, probabilities * passes
        low, high = self._review
        outcomes = np.select(
            [is_match & (probabilities >= high), ~is_match & (probabilities <= low)],
            ["match", "no match"],
            "review",
        )
        columns = outcomes.tolist(), probabilities.tolist(), scored.scores.tolist()
        return list(zip(*columns, images.boxes(scored), strict=True))

    def _unfiltered(self, key: str, images: Latecomers) -> tuple[Scored, Mask, Doubles]:
        """Their scores, which of them are among the concept's matches, and the chance of each."""
        results = self._fitted[key]
        ranking, scored = results.ranking, images.scored(results.ranking.scores)
        is_match = scored.scores >= lowest_passing(results.cutoff)
        is_default = ranking.scores is ranking.unmarked.scores
        by_default = scored if is_default else images.scored(ranking.unmarked.scores)
        probabilities = ranking.calibration.probabilities(by_default.scores)
        if sorting := self._sortings.get(key):
            members, _, sureness = sorting.guess(images.rows, images.points)
            is_match = members[:, [each.key for each in sorting.classes].index(key)]
            probabilities = np.where(is_match, sureness, np.minimum(1 - sureness, probabilities))
        for at, row in enumerate(images.rows.tolist()):
            if row in ranking.marks.by_row:
                is_match[at] = probabilities[at] = ranking.marks.by_row[row]
        return scored, is_match, probabilities
