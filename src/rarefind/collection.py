"""The collection: the one object through which programs, the commands and the page work."""

import dataclasses
import itertools
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rarefind.catalog import records
from rarefind.catalog.events import load_events, update_events
from rarefind.catalog.filters import Filters
from rarefind.catalog.lookup import (
    ImageName,
    as_list,
    checked_box,
    find_rows,
    picture_path,
    require_rows,
)
from rarefind.encoders import DEFAULT_ENCODER, Encoder, load_encoder
from rarefind.errors import EncoderError, NotFoundError
from rarefind.hits import Hits
from rarefind.indexing import supplied, upkeep
from rarefind.indexing.examples import Example
from rarefind.indexing.report import IndexReport, OnProgress, Progress, ignore_progress
from rarefind.indexing.workers import Threads, Workers
from rarefind.media.sources import PathLike, folder_path, open_file
from rarefind.results.searcher import LESSONS, Scorer
from rarefind.search import Search, new_search
from rarefind.store import CATALOG_NAME, Box, Store

if TYPE_CHECKING:
    from distributed import Client

    from rarefind.exchange.exports import Choice, ExportReport, Target
    from rarefind.exchange.imports import ImportReport
    from rarefind.indexing.regions import TileCost
    from rarefind.learning.run import LearnReport
    from rarefind.retrieval.shards import MapShards

_DERIVED_FROM = "generation"
_LAST_LEARNING = "last learning"


class Collection:
    """A folder with the catalog, vectors, marks and models for any number of image folders.

    It sees a fixed set of images until its own next write or `refresh()`. Threads may share it,
    and other processes may open the same folder.

    `encoder` is fixed when the collection is made: "siglip2" (the default), "dinov2", "classic",
    "external", a model folder or a Hugging Face name. `tiles=True` also stores vectors for parts
    of each picture. With `create=False`, a collection that does not exist is an error.
    """

    def __init__(
        self,
        path: PathLike,
        encoder: PathLike | None = None,
        *,
        tiles: bool = False,
        create: bool = True,
    ) -> None:
        self.path = Path(path).expanduser().resolve()
        # Loaded before the store is made, so that a typo creates nothing.
        is_new = create and not self.exists(path)
        self._encoder = load_encoder(os.fspath(encoder or DEFAULT_ENCODER)) if is_new else None
        self.store = Store(self.path, create=create)
        self._record_encoder(None if encoder is None else os.fspath(encoder))
        if tiles:
            self.store.settings.set("tiles", True)
        self.scorer = Scorer(self.store)
        self._refreshing = threading.Lock()
        self.snapshot = self.store.images.snapshot()

    @staticmethod
    def exists(path: PathLike) -> bool:
        return (Path(path).expanduser() / CATALOG_NAME).exists()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Collection({str(self.path)!r}, {len(self):,} images)"

    def close(self) -> None:
        self.store.database.close()

    def refresh(self) -> None:
        """See what other processes have indexed."""
        with self._refreshing:
            self.snapshot = self.store.images.snapshot(self.snapshot)

    @property
    def encoder(self) -> Encoder:
        if self._encoder is None:
            recorded = self.store.settings.get("encoder")
            self._encoder = self._checked(load_encoder(recorded["name"], recorded["revision"]))
        return self._encoder

    def _record_encoder(self, name: str | None) -> None:
        """Note a new collection's encoder, or hold an old one to its own."""
        settings = self.store.settings
        recorded = settings.get("encoder")
        if self._encoder is None and recorded and name in (None, recorded["name"]):
            return
        encoder = self._encoder or load_encoder(name or DEFAULT_ENCODER)
        with self.store.database.writing():
            if settings.get("encoder") is None:
                settings.set("dimensions", encoder.identity.dimensions)
            else:
                self._checked(encoder)
            # Naming a model folder that has moved records its new path.
            settings.set("encoder", dataclasses.asdict(encoder.identity))
        self._encoder = encoder

    def _checked(self, encoder: Encoder) -> Encoder:
        recorded, given = self.store.settings.get("encoder"), dataclasses.asdict(encoder.identity)
        if any(given[key] != recorded[key] for key in recorded.keys() - {"name"}):
            is_renamed = given["name"] != recorded["name"]
            other = given["name"] if is_renamed else "the version of it that is here now"
            raise EncoderError(
                f"{self.path} was made with the encoder {recorded['name']}, whose vectors cannot "
                f"be mixed with those of {other}. Use a new collection for that."
            )
        return encoder

    # Images

    def __len__(self) -> int:
        return len(self.snapshot.present_rows)

    def __contains__(self, image: ImageName) -> bool:
        row, present = find_rows(self.store, image)[0], self.snapshot.present
        return row is not None and row < len(present) and bool(present[row])

    @property
    def ids(self) -> list[str]:
        """The id of every image, in the order of `Search.scores()`. Treat it as read-only."""
        return self.snapshot.derived("ids", lambda s: self.store.images.ids(s.present_rows))

    def vectors(self, ids: ImageName | Iterable[ImageName] | None = None) -> NDArray[np.float32]:
        """The vectors of some images or of all, as the encoder gave them but for rounding."""
        rows = self.snapshot.present_rows if ids is None else require_rows(self.store, ids)
        return self.store.images.vectors("images")[rows]

    def describe(self, ids: ImageName | Iterable[ImageName]) -> list[records.ImageInfo]:
        """The paths, size, date, camera, event and metadata of some images."""
        return records.describe(self.store, self.events, require_rows(self.store, ids))

    @property
    def events(self) -> NDArray[np.int64]:
        """For each row of the snapshot, the row that names its event."""
        # Another process groups its images after it has added them, so in the same snapshot.
        key = "events", self.store.cache.stamp("events.npz")
        return self.snapshot.derived(key, lambda s: load_events(self.store, s))

    def event(self, image: ImageName) -> list[str]:
        """The ids of all images in the same burst or set of near-duplicates, oldest first."""
        (row,), snapshot, events = require_rows(self.store, image), self.snapshot, self.events
        rows = [row]
        if row < len(events) == len(snapshot.present):
            rows = sorted({row, *np.flatnonzero((events == events[row]) & snapshot.present)})
        members = sorted(self.store.images.records(rows), key=lambda member: member.taken or "~")
        return [member.id for member in members]

    @contextmanager
    def open(self, image: ImageName) -> Iterator[BinaryIO]:
        """Read the file of an image, wherever it is kept."""
        with open_file(picture_path(self.store, *require_rows(self.store, image))) as file:
            yield file

    def thumbnail(self, image: ImageName, side: int = 480) -> bytes:
        """A JPEG no larger than `side`. Once made, it is there even while the drive is offline."""
        from rarefind.media.thumbnails import thumbnail

        (row,) = require_rows(self.store, image)
        name = f"thumbnails/{int(side)}/{row // 1000}/{row}.jpg"
        if (jpeg := self.store.cache.read(name)) is None:
            with self.open(image) as file:
                jpeg = thumbnail(file, side)
            self.store.cache.try_to_write(name, jpeg)
        return jpeg

    def status(self) -> records.Status:
        return records.status(self.store, self.snapshot)

    # Adding and removing

    def index(
        self,
        *sources: PathLike | Iterable[PathLike],
        tiles: bool = False,
        client: "Client | None" = None,
        progress: OnProgress = ignore_progress,
    ) -> IndexReport:
        """Bring folders, URLs or single files up to date; with none, all folders indexed so far.

        `tiles` adds tiles to these folders, now and in later runs. `client` is a Dask client.
        """
        from rarefind.indexing.run import Sources, index

        paths = itertools.chain.from_iterable(map(as_list, sources))
        found = Sources.find(paths) if sources else None
        with self.changing(progress):
            return index(self.store, found, self._workers(client), progress, tiles=tiles)

    def tile_cost(self, *folders: PathLike) -> "TileCost":
        """What adding tiles to the images indexed so far would take, in some folders or all."""
        from rarefind.indexing.regions import tile_cost, untiled_rows

        within = [folder_path(folder) for folder in folders] or None
        return tile_cost(self.store, untiled_rows(self.store, within))

    def add_vectors(
        self, ids: Sequence[str], vectors: ArrayLike, paths: Sequence[PathLike | None] | None = None
    ) -> int:
        """Add vectors made elsewhere by this collection's encoder, all or none, and count them.

        `vectors` may be a memory map larger than memory. `paths` give the images pictures.
        """
        return self.add_vector_blocks([(ids, vectors, paths)])

    def add_vector_blocks(self, blocks: Iterable[supplied.VectorBlock]) -> int:
        """`add_vectors` for a stream of (ids, vectors, paths): all of the blocks or none."""
        with self.changing():
            return supplied.add_vectors(self.store, blocks)

    def add_boxes(
        self,
        boxes: Mapping[ImageName, Iterable[Box]],
        *,
        client: "Client | None" = None,
        progress: OnProgress = ignore_progress,
    ) -> int:
        """Encode parts of indexed pictures as regions, all or none, and count the new ones."""
        from rarefind.indexing.regions import add_boxes

        by_row: dict[int, list[Box]] = {}
        for row, given in zip(require_rows(self.store, boxes), boxes.values(), strict=True):
            by_row.setdefault(row, []).extend(map(checked_box, given))
        with self.changing(progress):
            return add_boxes(self.store, by_row, self._workers(client), progress)

    def relink(self, old: PathLike, new: PathLike) -> upkeep.RelinkReport:
        """Say that a folder is now somewhere else, so that its files need not be read again."""
        with self.changing():
            return upkeep.relink(self.store, old, new)

    def drop(self, folder: PathLike) -> int:
        """Take a folder's images out, and count them. Their marks and vectors stay."""
        with self.changing():
            return upkeep.drop(self.store, folder)

    def check(self) -> upkeep.CheckReport:
        """Verify the collection, and rebuild damaged vectors and all that derives from them."""
        report = upkeep.check(self.store, self._workers(None))
        self.scorer = Scorer(self.store)
        with self.changing():
            return report

    @contextmanager
    def changing(self, progress: OnProgress = ignore_progress) -> Iterator[None]:
        """After the block, see its changes and update what is derived from the images."""
        try:
            yield
        finally:
            self.refresh()
        snapshot = self.snapshot
        generation = str(snapshot.generation).encode()
        if self.store.cache.read(_DERIVED_FROM) != generation:
            progress(Progress("finishing", 0, None))
            update_events(self.store, snapshot)
            self.scorer.update(snapshot)
            self.store.cache.try_to_write(_DERIVED_FROM, generation)

    def _workers(self, client: "Client | None") -> Workers:
        if client is None:
            return Threads(self.encoder)
        from rarefind.indexing.cluster import Cluster

        return Cluster(client, self.encoder.identity)

    # Searches

    def search(
        self,
        text: str | None = None,
        like: Example | Iterable[Example] = (),
        *,
        vector: ArrayLike | None = None,
        **filters: Unpack[Filters],
    ) -> Search:
        """Start a search from a text, examples or both. A `vector` stands in for the text."""
        return new_search(self, text, like, vector, filters)

    def concept(self, name: str) -> Search:
        """Reopen a search by its name, or by its `key`."""
        return Search(self, self.store.searches.require(name))

    def concepts(self) -> list[records.ConceptInfo]:
        return records.concepts(self.store)

    def restore_concept(self, name: str) -> Search:
        """Undo the latest deletion of a concept with this name."""
        if (deleted := self.store.searches.last_deleted(name)) is None:
            raise NotFoundError(f"No deleted concept is named {name!r}.")
        return Search(self, deleted).save(name)

    # In and out. An import is all or nothing, and repeating it changes nothing.

    def import_labels(
        self,
        source: PathLike,
        *,
        concept: str | None = None,
        column: str | None = None,
        image_column: str | None = None,
        by: str | None = None,
        skip_unknown: bool = False,
    ) -> "ImportReport":
        """Make concepts from a table of labels, or from a folder for each class.

        `concept` names the concept of labels without one, or picks one of several. `column` and
        `image_column` are the columns of concepts and of images, if their names are unusual.
        """
        from rarefind.exchange.imports import import_labels

        self.refresh()
        return import_labels(self.store, source, concept, column, image_column, by, skip_unknown)

    def import_log(
        self, source: PathLike, *, image_column: str | None = None, skip_unknown: bool = False
    ) -> "ImportReport":
        """Add marks from a table of search, image, relevant, and perhaps user and time."""
        from rarefind.exchange.imports import import_log

        self.refresh()
        return import_log(self.store, self.encoder, source, image_column, skip_unknown)

    def import_metadata(
        self,
        source: PathLike,
        *,
        columns: Sequence[str] | None = None,
        image_column: str | None = None,
        skip_unknown: bool = False,
    ) -> "ImportReport":
        """Attach some columns of a table, or all, to the images that its rows name."""
        from rarefind.exchange.imports import import_metadata

        with self.changing():
            return import_metadata(self.store, source, columns, image_column, skip_unknown)

    def import_vectors(
        self,
        source: PathLike,
        *,
        ids: PathLike | None = None,
        progress: OnProgress = ignore_progress,
    ) -> "ImportReport":
        """Add a file of vectors, which may be larger than memory. The file `ids` names its rows."""
        from rarefind.exchange.imports import import_vectors

        with self.changing(progress):
            return import_vectors(self.store, source, ids, progress)

    def import_boxes(
        self,
        source: PathLike,
        *,
        min_confidence: float | None = None,
        skip_unknown: bool = False,
        client: "Client | None" = None,
        progress: OnProgress = ignore_progress,
    ) -> "ImportReport":
        """Encode the boxes of a COCO or MegaDetector file as regions."""
        from rarefind.exchange.imports import import_boxes

        workers = self._workers(client)
        with self.changing(progress):
            return import_boxes(self.store, workers, source, min_confidence, skip_unknown, progress)

    def export_tags(
        self,
        to: "Target",
        *,
        format: str | None = None,
        overwrite: bool = False,
        client: "Client | None" = None,
        **choice: Unpack["Choice"],
    ) -> "ExportReport":
        """`Search.export` for all concepts at once, scored in one pass, perhaps on a cluster."""
        from rarefind.exchange.exports import export

        searches = [self.concept(concept.name) for concept in self.concepts()]
        return export(
            self, searches, to, format=format, overwrite=overwrite, client=client, **choice
        )

    def export_log(
        self, to: "Target", *, format: str | None = None, overwrite: bool = False
    ) -> "ExportReport":
        """Write every mark ever made, oldest first, as a table that `import_log` reads back."""
        from rarefind.exchange.exports import export_log

        return export_log(self.store, to, format, overwrite)

    def export_vectors(
        self, to: "Target", *, format: str | None = None, overwrite: bool = False
    ) -> "ExportReport":
        """Write every image's id, path and vector, as a table that `import_vectors` reads back."""
        from rarefind.exchange.exports import export_vectors

        return export_vectors(self.store, self.snapshot, to, format, overwrite)

    # Learning and reuse

    def learn(self) -> "LearnReport":
        """Learn from the log, and use the result if it helps searches that were held out."""
        from rarefind.learning.run import learn

        log_length, report = self.log_length, learn(self)
        self.store.settings.set(_LAST_LEARNING, [log_length, dataclasses.asdict(report)])
        return report

    @property
    def log_length(self) -> int:
        """How many marks have ever been made, replaced and withdrawn ones too."""
        return self.store.marks.last_number()

    def last_learning(self) -> "tuple[int, LearnReport | None]":
        """The length of the log when `learn` last ran, and what it reported."""
        from rarefind.learning.run import LearnReport

        log_length, report = self.store.settings.get(_LAST_LEARNING, (0, None))
        return log_length, report and LearnReport(**report)

    def rollback(self) -> None:
        """Go back to what was in use before the latest `learn` that changed something."""
        from rarefind.learning.run import roll_back

        roll_back(self)

    @property
    def learned_models(self) -> int:
        """How many times `rollback` can be called; 0 if nothing learned is in use."""
        return len(self.store.settings.get(LESSONS, []))

    def load_concept(self, path: PathLike, name: str | None = None) -> Search:
        """Add a concept from a file of `Search.write`, under its own name or another."""
        from rarefind.exchange.concept_files import read_concept

        own_name, record = read_concept(self.store, path)
        return Search(self, record).save(own_name if name is None else name)

    def tags(
        self, concepts: Iterable[str] | None = None, *, client: "Client | None" = None
    ) -> dict[str, Hits]:
        """The matches of some concepts or of all, from one exact pass, perhaps on a cluster."""
        from rarefind.results.tags import tag

        names = [each.name for each in self.concepts()] if concepts is None else as_list(concepts)
        searches = [self.concept(str(name)) for name in names]
        return dict(zip(map(str, names), tag(searches, self.shard_mapper(client)), strict=True))

    def shard_mapper(self, client: "Client | None") -> "MapShards":
        """What runs a function over the shards of vectors: this process, or a cluster."""
        if client is None:
            return map
        from rarefind.indexing.cluster import Cluster

        return Cluster(client, self.encoder.identity).map
