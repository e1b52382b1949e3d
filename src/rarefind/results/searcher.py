"""Searching one version of a collection, and moving on to the next.

All that is kept in memory hangs on a `Searcher`, so none of it can outlive its version.
"""

import json
import threading
from functools import cached_property, partial
from typing import Any

from rarefind.catalog.events import Events
from rarefind.catalog.filters import passing_rows
from rarefind.common.arrays import Mask, Rows, mask_of
from rarefind.common.memo import Memo
from rarefind.estimators.feedback.learned import LearnedModel
from rarefind.ranking.classes import ClassRanking
from rarefind.ranking.ranking import Ranking
from rarefind.results.overview import Overview
from rarefind.results.results import Results, checked_count
from rarefind.results.sorted import Sorted
from rarefind.retrieval.corpus import Corpus, may_need_index
from rarefind.store import SearchRecord, Snapshot, Store
from rarefind.store.sortings import SortingRecord

_SEARCHES_KEPT = 8
_FILTERS_KEPT = 24


class Searcher:
    """Any thread may use it."""

    def __init__(self, store: Store, snapshot: Snapshot, previous: Searcher | None) -> None:
        self.store, self.snapshot, self.events = store, snapshot, Events(store, snapshot)
        self._corpus: Corpus | None = previous._corpus if previous else None
        """Until it is first asked for, an earlier version's."""
        self._preparing = threading.Lock()
        self._rankings, self._results = Memo(_SEARCHES_KEPT), Memo(_SEARCHES_KEPT)
        self._masks, self._overviews = Memo(_FILTERS_KEPT), Memo(2)

    @cached_property
    def ids(self) -> list[str]:
        return self.store.images.ids(self.snapshot.present_rows)

    @property
    def corpus(self) -> Corpus:
        with self._preparing:
            if self._corpus is None or self._corpus.snapshot is not self.snapshot:
                arrays = self.store.models.load(self.snapshot.model)
                learned = LearnedModel.from_arrays(arrays) if arrays else None
                self._corpus = Corpus(self.store, self.snapshot, learned, self._corpus)
            return self._corpus

    def prepare(self, *, always: bool = False) -> None:
        """Do now what is slow, so that no search waits: the events and any candidate index."""
        _ = self.events.leaders, (always or may_need_index(self.snapshot)) and self.corpus

    def results(self, search: SearchRecord, filters: dict[str, Any] | None = None) -> Results:
        """Fit a search, unless that is done, and look through checked filters or its own."""
        filters = search.filters if filters is None else filters
        marks, others = self._last_numbers(search), self._excluded(filters)

        def fit() -> Ranking:
            return Ranking(self.store, self.corpus, search)

        def filtered() -> Results:
            ranking = self._rankings.get(search.key, fit, (marks, search.estimator))
            allowed, folder = self.allowed(filters), filters.get("folder")
            sorting = self._deciding(search)
            given = partial(self._sorted_into, sorting, search.key) if sorting else None
            return Results(self.store, search, ranking, self.events, allowed, folder, given)

        stamp = search.name, self._state(search), [*map(self._state, others)]
        return self._results.get((search.key, json.dumps(filters)), filtered, stamp)

    def sorted(self, sorting: SortingRecord, filters: dict[str, Any]) -> Sorted:
        """Likewise for all the classes of a sorting."""

        def filtered() -> Sorted:
            ranking, allowed = self._class_ranking(sorting), self.allowed(filters)
            best = partial(self._best_rows, filters)
            return Sorted(self.store, ranking, self.events, allowed, filters.get("folder"), best)

        stamp = self._sorting_state(sorting), [*map(self._state, self._excluded(filters))]
        return self._results.get((sorting.key, json.dumps(filters)), filtered, stamp)

    def overview(self, count: int, filters: dict[str, Any]) -> Overview:
        def group() -> Overview:
            return Overview(self.corpus, self.allowed(filters), checked_count(count))

        stamp = [*map(self._state, self._excluded(filters))]
        return self._overviews.get((count, json.dumps(filters)), group, stamp)

    def _class_ranking(self, sorting: SortingRecord) -> ClassRanking:
        fit = partial(ClassRanking, self.store, self.corpus, sorting)
        return self._rankings.get(sorting.key, fit, self._sorting_state(sorting))

    def _sorted_into(self, sorting: SortingRecord, key: str) -> Rows:
        return self._class_ranking(sorting).rows_of(key)

    def _best_rows(self, filters: dict[str, Any], search: SearchRecord, count: int) -> Rows:
        return self.results(search, filters).top(count, unmarked=True).rows

    def _deciding(self, search: SearchRecord) -> SortingRecord | None:
        """The sorting that decides a concept's matches, unless a person has chosen its cutoff."""
        is_free = search.deleted or search.cutoff or search.wanted_recall
        return None if is_free else self.store.sortings.of_concept(search.key)

    def _sorting_state(self, sorting: SortingRecord | None) -> object:
        classes = self.store.sortings.classes(sorting) if sorting else []
        return [(each.key, each.name, self.store.marks.last_number(each.key)) for each in classes]

    def allowed(self, filters: dict[str, Any]) -> Mask:
        """The present images that pass checked filters."""
        if not filters:
            return self.snapshot.present
        key = json.dumps(filters | {"without_concepts": None})
        allowed = self._masks.get(key, lambda: passing_rows(self.store, self.snapshot, filters))
        for other in self._excluded(filters):
            allowed = allowed & ~self._matched(other)
        return allowed

    def _matched(self, search: SearchRecord) -> Mask:
        def find() -> Mask:
            return mask_of(self.results(search, {}).matches.rows, len(self.snapshot.present))

        return self._masks.get(search.key, find, self._state(search))

    def _excluded(self, filters: dict[str, Any]) -> list[SearchRecord]:
        return [self.store.searches.require(key) for key in filters.get("without_concepts", ())]

    def _state(self, search: SearchRecord) -> object:
        """Changes whenever the search's matches may."""
        choices = search.estimator, search.cutoff, search.wanted_recall
        return self._last_numbers(search), choices, self._sorting_state(self._deciding(search))

    def _last_numbers(self, search: SearchRecord) -> tuple[int, int]:
        return self.store.marks.last_number(search.key), self.store.draws.last_number(search.key)


class SearcherManager:
    """Holds the `Searcher` that an open collection's requests use."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.current = Searcher(store, store.images.snapshot(), None)
        self._refreshing = threading.Lock()

    def refresh(self) -> None:
        with self._refreshing:
            self.current = self._latest()

    def _latest(self) -> Searcher:
        snapshot = self.store.images.snapshot(self.current.snapshot)
        is_same = snapshot is self.current.snapshot
        return self.current if is_same else Searcher(self.store, snapshot, self.current)
