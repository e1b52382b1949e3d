"""All images, or all regions, as points of the spaces."""

from functools import cached_property, partial

import numpy as np

from rarefind.common.arrays import Floats, Mask, Rows, highest
from rarefind.common.memo import Memo
from rarefind.common.threads import in_parallel
from rarefind.estimators.feedback.model import LinearProxy, Scorer
from rarefind.estimators.feedback.views import Points, Spaces
from rarefind.retrieval.candidates import CandidateIndex
from rarefind.retrieval.held import HeldPoints
from rarefind.retrieval.members import Members, fit_in_memory
from rarefind.retrieval.stored_views import StoredViews
from rarefind.store.cache import Cache

FEWEST_DIMENSIONS_INDEXED = 48
"""In fewer, no linear query can stand in for a concept with several looks."""
SAMPLE_SIZE = 512
LARGE_SAMPLE_SIZE = 4096
_BLOCK_ROWS = 256
"""So that even the first candidates give two cores a block each."""


class PointSet:
    """`previous` is the same set, in the same spaces, at an earlier version.

    A row's digest changes whenever one of its views does.
    """

    def __init__(
        self,
        members: Members,
        stored: StoredViews,
        digests: Rows,
        spaces: Spaces,
        cache: Cache,
        previous: PointSet | None,
    ) -> None:
        self.members, self.vectors, self.spaces = members, members.vectors, spaces
        self.stored = stored
        self.index: CandidateIndex | None = None
        self._recent = Memo(8)
        self._held: tuple[Rows, Points] | None = None
        """All present rows; or in a large set, those of the latest narrow filter."""
        if not members.is_large:
            self._held = members.rows, HeldPoints.of(self._read(members.rows))
        elif self.vectors.shape[1] >= FEWEST_DIMENSIONS_INDEXED:
            self.index = CandidateIndex(
                stored, digests, spaces, cache, previous.index if previous else None
            )

    def points(self, rows: Rows) -> Points:
        if self._held is None or self.members.is_large or not self.members.present[rows].all():
            return self._read(rows)
        return self._held[1][np.searchsorted(self._held[0], rows)]

    def scores(self, scorer: Scorer, rows: Rows) -> Floats:
        """Exact, a block at a time. The last few are kept, since a round scores some twice."""
        scores = np.empty(len(rows), np.float32)

        def score(start: int) -> None:
            block = rows[start : start + _BLOCK_ROWS]
            points = self._recent.get(block.tobytes(), partial(self.points, block))
            scores[start : start + _BLOCK_ROWS] = scorer.scores(points)

        in_parallel(score, range(0, len(rows), _BLOCK_ROWS))
        return scores

    def all_scores(self, scorer: Scorer) -> Floats:
        """A score for each row, which means nothing for an absent one."""
        scores, rows = np.zeros(len(self.vectors), np.float32), self.members.rows
        held = None if self.members.is_large else self._held
        scores[rows] = scorer.scores(held[1]) if held else self.scores(scorer, rows)
        return scores

    def propose(self, proxy: LinearProxy, count: int, allowed: Mask) -> Rows:
        """About the `count` allowed rows that a proxy ranks highest, best first."""
        wanted, held = np.count_nonzero(allowed), self._held
        if self.index is not None and not fit_in_memory(wanted, self.vectors):
            return self.index.scan(proxy, count, allowed, self.sample)
        if held is None or np.count_nonzero(allowed[held[0]]) < wanted:
            rows = np.flatnonzero(allowed)
            self._held = held = rows, self._read(rows)
        rows, points = held
        places = np.flatnonzero(allowed[rows])
        return rows[places[highest(proxy.scores(points)[places], count)]]

    @cached_property
    def sample(self) -> Points:
        return HeldPoints.of(self.points(self.members.sample(SAMPLE_SIZE)))

    @cached_property
    def large_sample(self) -> tuple[Rows, Points]:
        """With its rows. It is kept, so that each round's counts need not read the disk."""
        rows = self.members.sample(LARGE_SAMPLE_SIZE)
        return rows, HeldPoints.of(self.points(rows))

    def _read(self, rows: Rows) -> Points:
        centred = self.spaces.centre(self.stored[rows].read())
        if self.index is None:
            return self.spaces.measure(centred)
        return Points(centred, self.index.lengths_of(rows))
