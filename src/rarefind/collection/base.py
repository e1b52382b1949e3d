"""What every group of a collection's methods works with."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rarefind.catalog.encoder import RecordedEncoder
from rarefind.encoders import Encoder
from rarefind.indexing.report import OnProgress, Progress, ignore_progress
from rarefind.indexing.workers import Threads, Workers
from rarefind.results.searcher import SearcherManager
from rarefind.store import Snapshot, Store

if TYPE_CHECKING:
    from distributed import Client


class CollectionBase:
    _store: Store
    _encoder: RecordedEncoder
    _searchers: SearcherManager

    def refresh(self) -> None:
        """See what other processes have indexed or learned."""
        self._searchers.refresh()

    @property
    def encoder(self) -> Encoder:
        return self._encoder()

    @property
    def _snapshot(self) -> Snapshot:
        return self._searchers.current.snapshot

    @contextmanager
    def _changing(self, progress: OnProgress = ignore_progress) -> Iterator[None]:
        """After the block, see its changes and work out what derives from them."""
        try:
            yield
        finally:
            self.refresh()
        self._prepare(progress)

    def _prepare(self, progress: OnProgress) -> None:
        searcher = self._searchers.current
        cache = self._store.cache.stamped(*searcher.snapshot.version)
        if cache.load("prepared") is None:
            progress(Progress("finishing", 0, None))
            searcher.prepare()
            cache.save("prepared", {})

    def _workers(self, client: Client | None) -> Workers:
        if client is None:
            return Threads(self._encoder)
        from rarefind.indexing.cluster import Cluster

        return Cluster(client, self.encoder.identity)
