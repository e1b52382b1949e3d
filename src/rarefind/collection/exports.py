"""A collection's methods that write files for other programs."""

from typing import TYPE_CHECKING, Unpack

from rarefind.catalog.filters import Filters, checked_filters
from rarefind.collection.base import CollectionBase
from rarefind.results.selection import Choice, select_all

if TYPE_CHECKING:
    from distributed import Client

    from rarefind.exchange.exports import ExportReport, Target


class ExportMethods(CollectionBase):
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

    def backup(self, to: "Target", *, overwrite: bool = False) -> None:
        """Write all but the pictures to one zip file, even while others use the collection."""
        from rarefind.exchange.backup import write_backup

        write_backup(self._store, to, overwrite)
