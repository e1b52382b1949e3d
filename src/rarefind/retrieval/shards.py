"""Passes over all vectors, as functions of one shard that any process can run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from rarefind.common.arrays import Mask, Rows
from rarefind.estimators.feedback.views import Views
from rarefind.retrieval.stored_views import StoredViews

SHARD_ROWS = 1 << 15
BLOCK_ROWS = 512
"""Few enough that a block stays in the processor's cache from one step to the next."""


class Shard(NamedTuple):
    stored: StoredViews
    rows: Rows

    def blocks(self, size: int = BLOCK_ROWS) -> Iterator[Views]:
        for start in range(0, len(self.rows), size):
            yield self.stored[start : start + size].read()


MapShards = Callable[[Callable[[Shard], Any], Sequence[Shard]], Iterable[Any]]
"""`map`, or the like on a cluster."""


def shards(stored: StoredViews, present: Mask, start: int = 0) -> list[Shard]:
    """The present rows from `start` on."""
    rows = start + present[start:].nonzero()[0]
    parts = (rows[at : at + SHARD_ROWS] for at in range(0, len(rows), SHARD_ROWS))
    return [Shard(stored[part], part) for part in parts]
