"""The collection as a server holds it: for a long time, while other processes add to it."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rarefind import Collection, RarefindError
from rarefind.errors import NotFoundError
from rarefind.indexing.indexers import indexers
from rarefind.learning.run import outdated_models
from rarefind.media.sources import folder_path, is_folder, is_url
from rarefind.results.news import unseen
from rarefind.results.searcher import SearcherManager

_REST_FOR_EACH_SECOND = 20
_USUAL_LONGEST_REST = 10
_PATIENCE_SECONDS = 1


class PacedSearchers(SearcherManager):
    """Rests between versions, and gets each ready before any request sees it.

    An indexer commits twice a second, and getting ready for a version costs more than a search.
    """

    _rest_until = 0.0

    def refresh(self) -> None:
        if time.monotonic() >= self._rest_until:
            self.catch_up(_PATIENCE_SECONDS)

    def catch_up(self, patience: float = -1) -> None:
        """If another thread is at it for longer than `patience`, keep to the version in use."""
        if self._refreshing.acquire(timeout=patience):
            try:
                began, latest = time.monotonic(), self._latest()
                if latest is not self.current:
                    with suppress(RarefindError):  # A search reports it.
                        latest.prepare(always=True)
                    self.current, cost = latest, time.monotonic() - began
                    rest = min(_REST_FOR_EACH_SECOND * cost, _USUAL_LONGEST_REST + 3 * cost)
                    self._rest_until = began + cost + rest
            finally:
                self._refreshing.release()


@dataclass(frozen=True)
class IndexedFolder:
    path: str
    is_offline: bool
    is_tiled: bool


class ServedCollection(Collection):
    def __init__(self, path: Path) -> None:
        super().__init__(path, create=False)
        self._searchers: PacedSearchers = PacedSearchers(self._store)

    @property
    def is_being_indexed(self) -> bool:
        return bool(indexers(self._store))

    @property
    def concept_count(self) -> int:
        """Without counting their marks, as `concepts` does."""
        return len(self._store.searches.concepts())

    @property
    def outdated_models(self) -> list[str]:
        return outdated_models(self._store)

    @property
    def standing_marks(self) -> int:
        live = {search.key for search in self._store.searches.all() if not search.deleted}
        return sum(sum(both) for key, both in self._store.marks.counts().items() if key in live)

    def count_new(self, key: str) -> int:
        return unseen(self._searchers.current, key)

    def indexed_folders(self) -> list[IndexedFolder]:
        """A URL is not looked at, since this is polled. Indexing reports one that is away."""
        tiled = ("",) if self._store.settings.get("tiles") else self._store.folders.all("tiled")
        return [
            IndexedFolder(
                path, not (is_url(path) or os.path.isdir(path)), path.startswith((*tiled,))
            )
            for path in self._store.folders.all("indexed")
        ]

    def add_folder(self, folder: str, *, tiles: bool) -> None:
        """Record a folder for the next `index`, so that not even a restart forgets it."""
        if not is_folder(path := folder_path(folder)):
            raise NotFoundError(f"There is no folder at {folder}.")
        self._store.folders.include(path, tiles=tiles)

    def catch_up(self) -> None:
        """See everything now, as requests must once a job is over."""
        with suppress(RarefindError):
            self._searchers.catch_up()

    def warm_up(self) -> None:
        """Load what the first search needs. Whatever fails here is reported by that search."""
        with suppress(RarefindError):
            self._searchers.current.prepare(always=True)
            if len(self) and self.encoder.reads_text:
                self.encoder.encode_text("a photo")
