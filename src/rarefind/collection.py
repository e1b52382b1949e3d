"""The collection: the one object through which programs, the commands and the page work."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Self, Unpack

from numpy.typing import ArrayLike

from rarefind.browsing import Browser
from rarefind.catalog import lookup, records
from rarefind.catalog.encoder import RecordedEncoder
from rarefind.catalog.filters import Filters, checked_filters
from rarefind.catalog.lookup import ImageName, ImageNames, as_list, require_rows
from rarefind.common.arrays import Floats
from rarefind.encoders import DEFAULT_ENCODER, Encoder, load_encoder
from rarefind.errors import NotFoundError
from rarefind.hits import Hits
from rarefind.indexing import supplied, upkeep
from rarefind.indexing.examples import ExampleLike
from rarefind.indexing.report import IndexReport, OnProgress, Progress, ignore_progress
from rarefind.indexing.workers import Threads, Workers
from rarefind.learning import run as learning
from rarefind.media.sources import PathLike, folder_path, open_file
from rarefind.results.searcher import SearcherManager
from rarefind.results.selection import Choice, select_all
from rarefind.results.tags import tag
from rarefind.search import Search, new_record
from rarefind.store import CATALOG_NAME, Box, SearchRecord, Snapshot, Store

if TYPE_CHECKING:
    from distributed import Client

    from rarefind.exchange.exports import ExportReport, Target
    from rarefind.exchange.imports import ImportReport
    from rarefind.indexing.regions import TileCost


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
        name = None if encoder is None else os.fspath(encoder)
        is_new = create and not self.exists(path)
        loaded = load_encoder(name or DEFAULT_ENCODER) if is_new else None
        self._store = Store(self.path, create=create)
        self._encoder = RecordedEncoder(self._store, name, loaded)
        if tiles:
            self._store.settings.set("tiles", True)
        self._searchers = SearcherManager(self._store)

    @staticmethod
    def exists(path: PathLike) -> bool:
        return (Path(path).expanduser() / CATALOG_NAME).exists()

    @classmethod
    def restore(cls, backup: PathLike, path: PathLike) -> Self:
        """Make a new collection from a file of `backup`, and open it."""
        from rarefind.exchange.backup import restore_backup

        restore_backup(Path(backup).expanduser(), Path(path).expanduser().resolve())
        return cls(path, create=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Collection({str(self.path)!r}, {len(self):,} images)"

    def close(self) -> None:
        self._store.close()

    def discard_if_empty(self) -> None:
        """Delete the collection if it holds no image and no search."""
        self._store.discard_if_empty()

    def refresh(self) -> None:
        """See what other processes have indexed or learned."""
        self._searchers.refresh()

    @property
    def encoder(self) -> Encoder:
        return self._encoder()

    @property
    def browser(self) -> Browser:
        return Browser(self._searchers)

    @property
    def _snapshot(self) -> Snapshot:
        return self._searchers.current.snapshot

    # Images

    def __len__(self) -> int:
        return len(self._snapshot.present_rows)

    def __contains__(self, image: ImageName) -> bool:
        row, present = lookup.find_rows(self._store, image)[0], self._snapshot.present
        return row is not None and row < len(present) and bool(present[row])

    @property
    def ids(self) -> list[str]:
        """The id of every image, in the order of `Search.scores()`. Treat it as read-only."""
        return self._searchers.current.ids

    def vectors(self, images: ImageNames | None = None) -> Floats:
        """The vectors of some images or of all, as the encoder gave them but for rounding."""
        rows = self._snapshot.present_rows if images is None else require_rows(self._store, images)
        return self._store.images.vectors("images")[rows]

    def describe(self, images: ImageNames) -> list[records.ImageInfo]:
        """The paths, size, date, camera, event and metadata of some images."""
        events = self._searchers.current.events
        return records.describe(self._store, events, require_rows(self._store, images))

    def event(self, image: ImageName) -> list[str]:
        """The ids of all images in the same burst or set of near-duplicates, oldest first."""
        (row,), searcher = require_rows(self._store, image), self._searchers.current
        rows = searcher.events.in_order(row, searcher.snapshot.present)
        return self._store.images.ids(rows if len(rows) else [row])

    @contextmanager
    def open(self, image: ImageName) -> Iterator[BinaryIO]:
        """Read the file of an image, wherever it is kept."""
        with open_file(lookup.picture_path(self._store, *require_rows(self._store, image))) as file:
            yield file

    def thumbnail(self, image: ImageName, side: int = 480) -> bytes:
        """A JPEG no larger than `side`. Once made, it is there even while the drive is offline."""
        from rarefind.media.thumbnails import thumbnail

        def make() -> bytes:
            with self.open(image) as file:
                return thumbnail(file, side)

        (row,) = require_rows(self._store, image)
        return self._store.cache.content(f"thumbnails/{int(side)}/{row // 1000}/{row}.jpg", make)

    def status(self) -> records.Status:
        return records.status(self._store, self._snapshot)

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
        from rarefind.indexing.indexers import announced
        from rarefind.indexing.run import Sources, index

        paths = itertools.chain.from_iterable(map(as_list, sources))
        found = Sources.find(paths) if sources else None
        with announced(self._store), self._changing(progress):
            workers = self._workers(client)
            return index(self._store, found, self._encoder, workers, progress, tiles=tiles)

    def tile_cost(self, *folders: PathLike) -> "TileCost":
        """What adding tiles to the images indexed so far would take, in some folders or all."""
        from rarefind.indexing.regions import tile_cost, untiled_rows

        within = [folder_path(folder) for folder in folders] or None
        rows = untiled_rows(self._store, within)
        return tile_cost(self._store, rows, is_scalable=not len(rows) or self.encoder.is_scalable)

    def add_vectors(
        self, ids: Sequence[str], vectors: ArrayLike, paths: Sequence[PathLike | None] | None = None
    ) -> int:
        """Add vectors made elsewhere by this collection's encoder, all or none, and count them.

        `vectors` may be a memory map larger than memory. `paths` give the images pictures.
        """
        return self.add_vector_blocks([(ids, vectors, paths)])

    def add_vector_blocks(self, blocks: Iterable[supplied.VectorBlock]) -> int:
        """`add_vectors` for a stream of (ids, vectors, paths): all of the blocks or none."""
        with self._changing():
            return supplied.add_vectors(self._store, blocks)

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
        for row, given in zip(require_rows(self._store, boxes), boxes.values(), strict=True):
            by_row.setdefault(row, []).extend(map(lookup.checked_box, given))
        with self._changing(progress):
            return add_boxes(self._store, by_row, self._workers(client), progress)

    def relink(self, old: PathLike, new: PathLike) -> upkeep.RelinkReport:
        """Say that a folder is now somewhere else, so that its files need not be read again."""
        with self._changing():
            return upkeep.relink(self._store, old, new)

    def drop(self, folder: PathLike) -> int:
        """Take a folder's images out, and count them. Their marks and vectors stay."""
        with self._changing():
            return upkeep.drop(self._store, folder)

    def check(self) -> upkeep.CheckReport:
        """Verify the collection, and rebuild damaged vectors and all that derives from them."""
        with self._changing():
            return upkeep.check(self._store, self._workers(None))

    def backup(self, to: "Target", *, overwrite: bool = False) -> None:
        """Write all but the pictures to one zip file, even while others use the collection."""
        from rarefind.exchange.backup import write_backup

        write_backup(self._store, to, overwrite)

    @contextmanager
    def _changing(self, progress: OnProgress = ignore_progress) -> Iterator[None]:
        """After the block, see its changes and work out what derives from them."""
        try:
            yield
        finally:
            self.refresh()
        searcher = self._searchers.current
        cache = self._store.cache.stamped(*searcher.snapshot.version)
        if cache.load("prepared") is None:
            progress(Progress("finishing", 0, None))
            searcher.prepare()
            cache.save("prepared", {})

    def _workers(self, client: "Client | None") -> Workers:
        if client is None:
            return Threads(self._encoder)
        from rarefind.indexing.cluster import Cluster

        return Cluster(client, self.encoder.identity)

    # Searches

    def search(
        self,
        text: str | None = None,
        like: ExampleLike | Iterable[ExampleLike] = (),
        *,
        vector: ArrayLike | None = None,
        **filters: Unpack[Filters],
    ) -> Search:
        """Start a search from a text, examples or both. A `vector` stands in for the text."""
        return self._search(new_record(self._store, self._encoder, text, like, vector, filters))

    def concept(self, name: str) -> Search:
        """Reopen a search by its name, or by its `key`."""
        return self._search(self._store.searches.require(name))

    def concepts(self) -> list[records.ConceptInfo]:
        return records.concepts(self._store)

    def restore_concept(self, name: str) -> Search:
        """Undo the latest deletion of a concept with this name."""
        if (deleted := self._store.searches.last_deleted(name)) is None:
            raise NotFoundError(f"No deleted concept is named {name!r}.")
        return self._search(deleted).save(name)

    def _search(self, record: SearchRecord) -> Search:
        return Search(self._searchers, self._encoder, record)

    # In and out. An import is all or nothing, and repeating it changes nothing.
    # With `preview` it only reports what it would do.

    def import_labels(
        self,
        source: PathLike,
        *,
        concept: str | None = None,
        column: str | None = None,
        image_column: str | None = None,
        by: str | None = None,
        skip_unknown: bool = False,
        preview: bool = False,
    ) -> "ImportReport":
        """Make concepts from a table of labels, or from a folder for each class.

        `concept` names the concept of labels without one, or picks one of several. `column` and
        `image_column` are the columns of concepts and of images, if their names are unusual.
        """
        from rarefind.exchange.imports import import_labels

        self.refresh()
        return import_labels(
            self._store, source, concept, column, image_column, by, skip_unknown, preview
        )

    def import_log(
        self,
        source: PathLike,
        *,
        image_column: str | None = None,
        skip_unknown: bool = False,
        preview: bool = False,
    ) -> "ImportReport":
        """Add marks from a table of search, image, relevant, and perhaps user and time."""
        from rarefind.exchange.imports import import_log

        self.refresh()
        return import_log(self._store, self.encoder, source, image_column, skip_unknown, preview)

    def import_metadata(
        self,
        source: PathLike,
        *,
        columns: Sequence[str] | None = None,
        image_column: str | None = None,
        skip_unknown: bool = False,
        preview: bool = False,
    ) -> "ImportReport":
        """Attach some columns of a table, or all, to the images that its rows name."""
        from rarefind.exchange.imports import import_metadata

        with self._changing():
            return import_metadata(
                self._store, source, columns, image_column, skip_unknown, preview
            )

    def import_vectors(
        self,
        source: PathLike,
        *,
        ids: PathLike | None = None,
        preview: bool = False,
        progress: OnProgress = ignore_progress,
    ) -> "ImportReport":
        """Add a file of vectors, which may be larger than memory. The file `ids` names its rows."""
        from rarefind.exchange.imports import import_vectors

        with self._changing(progress):
            return import_vectors(self._store, source, ids, progress, preview)

    def import_boxes(
        self,
        source: PathLike,
        *,
        min_confidence: float | None = None,
        skip_unknown: bool = False,
        preview: bool = False,
        client: "Client | None" = None,
        progress: OnProgress = ignore_progress,
    ) -> "ImportReport":
        """Encode the boxes of a COCO or MegaDetector file as regions."""
        from rarefind.exchange.imports import import_boxes

        workers = self._workers(client)
        with self._changing(progress):
            return import_boxes(
                self._store, workers, source, min_confidence, skip_unknown, progress, preview
            )

    def import_concept(
        self, source: PathLike, *, concept: str | None = None, preview: bool = False
    ) -> "ImportReport":
        """Add a concept from a file of `Search.write`, under its own name or as `concept`."""
        from rarefind.exchange.imports import import_concept

        return import_concept(self._store, source, concept, preview)

    def export_tags(
        self,
        to: "Target",
        *,
        format: str | None = None,
        overwrite: bool = False,
        client: "Client | None" = None,
        filters: Filters | None = None,
        **choice: Unpack[Choice],
    ) -> "ExportReport":
        """`Search.export` for all concepts at once, scored in one pass, perhaps on a cluster.

        `filters` narrow each concept's own.
        """
        from rarefind.exchange.exports import export

        searcher, more = self._searchers.current, checked_filters(self._store, filters or {})
        results = [
            searcher.results(each, each.filters | more) for each in self._store.searches.concepts()
        ]
        selections = select_all(results, self._workers(client).map, **choice)
        return export(selections, to, format, overwrite, by_class=True)

    def export_log(
        self, to: "Target", *, format: str | None = None, overwrite: bool = False
    ) -> "ExportReport":
        """Write every mark ever made, oldest first, as a table that `import_log` reads back."""
        from rarefind.exchange.exports import export_log

        return export_log(self._store, to, format, overwrite)

    def export_vectors(
        self, to: "Target", *, format: str | None = None, overwrite: bool = False
    ) -> "ExportReport":
        """Write every image's id, path and vector, as a table that `import_vectors` reads back."""
        from rarefind.exchange.exports import export_vectors

        return export_vectors(self._store, self._snapshot, to, format, overwrite)

    # Learning and reuse

    def learn(self) -> learning.LearnReport:
        """Learn from the log, and use the result if it helps searches that were held out."""
        self.refresh()
        with self._changing():
            return learning.learn(self._store, self._searchers.current.corpus)

    def rollback(self) -> None:
        """Go back to what was in use before the latest `learn` that changed something."""
        with self._changing():
            learning.roll_back(self._store)

    def last_learning(self) -> tuple[int, learning.LearnReport | None]:
        """The length of the log when `learn` last ran, and what it reported."""
        return learning.last_learning(self._store)

    @property
    def log_length(self) -> int:
        """How many marks have ever been made, replaced and withdrawn ones too."""
        return self._store.marks.last_number()

    @property
    def learned_models(self) -> int:
        """How many times `rollback` can be called; 0 if nothing learned is in use."""
        return len(self._store.models.tokens())

    def load_concept(self, path: PathLike, name: str | None = None) -> Search:
        """`import_concept`, and open it."""
        (name,) = self.import_concept(path, concept=name).concepts
        self.refresh()
        return self.concept(name)

    def tags(
        self, concepts: Iterable[str] | None = None, *, client: "Client | None" = None
    ) -> dict[str, Hits]:
        """The matches of some concepts or of all, from one exact pass, perhaps on a cluster."""
        searcher = self._searchers.current
        names = [each.name for each in self.concepts()] if concepts is None else as_list(concepts)
        results = [searcher.results(self._store.searches.require(name)) for name in names]
        found = zip(names, results, tag(results, self._workers(client).map), strict=True)
        return {name: Hits(each.hits(matches)) for name, each, matches in found}
