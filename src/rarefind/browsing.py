"""The part of the API that is made for a picture browser: `Collection.browser`.

It serves people who may not read this machine's files, so it takes no path for an id.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarefind.catalog import folders, lookup
from rarefind.catalog.filters import Filters, checked_filters, rechecked_filters
from rarefind.catalog.records import ImageInfo, describe
from rarefind.results import pages
from rarefind.results.results import Results
from rarefind.results.searcher import SearcherManager
from rarefind.store import Box, Mark, Origin, SearchRecord
from rarefind.store.searches import now

MOST_FILTER_VALUES = 500
COVERS = 3
TYPICAL = 5


@dataclass(frozen=True)
class Page:
    results: list[pages.Stack]
    progress: pages.SearchProgress | None


@dataclass(frozen=True)
class GroupInfo:
    images: int
    """In a large collection, an estimate."""
    typical: list[str]
    """The ids of its cover and of a few more."""


@dataclass(frozen=True)
class Answer:
    id: str
    relevant: bool
    by: str
    time: str
    box: Box | None
    """The first of `boxes`."""
    boxes: tuple[Box, ...]
    origin: Origin
    version: str | None
    """What to send as `seen`, to replace this mark and no later one."""


@dataclass(frozen=True)
class Kept:
    """An image that an action left alone, because someone had changed its mark."""

    id: str
    answer: Answer | None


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
    latest_name: str | None
    """Its name, or the one that it had when it was deleted."""
    cutoff: float | None
    """The one that a person chose."""


@dataclass(frozen=True)
class SearchSummary:
    key: str
    name: str | None
    text: str | None
    yes: int
    no: int
    covers: list[str]
    """The ids of a few of its finds."""
    deleted: bool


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

    def count(self, filters: Filters) -> int:
        return int(self._searchers.current.allowed(checked_filters(self._store, filters)).sum())

    def groups(self, count: int, filters: Filters) -> list[GroupInfo]:
        """`Collection.overview` without looking at every image of a large collection."""
        overview = self._searchers.current.overview(count, checked_filters(self._store, filters))
        groups = (
            GroupInfo(size, self._store.images.ids(overview.typical(number, TYPICAL)))
            for number, size in enumerate(overview.sizes)
        )
        return sorted(groups, key=lambda each: -each.images)

    def group(
        self, groups: int, filters: Filters, cover: str, start: int, count: int
    ) -> list[ImageInfo]:
        """Some images of the group that holds `cover`, the most typical first."""
        searcher, (row,) = self._searchers.current, lookup.require_ids(self._store, [cover])
        rows = searcher.overview(groups, checked_filters(self._store, filters)).group_of(row)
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
        record = self._store.searches.require(key)
        own = record.filters
        checked = own if filters is None else rechecked_filters(self._store, filters, own)
        return self._searchers.current.results(record, checked)

    # Searches

    def info(self, key: str, most_examples: int) -> SearchInfo:
        record = self._store.searches.require(key)
        examples = self._store.searches.examples(record)[:most_examples]
        shown = [ExampleInfo(each.image, each.preview is not None) for each in examples]
        name = None if record.deleted else record.name
        cutoff = record.cutoff and record.cutoff.score
        return SearchInfo(
            record.key,
            name,
            record.text,
            shown,
            record.filters,
            record.deleted,
            record.name,
            cutoff,
        )

    def set_filters(self, key: str, filters: Filters) -> None:
        """Unlike `Search.save`, this leaves a deleted search deleted."""
        record = self._store.searches.require(key)
        checked = rechecked_filters(self._store, filters, record.filters)
        self._store.searches.set_options(record.key, filters=checked)

    def preview(self, key: str, number: int) -> bytes | None:
        """A small JPEG of an example that is not a whole indexed image."""
        examples = self._store.searches.examples(self._store.searches.require(key))
        return examples[number].preview if number < len(examples) else None

    def summaries(self, *, deleted: bool = False, text: str | None = None) -> list[SearchSummary]:
        """Every concept, and then the searches that have marks but no name, latest first.

        With a `text`, only those that began with it or have it as their name.
        """
        store = self._store

        def is_wanted(record: SearchRecord) -> bool:
            words = {each.casefold() for each in (record.name, record.text) if each}
            has_text = text is None or text.strip().casefold() in words
            has_work = record.name is not None or any(counts.get(record.key, ()))
            return has_text and has_work and (deleted or not record.deleted)

        with store.database.reading():
            counts, finds = store.marks.counts(), store.marks.first_finds(COVERS)
            records = filter(is_wanted, reversed(store.searches.all()))
            return [
                SearchSummary(
                    record.key,
                    record.name,
                    record.text,
                    *counts.get(record.key, (0, 0)),
                    store.images.ids(finds.get(record.key, [])),
                    record.deleted,
                )
                for record in sorted(records, key=lambda each: (not each.name, each.name or ""))
            ]

    # Marks

    def answers(self, key: str) -> list[Answer]:
        """The marks that count, oldest first, each with who made it."""
        marks = self._store.marks.current(self._store.searches.require(key).key)
        return list(
            map(_answer, self._store.images.ids([mark.image for mark in marks]), marks, strict=True)
        )

    def undo(self, key: str, undone: str, action: str) -> None:
        """Take back whatever is still as the action `undone` of `Search.mark` left it."""
        self._store.marks.undo({self._store.searches.require(key).key}, undone, action, now())

    def left_by(self, key: str, action: str) -> list[Kept]:
        ids = self._store.images.ids(self._store.marks.left_by(action))
        answers = {answer.id: answer for answer in self.answers(key)} if ids else {}
        return [Kept(image, answers.get(image)) for image in ids]

    # What there is to filter on

    def filter_values(self) -> FilterValues:
        metadata = self._store.metadata
        values = {name: metadata.values(name, MOST_FILTER_VALUES) for name in metadata.columns()}
        return FilterValues(self._store.images.cameras()[:MOST_FILTER_VALUES], values)

    def subfolders(self, folder: str | None) -> list[str]:
        if folder is not None:
            self.require_folder(folder)
        return folders.subfolders(self._store, folder)


def _answer(image: str, mark: Mark) -> Answer:
    _, _, relevant, author, time, origin, boxes, *_ = mark
    first = next(iter(boxes), None)
    return Answer(image, bool(relevant), author, time, first, boxes, origin, mark.version)
