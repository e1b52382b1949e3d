"""What a picture browser asks of a collection: pages of results, stacks, tallies and choices."""

import io
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from rarefind.catalog.filters import Filters, checked_filters, passing_rows
from rarefind.errors import NotFoundError
from rarefind.hits import Hit, Hits
from rarefind.indexing.examples import Region
from rarefind.store import Box

if TYPE_CHECKING:
    from rarefind.collection import Collection
    from rarefind.search import Search

View = Literal["best", "teach", "matches", "yes", "no", "doubted"]

MOST_CHOICES = 500
MOST_UNNAMED_SEARCHES = 24
_PREVIEW_SIDE = 240
_SEPARATORS = re.escape("/" + os.sep)
_FIRST_NAME = re.compile(f"[^{_SEPARATORS}]*[{_SEPARATORS}]+")
_LAST_NAME = re.compile(f"[^{_SEPARATORS}]*$")


@dataclass(frozen=True)
class Stack:
    hit: Hit
    frames: list[str]
    """The ids that it stands for: its own, or those of its event that pass the filters."""


@dataclass(frozen=True)
class Tally:
    yes: int
    no: int
    events: int
    """How many events hold a yes."""


@dataclass(frozen=True)
class Answer:
    id: str
    relevant: bool
    by: str
    time: str
    box: Box | None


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
class Choices:
    cameras: list[str]
    columns: dict[str, list[str]]
    """The first values of each metadata column."""


# Names from someone who may not read this machine's files


def require_ids(photos: "Collection", ids: Sequence[str]) -> list[int]:
    """The row of each id. Unlike the rest of the API, this takes no path for one."""
    rows = photos.store.images.rows_of(ids)
    for image in ids:
        if image not in rows:
            raise NotFoundError(f"No image has the id {image!r:.80}.")
    return [rows[image] for image in ids]


def require_folder(photos: "Collection", folder: str) -> None:
    """Accept only the catalog's own spelling of a folder, without looking at the disk."""
    try:
        is_known = folder.endswith(("/", os.sep)) and photos.store.files.has_files_in(folder)
    except UnicodeError:
        is_known = False
    if not is_known:
        raise NotFoundError(f"No indexed file is in the folder {folder!r:.200}.")


# Results


def browse(photos: "Collection", start: int, count: int, filters: Filters) -> list[str]:
    """Some of the ids that pass the filters, in the order in which they were indexed."""
    others = filters.get("without_concepts") or ()
    matched = [hit.id for name in others for hit in photos.concept(name).filtered().matches()]
    without = [*(filters.get("without") or ()), *matched]
    checked = checked_filters(photos.store, {**filters, "without": without, "without_concepts": ()})
    rows = np.flatnonzero(passing_rows(photos.store, photos.snapshot, checked))
    return photos.store.images.ids(rows[start : start + count])


def page(
    search: "Search", view: View, count: int, seen: Sequence[str], *, by_event: bool
) -> list[Stack]:
    """The next `count` results after those `seen`, however marks have since changed the order."""
    photos = search.collection
    seen_rows = require_ids(photos, seen)
    depth = count + len(seen)
    while True:
        hits = _hits(search, view, depth)
        rows = require_ids(photos, [hit.id for hit in hits])
        groups = np.array(seen_rows + rows, np.int64)
        groups = _events_of(photos, groups) if by_event else groups
        firsts = np.sort(np.unique(groups, return_index=True)[1]) - len(seen)
        chosen = firsts[firsts >= 0][:count].tolist()
        if len(chosen) == count or len(hits) != depth:
            break
        depth *= 3
    if not by_event:
        return [Stack(hits[i], [hits[i].id]) for i in chosen]
    members = _members(search, [rows[i] for i in chosen])
    return [
        Stack(hits[i], photos.store.images.ids(frames) if len(frames) > 1 else [hits[i].id])
        for i, frames in zip(chosen, members, strict=True)
    ]


def frames(search: "Search", image: str) -> Hits:
    """The hits of an image's event that pass the filters, oldest first."""
    photos, snapshot = search.collection, search.collection.snapshot
    require_ids(photos, [image])
    rows = np.array(require_ids(photos, photos.event(image)))
    rows = rows[rows < len(snapshot.present)]
    ranking = photos.scorer.ranking(snapshot, search.record)
    return search.hits(ranking, ranking.ordering.of(rows[search.allowed(snapshot)[rows]]))


def _hits(search: "Search", view: View, depth: int) -> Hits:
    """At least the first `depth` hits of a view, or all that it has."""
    match view:
        case "best":
            return search.top(depth, unmarked=True)
        case "teach":
            return search.suggest(depth)
        case "matches":
            return search.matches()
        case "doubted":
            return search.doubted(depth)
        case "yes" | "no":
            return search.marked(view == "yes")


def _events_of(photos: "Collection", rows: NDArray[np.int64]) -> NDArray[np.int64]:
    events, found = photos.events, rows.copy()
    is_grouped = rows < len(events)
    found[is_grouped] = events[rows[is_grouped]]
    return found


def _members(search: "Search", rows: list[int]) -> list[NDArray[np.int64]]:
    """For each row, the rows of its event that pass the filters."""
    photos, snapshot = search.collection, search.collection.snapshot
    allowed, events = search.allowed(snapshot), photos.events
    # The array is kept beside its order, so that no other can come by the same id.
    _, order = snapshot.derived(
        ("event order", id(events)), lambda _: (events, events.argsort(kind="stable"))
    )
    wanted = _events_of(photos, np.array(rows, np.int64))
    spans = np.searchsorted(events, [wanted, wanted + 1], sorter=order).T
    members = (order[start:stop] for start, stop in spans)
    known = (each[each < len(allowed)] for each in members)
    return [each[allowed[each]] for each in known]


# Marks


def answers(search: "Search") -> list[Answer]:
    """The marks that count, oldest first, each with who made it."""
    store = search.collection.store
    marks = store.marks.current(search.key)
    return [
        Answer(image, bool(mark.relevant), mark.author, mark.time, mark.box)
        for image, mark in zip(store.images.ids([m.image for m in marks]), marks, strict=True)
    ]


def tally(search: "Search") -> Tally:
    """Count the marks on images that pass the filters."""
    photos, snapshot = search.collection, search.collection.snapshot
    given = photos.scorer.ranking(snapshot, search.record).answers
    counts = search.allowed(snapshot)[given.rows]
    found = given.rows[counts & given.relevant]
    events = len(np.unique(_events_of(photos, found)))
    return Tally(len(found), int(counts.sum()) - len(found), events)


def summaries(photos: "Collection") -> list[SearchSummary]:
    """Every concept, and then the latest searches that have marks but no name."""
    store = photos.store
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


# Examples


def keep_previews(search: "Search", examples: Iterable[str | bytes | Region]) -> None:
    """Keep a small picture of each example that is not a whole image of the collection."""
    from rarefind.indexing.jobs import crops

    photos = search.collection
    for number, example in enumerate(examples):
        if isinstance(example, str):
            continue
        part = example if isinstance(example, Region) else Region(example, (0, 0, 1, 1))
        source = part.image
        with io.BytesIO(source) if isinstance(source, bytes) else photos.open(source) as file:
            (picture,) = crops(file, [part.box], _PREVIEW_SIDE)
        picture.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
        picture.save(jpeg := io.BytesIO(), "JPEG", quality=85)
        photos.store.cache.try_to_write(_preview_name(search, number), jpeg.getvalue())


def preview(search: "Search", number: int) -> bytes | None:
    """A small JPEG of one of a search's examples, if one was kept."""
    return search.collection.store.cache.read(_preview_name(search, number))


def _preview_name(search: "Search", number: int) -> str:
    return f"examples/{search.key.encode().hex()}-{number}.jpg"


# Filters


def keep_filters(search: "Search") -> "Search":
    """Make the filters of `Search.filtered` the stored search's own."""
    search.collection.store.searches.set_option(search.key, "filters", search.filters)
    return search.collection.concept(search.key)


def choices(photos: "Collection") -> Choices:
    """What there is to filter on."""
    metadata = photos.store.metadata
    values = {column: metadata.values(column, MOST_CHOICES) for column in metadata.columns()}
    return Choices(photos.store.images.cameras()[:MOST_CHOICES], values)


def subfolders(photos: "Collection", folder: str | None) -> list[str]:
    """The folders just inside one, or else the outermost that tell the pictures apart."""
    directories = photos.store.files.directories(folder)
    if folder is None:
        shared = os.path.commonprefix(directories)  # noqa: RUF071 (commonpath would spoil URLs)
        folder = _LAST_NAME.sub("", shared)
    names = (_FIRST_NAME.match(directory, len(folder)) for directory in directories)
    return sorted({folder + name[0] for name in names if name})
