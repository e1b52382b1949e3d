"""What a collection says about itself and its images."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from rarefind.catalog.events import Events
from rarefind.common.arrays import RowsLike
from rarefind.media.place import START, Place
from rarefind.store import Snapshot, Store
from rarefind.store.migrations import format_version


class Skipped(NamedTuple):
    path: str
    reason: str


@dataclass(frozen=True)
class ImageInfo:
    id: str
    paths: list[str]
    """Every file that holds it, or where it was last seen."""
    width: int | None
    height: int | None
    taken: datetime | None
    camera: str | None
    event: str
    """The id of one image of its event, the same for all of them."""
    metadata: dict[str, str]
    place: Place = field(default=START, kw_only=True)
    """Its page of a document, or its time into a clip."""


@dataclass(frozen=True)
class ConceptInfo:
    name: str
    key: str
    text: str | None
    yes: int
    no: int


@dataclass(frozen=True)
class Status:
    path: str
    format_version: int
    encoder: str
    dimensions: int | None
    images: int
    missing: int
    regions: int
    concepts: int
    marks: int
    folders: list[str]
    skipped: list[Skipped]


def describe(store: Store, events: Events, rows: RowsLike) -> list[ImageInfo]:
    paths: dict[int | None, list[str]] = {}
    for file in store.files.of_images(rows):
        if not file.missing or file.image not in paths:
            paths.setdefault(file.image, []).append(file.path)
    return [
        ImageInfo(
            image.id,
            paths.get(row, []),
            image.width,
            image.height,
            datetime.fromisoformat(image.taken) if image.taken else None,
            image.camera,
            event,
            metadata,
            place=Place(image.page, image.seconds),
        )
        for row, image, event, metadata in zip(
            rows,
            store.images.records(rows),
            store.images.ids(events.of(rows)),
            store.metadata.of_images(rows),
            strict=True,
        )
    ]


def concepts(store: Store) -> list[ConceptInfo]:
    with store.database.reading():
        counts = store.marks.counts()
        return [
            ConceptInfo(search.name or "", search.key, search.text, *counts.get(search.key, (0, 0)))
            for search in store.searches.concepts()
        ]


def status(store: Store, snapshot: Snapshot) -> Status:
    with store.database.reading():
        return Status(
            path=str(store.folder),
            format_version=format_version(store.database),
            encoder=store.settings.get("encoder")["name"],
            dimensions=store.settings.get("dimensions"),
            images=int(snapshot.present.sum()),
            missing=store.files.count_lost_images(),
            regions=len(snapshot.region_images),
            concepts=len(store.searches.concepts()),
            marks=store.marks.last_number(),
            folders=store.folders.all("indexed"),
            skipped=[Skipped(file.path, file.problem or "") for file in store.files.skipped()],
        )
