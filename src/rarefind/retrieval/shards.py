"""Passes over all vectors, as functions of one shard that any process can run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from rarefind.estimators.space import Floats
from rarefind.store import Vectors

SHARD_ROWS = 1 << 15
BLOCK_ROWS = 512
"""Few enough that a block stays in the processor's cache from one step to the next."""


class Shard(NamedTuple):
    vectors: Vectors
    rows: range

    def blocks(self, size: int = BLOCK_ROWS) -> Iterator[Floats]:
        for start in self.rows[::size]:
            yield self.vectors[start : min(start + size, self.rows.stop)]


MapShards = Callable[[Callable[[Shard], Any], Sequence[Shard]], Iterable[Any]]
"""`map`, or the like on a cluster."""


def shards(vectors: Vectors, start: int = 0) -> list[Shard]:
    rows = range(start, len(vectors))
    return [Shard(vectors, rows[at : at + SHARD_ROWS]) for at in range(0, len(rows), SHARD_ROWS)]
