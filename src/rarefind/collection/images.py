"""A collection's methods that read, add and remove images."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

from numpy.typing import ArrayLike

from rarefind.catalog import lookup, records
from rarefind.catalog.lookup import ImageName, ImageNames, as_list, require_rows
from rarefind.collection.base import CollectionBase
from rarefind.common.arrays import Floats
from rarefind.indexing import supplied, upkeep
from rarefind.indexing.report import IndexReport, OnProgress, ignore_progress
from rarefind.media.sources import PathLike, folder_path, open_file
from rarefind.store import Box

if TYPE_CHECKING:
    from distributed import Client
    from PIL.Image import Image

    from rarefind.indexing.regions import TileCost


class ImageMethods(CollectionBase):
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
        """The paths, place, size, date, camera, event and metadata of some images."""
        events = self._searchers.current.events
        return records.describe(self._store, events, require_rows(self._store, images))

    def event(self, image: ImageName) -> list[str]:
        """The ids of all images in the same burst, clip or set of near-duplicates, oldest first."""
        (row,), searcher = require_rows(self._store, image), self._searchers.current
        rows = searcher.events.in_order(row, searcher.snapshot.present)
        return self._store.images.ids(rows if len(rows) else [row])

    def parts(self, image: ImageName) -> list[str]:
        """The ids of all the pages or frames in an image's file, in order."""
        images = self._store.images
        return images.ids(images.parts(*require_rows(self._store, image)))

    def picture(self, image: ImageName, side: int = 4096) -> Image:
        """An image's upright sRGB pixels, reduced only as far as keeps `side` on both sides."""
        (row,) = require_rows(self._store, image)
        return lookup.load_picture(self._store, row, side).image

    @contextmanager
    def open(self, image: ImageName) -> Iterator[BinaryIO]:
        """Read the file of an image, wherever it is kept."""
        with open_file(lookup.picture_path(self._store, *require_rows(self._store, image))) as file:
            yield file

    def thumbnail(self, image: ImageName, side: int = 480) -> bytes:
        """A JPEG no larger than `side`. Once made, it is there even while the drive is offline."""
        from rarefind.media.thumbnails import small_jpeg

        def make() -> bytes:
            return small_jpeg(lookup.load_picture(self._store, row, side, preview=True).image, side)

        (row,) = require_rows(self._store, image)
        return self._store.cache.content(f"thumbnails/{int(side)}/{row // 1000}/{row}.jpg", make)

    def status(self) -> records.Status:
        return records.status(self._store, self._snapshot)

    # Adding and removing

    def index(
        self,
        *sources: PathLike | Iterable[PathLike],
        tiles: bool = False,
        client: Client | None = None,
        progress: OnProgress = ignore_progress,
    ) -> IndexReport:
        """Bring folders, URLs or single files up to date; with none, all folders indexed so far.

        `tiles` adds tiles to these folders, now and in later runs. `client` is a Dask client.
        """
        from rarefind.indexing.indexers import announced
        from rarefind.indexing.run import Run, Sources

        paths = itertools.chain.from_iterable(map(as_list, sources))
        found = Sources.find(paths) if sources else None
        with announced(self._store), self._changing(progress):
            run = Run(self._store, self._encoder, self._workers(client), progress)
            run.index(found, tiles=tiles)
            return run.report

    def tile_cost(self, *folders: PathLike) -> TileCost:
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
        client: Client | None = None,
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
