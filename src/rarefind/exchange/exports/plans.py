"""Settle which images an export holds, so that its file has just what its user was told."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Unpack

import numpy as np

from rarefind.catalog.filters import Filters, checked_filters, rechecked_filters
from rarefind.catalog.lookup import as_list, require_ids
from rarefind.errors import InvalidInputError
from rarefind.exchange.exports.camtrap import SurveyMedia, camtrap_export
from rarefind.exchange.exports.concepts import require_concepts
from rarefind.exchange.exports.detections import DetectionsReport, detections_export
from rarefind.exchange.exports.everything import AllButReport, all_but_export
from rarefind.exchange.exports.target import Export
from rarefind.exchange.formats.survey_export import Survey
from rarefind.results.detections import Grouping, find_detections
from rarefind.results.exclusion import exclude
from rarefind.results.searcher import Searcher
from rarefind.results.selection import Choice, Selection, select, select_all
from rarefind.retrieval.shards import MapShards
from rarefind.store import SearchRecord


class Planner:
    """Plans exports from one version of a collection."""

    def __init__(self, searcher: Searcher, map_shards: MapShards) -> None:
        self._searcher, self._store, self._map_shards = searcher, searcher.store, map_shards

    def concepts(
        self, names: Iterable[str] | None, filters: Filters | None, **choice: Unpack[Choice]
    ) -> list[Selection]:
        """Some concepts or all. `filters` narrow each one's own."""
        searches = self._store.searches.concepts() if names is None else self._searches(names)
        more = checked_filters(self._store, filters or {})
        results = [self._searcher.results(each, each.filters | more) for each in searches]
        return select_all(results, self._map_shards, **choice)

    def search(
        self,
        key: str,
        filters: Filters | None,
        unmarked: Sequence[str] | None,
        **choice: Unpack[Choice],
    ) -> list[Selection]:
        """One search as a page shows it: `filters` take the place of its own, and the ids
        `unmarked`, which a person has looked over, that of the model's matches.
        """
        search = self._store.searches.require(key)
        own = search.filters
        checked = own if filters is None else rechecked_filters(self._store, filters, own)
        results = self._searcher.results(search, checked)
        rows = np.unique(require_ids(self._store, unmarked or ())).astype(np.int64)
        given = results.matches_given(results.ranking.scores.of(rows))
        return [select(results, None if unmarked is None else given, **choice)]

    def detections(
        self,
        selections: list[Selection],
        format: str,
        survey: Survey | None,
        **grouping: Unpack[Grouping],
    ) -> Export[DetectionsReport]:
        if (format == "camtrap-dp") != (survey is not None):
            raise InvalidInputError(
                "The format camtrap-dp needs the survey's details, and no other takes them. "
                "Give --survey survey.toml: if there is no such file, a form is written there."
            )
        require_concepts(selections)
        found = find_detections(self._store, selections, **grouping)
        if survey is None:
            return detections_export(found, format)
        return camtrap_export(found, self.media(selections, grouping.get("station")), survey)

    def media(self, selections: list[Selection], station: str | int | None) -> SurveyMedia:
        """All that pass the filters, whatever they show."""
        require_concepts(selections)
        allowed = np.logical_or.reduce([each.results.allowed for each in selections])
        return SurveyMedia(self._searcher, np.flatnonzero(allowed), station)

    def all_but(
        self, names: Iterable[str], filters: Filters | None, doubt: float, format: str
    ) -> Callable[[], Export[AllButReport]]:
        """The images are settled now, and their files are looked at by each call."""
        checked = checked_filters(self._store, filters or {})
        if checked.get("without_concepts"):
            raise InvalidInputError(
                "That filter leaves out only a concept's matches, and lets doubtful pictures "
                "through. Name the concept among those to leave out instead."
            )
        allowed = self._searcher.allowed(checked)
        exclusion = exclude(self._searcher, self._searches(names), allowed, doubt)
        return partial(all_but_export, self._searcher, exclusion, checked.get("folder"), format)

    def _searches(self, names: Iterable[str]) -> list[SearchRecord]:
        searches = map(self._store.searches.require, as_list(names))
        return list({each.key: each for each in searches}.values())


@dataclass(frozen=True)
class Answers:
    """What people said of the chosen images. An image counts once for each concept."""

    yes: int
    no: int
    unmarked: int
    other_matches: int
    """The unmarked matches that are not among them."""


def answers_in(selections: Sequence[Selection]) -> Answers:
    answers: list[bool | None] = []
    others = 0
    for each in selections:
        results, rows = each.results, each.scored.rows
        answers += map(results.ranking.marks.by_row.get, rows.tolist())
        likely = np.setdiff1d(results.matches.rows, results.ranking.marks.rows)
        if each.frames is not None:
            likely, rows = results.events.of(likely), results.events.of(rows)
        others += len(np.setdiff1d(likely, rows))
    return Answers(answers.count(True), answers.count(False), answers.count(None), others)
