"""A collection's methods that read other programs' files."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rarefind.collection.base import CollectionBase
from rarefind.indexing.report import OnProgress, ignore_progress
from rarefind.media.sources import PathLike

if TYPE_CHECKING:
    from distributed import Client

    from rarefind.exchange.imports import ImportReport


class ImportMethods(CollectionBase):
    """An import is all or nothing, and repeating it changes nothing.

    With `preview` it only reports what it would do.
    """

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
