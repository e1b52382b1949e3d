"""The part of the API that is made for a picture browser: `Collection.browser`.

It serves people who may not read this machine's files, so it takes no path for an id.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarefind.catalog import folders, lookup
from rarefind.catalog.filters import Filters, checked_filters
from rarefind.catalog.records import ImageInfo, describe
from rarefind.results import pages
from rarefind.results.results import Results
from rarefind.results.searcher import SearcherManager
from rarefind.store import Box

MOST_FILTER_VALUES = 500
MOST_UNNAMED_SEARCHES = 24


@dataclass(frozen=True)
class Page:
    results: list[pages.Stack]
    progress: pages.SearchProgress | None


@dataclass(frozen=True)
class Answer:
    id: str
    relevant: bool
    by: str
    time: str
    box: Box | None


@dataclass(frozen=True)
class ExampleInfo:
    id: str | None
    has_preview: bool


@dataclass(frozen=True)
class SearchInfo:
    key: str
    name: str | None
    text: str | None
    examples: list[ExampleInfo]
    """The first few."""
    filters: dict[str, object]
    deleted: bool


@dataclass(frozen=True)
class SearchSummary:
    key: str
    name: str | None
    text: str | None
    yes: int
    no: int
    covers: list[str]
    """The ids of a few of its finds."""


@dataclass(frozen=True)
class FilterValues:
    cameras: list[str]
    columns: dict[str, list[str]]
    """The first values of each metadata column."""


class Browser:
    """`key` names a stored search, and `filters` take the place of its own unless None."""

    def __init__(self, searchers: SearcherManager) -> None:
        self._searchers, self._store = searchers, searchers.store

    def require_ids(self, ids: Sequence[str]) -> None:
        lookup.require_ids(self._store, ids)

    def require_folder(self, folder: str) -> None:
        folders.require_folder(self._store, folder)

    # Results

    def images(self, start: int, count: int, filters: Filters) -> list[ImageInfo]:
        """Some of the images that pass the filters, in the order in which they were indexed."""
        searcher = self._searchers.current
        rows = np.flatnonzero(searcher.allowed(checked_filters(self._store, filters)))
        return describe(self._store, searcher.events, rows[start : start + count])

    def page(
        self,
        key: str,
        filters: Filters | None,
        tab: pages.Tab,
        count: int,
        seen: Sequence[str],
        *,
        by_event: bool,
        progress: bool,
    ) -> Page:
        results, seen_rows = self._results(key, filters), lookup.require_ids(self._store, seen)
        stacks = pages.page(results, tab, count, seen_rows, by_event=by_event)
        return Page(stacks, pages.progress(results) if progress else None)

    def progress(self, key: str, filters: Filters | None) -> pages.SearchProgress:
        return pages.progress(self._results(key, filters))

    def frames(self, key: str, filters: Filters | None, image: str) -> list[pages.Stack]:
        return pages.frames(self._results(key, filters), *lookup.require_ids(self._store, [image]))

    def _results(self, key: str, filters: Filters | None) -> Results:
        checked = None if filters is None else checked_filters(self._store, filters)
        return self._searchers.current.results(self._store.searches.require(key), checked)

    # Searches

    def info(self, key: str, most_examples: int) -> SearchInfo:
        record = self._store.searches.require(key)
        examples = self._store.searches.examples(record)[:most_examples]
        shown = [ExampleInfo(each.image, each.preview is not None) for each in examples]
        name = None if record.deleted else record.name
        return SearchInfo(record.key, name, record.text, shown, record.filters, record.deleted)

    def preview(self, key: str, number: int) -> bytes | None:
        """A small JPEG of an example that is not a whole indexed image."""
        examples = self._store.searches.examples(self._store.searches.require(key))
        return examples[number].preview if number < len(examples) else None

    def answers(self, key: str) -> list[Answer]:
        """The marks that count, oldest first, each with who made it."""
        marks = self._store.marks.current(self._store.searches.require(key).key)
        ids = self._store.images.ids([mark.image for mark in marks])
        return [
            Answer(image, bool(mark.relevant), mark.author, mark.time, next(iter(mark.boxes), None))
            for image, mark in zip(ids, marks, strict=True)
        ]

    def summaries(self) -> list[SearchSummary]:
        """Every concept, and then the latest searches that have marks but no name."""
        store = self._store
        with store.database.reading():
            counts = store.marks.counts()
            unnamed = [
                record
                for record in reversed(store.searches.logged())
                if record.name is None and not record.deleted and any(counts.get(record.key, ()))
            ]
            return [
                SearchSummary(
                    record.key,
                    record.name,
                    record.text,
                    *counts.get(record.key, (0, 0)),
                    store.images.ids(
                        [m.image for m in store.marks.current(record.key) if m.relevant][:3]
                    ),
                )
                for record in store.searches.concepts() + unnamed[:MOST_UNNAMED_SEARCHES]
            ]

    # What there is to filter on

    def filter_values(self) -> FilterValues:
        metadata = self._store.metadata
        values = {name: metadata.values(name, MOST_FILTER_VALUES) for name in metadata.columns()}
        return FilterValues(self._store.images.cameras()[:MOST_FILTER_VALUES], values)

    def subfolders(self, folder: str | None) -> list[str]:
        if folder is not None:
            self.require_folder(folder)
        return folders.subfolders(self._store, folder)
