"""A collection's methods that read other programs' files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Unpack

from rarefind.collection.base import CollectionBase
from rarefind.indexing.report import OnProgress, ignore_progress
from rarefind.media.sources import PathLike

if TYPE_CHECKING:
    from distributed import Client

    from rarefind.exchange.imports import ImportInfo, ImportOptions, ImportReport, UndoReport


class ImportMethods(CollectionBase):
    """An import is one transaction, which `undo_import` takes back. Repeating it changes nothing.

    With `preview` it only reports what it would do. Where a source's meaning is not certain, it
    raises `ImportQuestionError`, whose choices are among the `options`.
    """

    def import_labels(
        self,
        source: PathLike,
        *,
        by: str | None = None,
        skip_unknown: bool = False,
        preview: bool = False,
        **options: Unpack[ImportOptions],
    ) -> ImportReport:
        """Make concepts from a table, another tool's file, class folders or pictures' keywords."""
        from rarefind.exchange.imports import Source, import_labels

        opened = Source(source, "labels", options)
        with self._refreshed():
            return import_labels(self._store, opened, by, skip_unknown, preview)

    def import_log(
        self,
        source: PathLike,
        *,
        skip_unknown: bool = False,
        preview: bool = False,
        **options: Unpack[ImportOptions],
    ) -> ImportReport:
        """Add marks from a table of search, image, relevant, and perhaps user and time."""
        from rarefind.exchange.imports import Source, import_log

        opened = Source(source, "log", options)
        with self._refreshed():
            return import_log(self._store, self.encoder, opened, skip_unknown, preview)

    def import_metadata(
        self,
        source: PathLike,
        *,
        columns: Sequence[str] | None = None,
        skip_unknown: bool = False,
        preview: bool = False,
        **options: Unpack[ImportOptions],
    ) -> ImportReport:
        """Attach some columns of a source, or all, to the images that it names."""
        from rarefind.exchange.imports import Source, import_metadata

        opened = Source(source, "metadata", options)
        with self._refreshed():
            return import_metadata(self._store, opened, columns, skip_unknown, preview)

    def import_vectors(
        self,
        source: PathLike,
        *,
        ids: PathLike | None = None,
        preview: bool = False,
        progress: OnProgress = ignore_progress,
    ) -> ImportReport:
        """Add a file of vectors, which may be larger than memory. The file `ids` names its rows."""
        from rarefind.exchange.imports import import_vectors

        with self._changing(progress):
            return import_vectors(self._store, source, ids, progress, preview)

    def import_boxes(
        self,
        source: PathLike,
        *,
        min_confidence: float | None = None,
        start_concepts: bool = False,
        skip_unknown: bool = False,
        preview: bool = False,
        client: Client | None = None,
        progress: OnProgress = ignore_progress,
        **options: Unpack[ImportOptions],
    ) -> ImportReport:
        """Encode boxes as regions, and keep a detector's names in the metadata column `detected`.

        `start_concepts` makes a concept for each name, with examples but no marks.
        """
        from rarefind.exchange.imports import Source, import_boxes

        opened, workers = Source(source, "boxes", options), self._workers(client)
        with self._changing(progress):
            return import_boxes(
                self._store,
                workers,
                opened,
                min_confidence,
                start_concepts,
                skip_unknown,
                progress,
                preview,
            )

    def import_concept(
        self, source: PathLike, *, concept: str | None = None, preview: bool = False
    ) -> ImportReport:
        """Add a concept from a file of `Search.write`, under its own name or as `concept`."""
        from rarefind.exchange.imports import import_concept

        return import_concept(self._store, source, concept, preview)

    def imports(self) -> list[ImportInfo]:
        """Every import that changed anything, oldest first."""
        from rarefind.exchange.imports import list_imports

        return list_imports(self._store)

    def undo_import(self, number: int | None = None, *, preview: bool = False) -> UndoReport:
        """Take back an import, or the latest. What people have done since stays."""
        from rarefind.exchange.imports import undo_import

        with self._refreshed():
            return undo_import(self._store, number, preview)

    @contextmanager
    def _refreshed(self) -> Iterator[None]:
        """For a change that leaves the vectors alone, so that nothing has to be prepared."""
        try:
            yield
        finally:
            self.refresh()
