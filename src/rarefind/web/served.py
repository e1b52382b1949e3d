"""The collection as a server holds it: for a long time, while other processes add to it."""

import time
from contextlib import suppress
from pathlib import Path

from rarefind import Collection, RarefindError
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


class ServedCollection(Collection):
    def __init__(self, path: Path) -> None:
        super().__init__(path, create=False)
        self._searchers: PacedSearchers = PacedSearchers(self._store)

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
