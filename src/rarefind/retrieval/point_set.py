"""One set of stored vectors, whole pictures or regions, as points of a space."""

from functools import cached_property

import numpy as np

from rarefind.estimators.feedback.model import Scorer
from rarefind.estimators.space import Floats, Mask, Points, Rows, Space
from rarefind.retrieval.cache import Cache
from rarefind.retrieval.candidates import CandidateIndex, highest
from rarefind.retrieval.shards import BLOCK_ROWS
from rarefind.store import Vectors

MOST_VALUES_HELD = 12_600_000
"""About 16,000 vectors of 768 values. Up to here a table is held in memory and always exact."""
FEWEST_DIMENSIONS_INDEXED = 48
"""In fewer, no linear query can stand in for a concept with several looks."""
SAMPLE_SIZE = 512


def spread_rows(total: int, count: int) -> Rows:
    """Up to `count` of `total` rows, at random but always the same ones."""
    return np.sort(np.random.default_rng(0).choice(total, min(count, total), replace=False))


def is_large(vectors: Vectors) -> bool:
    return _is_too_many(len(vectors), vectors)


def _is_too_many(count: int | np.integer, vectors: Vectors) -> bool:
    return bool(count * max(vectors.shape[1], 256) > MOST_VALUES_HELD)


class Table:
    """`previous` is the same table, in the same space, before rows were added."""

    def __init__(
        self, vectors: Vectors, space: Space, cache: Cache, previous: "Table | None"
    ) -> None:
        self.vectors, self.space = vectors, space
        self.index: CandidateIndex | None = None
        self._held: Points | None = None
        self._recent: dict[bytes, Points] = {}
        self._filtered: tuple[Rows, Points] | None = None
        if not is_large(vectors):
            known = [previous._held] if previous and previous._held else []
            added = space.points(vectors[sum(map(len, known)) :])
            self._held = Points.join([*known, added])
        elif self.can_propose:
            self.index = CandidateIndex(vectors, space, cache, previous.index if previous else None)

    def __len__(self) -> int:
        return len(self.vectors)

    def points(self, rows: slice | Rows) -> Points:
        if self._held is not None:
            return self._held[rows]
        centred = self.space.centre(self.vectors[rows])
        if self.index is None:
            return self.space.measure(centred)
        return Points(centred, self.index.lengths[rows])

    def scores(self, scorer: Scorer, rows: Rows | None = None) -> Floats:
        """The exact scores of some rows or of all, read a block at a time."""
        scores = np.empty(len(self) if rows is None else len(rows), np.float32)
        for start in range(0, len(scores), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            points = self.points(block) if rows is None else self._reread(rows[block])
            scores[block] = scorer.scores(points)
        return scores

    def _reread(self, rows: Rows) -> Points:
        """`points`, keeping the last few reads: a round scores its first candidates twice."""
        key, recent = rows.tobytes(), self._recent
        points = recent.get(key) or self.points(rows)
        self._recent = dict([*recent.items(), (key, points)][-4:])
        return points

    @property
    def can_propose(self) -> bool:
        return self.vectors.shape[1] >= FEWEST_DIMENSIONS_INDEXED

    def propose(self, query: Floats, count: int, allowed: Mask) -> Rows:
        """About the `count` allowed rows that a linear query ranks highest, best first."""
        if self.index is not None and _is_too_many(np.count_nonzero(allowed), self.vectors):
            return self.index.propose(query, count, allowed, self.sample)
        rows, points = self._holding(allowed)
        places = np.flatnonzero(allowed[rows])
        return rows[places[highest(self.space.linear_scores(points, query)[places], count)]]

    def _holding(self, allowed: Mask) -> tuple[Rows, Points]:
        """Rows in memory that include those allowed. A narrow filter's stay for its next round."""
        if self._held is not None:
            return np.arange(len(self)), self._held
        kept = self._filtered
        if kept is None or np.count_nonzero(allowed[kept[0]]) < np.count_nonzero(allowed):
            rows = np.flatnonzero(allowed)
            self._filtered = kept = rows, self.points(rows)
        return kept

    @cached_property
    def sample(self) -> Points:
        return self.points(spread_rows(len(self), SAMPLE_SIZE))

    @cached_property
    def standing_sample(self) -> tuple[Rows, Points]:
        """A larger one with its rows, kept so that each round's counts need not read the disk."""
        rows = spread_rows(len(self), 8 * SAMPLE_SIZE)
        return rows, self.points(rows)
