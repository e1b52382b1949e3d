"""Whether any process is indexing a collection just now."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from rarefind.store import Store

_INDEXERS = "indexers"


@contextmanager
def announced(store: Store) -> Iterator[None]:
    """Count this process as an indexer. One that is killed stops counting by itself."""
    own = _identity(psutil.Process())
    with store.database.writing():
        store.settings.set(_INDEXERS, [*indexers(store), own])
    try:
        yield
    finally:
        with store.database.writing():
            store.settings.set(_INDEXERS, [each for each in indexers(store) if each != own])


def indexers(store: Store) -> list[list[float]]:
    alive = []
    for identity in store.settings.get(_INDEXERS, []):
        with suppress(psutil.Error):
            process = psutil.Process(identity[0])
            if _identity(process) == identity and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(identity)
    return alive


def _identity(process: psutil.Process) -> list[float]:
    return [process.pid, process.create_time()]  # An id alone is used again.
