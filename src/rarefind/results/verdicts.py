"""Judge images that came after a ranking was fitted, whatever the size of the collection."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rarefind.catalog.filters import passing_rows
from rarefind.common.arrays import Mask
from rarefind.errors import InvalidInputError
from rarefind.results.results import Results
from rarefind.results.searcher import SearcherManager
from rarefind.retrieval.latecomers import Latecomers
from rarefind.retrieval.scores import lowest_passing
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
        self._state: object = None
        self._rows = 0

    def prepare(self, *, afresh: bool = False) -> None:
        """Fit again if people have taught or changed something, or there are many new images."""
        if self._keys == []:
            return
        store = self._store
        concepts = [each for each in store.searches.concepts() if self._is_wanted(each)]
        choices = [(each.key, each.name, each.options | {"seen": None}) for each in concepts]
        state = choices, store.marks.last_number(), store.models.tokens()
        rows = len(store.images.vectors("images"))
        if afresh or state != self._state or rows > (1 + REFIT_GROWTH) * self._rows:
            self._searchers.refresh()
            self._concepts, self._state, self._rows = concepts, state, rows
            searcher = self._searchers.current
            others = {key for each in concepts for key in each.filters.get("without_concepts", ())}
            records = [*concepts, *map(store.searches.require, others)] if rows else []
            self._fitted = {each.key: searcher.results(each, {}) for each in records}
            for results in self._fitted.values():
                _ = results.cutoff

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

    def _is_wanted(self, concept: SearchRecord) -> bool:
        return self._keys is None or concept.key in self._keys

    def _judged(
        self, concept: SearchRecord, images: Latecomers
    ) -> list[tuple[Outcome, float, float, Box | None]]:
        ranking = self._fitted[concept.key].ranking
        scored = images.scored(ranking.scores)
        by_default = images.scored(ranking.unmarked.scores)
        probabilities = ranking.calibration.probabilities(by_default.scores)
        for at, row in enumerate(images.rows.tolist()):
            probabilities[at] = ranking.marks.by_row.get(row, probabilities[at])
        probabilities *= (passes := self._passing(concept, images))
        is_match = passes & self._matching(concept.key, images)
        low, high = self._review
        outcomes = np.select(
            [is_match & (probabilities >= high), ~is_match & (probabilities <= low)],
            ["match", "no match"],
            "review",
        )
        columns = outcomes.tolist(), probabilities.tolist(), scored.scores.tolist()
        return list(zip(*columns, images.boxes(scored), strict=True))

    def _matching(self, key: str, images: Latecomers) -> Mask:
        results = self._fitted[key]
        reaches = images.scored(results.ranking.scores).scores >= lowest_passing(results.cutoff)
        answers = map(results.ranking.marks.by_row.get, images.rows.tolist(), reaches, strict=True)
        return np.fromiter(answers, bool)

    def _passing(self, concept: SearchRecord, images: Latecomers) -> Mask:
        passes, filters = np.ones(len(images.rows), bool), concept.filters
        for other in filters.pop("without_concepts", ()):
            passes &= ~self._matching(other, images)
        if filters:
            passes &= passing_rows(self._store, self._store.images.snapshot(), filters)[images.rows]
        return passes
