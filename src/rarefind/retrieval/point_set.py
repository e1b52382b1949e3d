"""The stored vectors of one kind, whole pictures or regions, as points of a space."""

from functools import cached_property, partial

import numpy as np

from rarefind.common.arrays import Floats, Mask, Rows, highest
from rarefind.common.memo import Memo
from rarefind.estimators.feedback.model import Scorer
from rarefind.estimators.space import Points, Space
from rarefind.retrieval.candidates import CandidateIndex
from rarefind.retrieval.members import Members, fit_in_memory
from rarefind.retrieval.shards import BLOCK_ROWS
from rarefind.store.cache import Cache

FEWEST_DIMENSIONS_INDEXED = 48
"""In fewer, no linear query can stand in for a concept with several looks."""
SAMPLE_SIZE = 512
LARGE_SAMPLE_SIZE = 4096


class PointSet:
    """`previous` is the same set, in the same space, at an earlier version."""

    def __init__(
        self, members: Members, space: Space, cache: Cache, previous: "PointSet | None"
    ) -> None:
        self.members, self.vectors, self.space = members, members.vectors, space
        self.index: CandidateIndex | None = None
        self._recent = Memo(4)
        self._held: tuple[Rows, Points] | None = None
        """All present rows; or in a large set, those of the latest narrow filter."""
        if not members.is_large:
            self._held = members.rows, self._read(members.rows)
        elif self.can_propose:
            self.index = CandidateIndex(
                self.vectors, space, cache, previous.index if previous else None
            )

    def points(self, rows: Rows) -> Points:
        if self._held is None or self.members.is_large or not self.members.present[rows].all():
            return self._read(rows)
        return self._held[1][np.searchsorted(self._held[0], rows)]

    def scores(self, scorer: Scorer, rows: Rows) -> Floats:
        """Exact, a block at a time. The last few are kept, since a round scores some twice."""
        scores = np.empty(len(rows), np.float32)
        for start in range(0, len(rows), BLOCK_ROWS):
            block = rows[start : start + BLOCK_ROWS]
            points = self._recent.get(block.tobytes(), partial(self.points, block))
            scores[start : start + BLOCK_ROWS] = scorer.scores(points)
        return scores

    def all_scores(self, scorer: Scorer) -> Floats:
        """A score for each row, which means nothing for an absent one."""
        scores, rows = np.zeros(len(self.vectors), np.float32), self.members.rows
        held = None if self.members.is_large else self._held
        for start in range(0, len(rows), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            scores[rows[block]] = scorer.scores(held[1][block] if held else self._read(rows[block]))
        return scores

    @property
    def can_propose(self) -> bool:
        return self.vectors.shape[1] >= FEWEST_DIMENSIONS_INDEXED

    def propose(self, query: Floats, count: int, allowed: Mask) -> Rows:
        """About the `count` allowed rows that a linear query ranks highest, best first."""
        wanted, held = np.count_nonzero(allowed), self._held
        if self.index is not None and not fit_in_memory(wanted, self.vectors):
            return self.index.propose(query, count, allowed, self.sample)
        if held is None or np.count_nonzero(allowed[held[0]]) < wanted:
            rows = np.flatnonzero(allowed)
            self._held = held = rows, self._read(rows)
        rows, points = held
        places = np.flatnonzero(allowed[rows])
        return rows[places[highest(self.space.linear_scores(points, query)[places], count)]]

    @cached_property
    def sample(self) -> Points:
        return self.points(self.members.sample(SAMPLE_SIZE))

    @cached_property
    def large_sample(self) -> tuple[Rows, Points]:
        """With its rows. It is kept, so that each round's counts need not read the disk."""
        rows = self.members.sample(LARGE_SAMPLE_SIZE)
        return rows, self.points(rows)

    def _read(self, rows: Rows) -> Points:
        centred = self.space.centre(self.vectors[rows])
        if self.index is None:
            return self.space.measure(centred)
        return Points(centred, self.index.lengths[rows])
