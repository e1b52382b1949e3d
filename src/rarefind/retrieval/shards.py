"""Passes over all vectors, as functions of one shard that any process can run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from rarefind.common.arrays import Floats, Mask, Rows
from rarefind.store import Vectors

SHARD_ROWS = 1 << 15
BLOCK_ROWS = 512
"""Few enough that a block stays in the processor's cache from one step to the next."""


class Shard(NamedTuple):
    vectors: Vectors
    rows: Rows

    def blocks(self, size: int = BLOCK_ROWS) -> Iterator[Floats]:
        for start in range(0, len(self.rows), size):
            yield self.vectors[self.rows[start : start + size]]


MapShards = Callable[[Callable[[Shard], Any], Sequence[Shard]], Iterable[Any]]
"""`map`, or the like on a cluster."""


def shards(vectors: Vectors, present: Mask, start: int = 0) -> list[Shard]:
    """The present rows from `start` on."""
    rows = start + present[start:].nonzero()[0]
    return [Shard(vectors, rows[at : at + SHARD_ROWS]) for at in range(0, len(rows), SHARD_ROWS)]
