"""The best images under a scorer, without scoring all of them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rarefind.common.arrays import Mask, Rows
from rarefind.estimators.kernel import unit_rows
from rarefind.retrieval.corpus import NO_REGION
from rarefind.retrieval.point_set import PointSet
from rarefind.retrieval.scores import ImageScores, Scored, lowest_passing

FIRST_DEPTH = 512
DEPTH_FOR_EACH_HIT = 5
MOST_DOUBLINGS = 2
SPARE_PROPOSALS = 1 << MOST_DOUBLINGS
"""A scan proposes this many times the depth, so that going deeper seldom needs another."""
ALIKE = 0.993
"""Proxies that correlate this well propose much the same candidates."""
LATE_SHARE = 0.02
"""The list is deep enough once its second half holds no more than this share of the best."""


class Shortlist:
    """The best of the allowed images. Candidates are scored only as deep as each call needs."""

    def __init__(self, scores: ImageScores, allowed: Mask, certain: Rows) -> None:
        """`certain` are images to score whatever the candidate index says."""
        self.scores, self.allowed, corpus = scores, allowed, scores.corpus
        self._lists = [_Candidates(scores, corpus.images, allowed)]
        if len(corpus.regions.members.rows):
            self._lists.append(_Candidates(scores, corpus.regions, corpus.region_mask(allowed)))
        self._certain = scores.of(certain[allowed[certain]])

    def take_over(self, earlier: Shortlist) -> None:
        """Save a scan by starting from the candidates of a like scorer, for the same images."""
        for candidates, earlier_candidates in zip(self._lists, earlier._lists, strict=True):
            candidates.take_over(earlier_candidates)

    def first(self, depth: int) -> Scored:
        """The images among the first `depth` candidates, which hold most of the best."""
        return self._merged([candidates.first(depth) for candidates in self._lists])

    def best(self, count: int) -> Scored:
        """Go deeper in each list until its second half adds almost nothing to the best.

        Once a search's finds run out, its best are there by chance and no depth would settle
        them. So a list that has been doubled MOST_DOUBLINGS times is deep enough too.
        """
        depths = [max(FIRST_DEPTH, DEPTH_FOR_EACH_HIT * count) for _ in self._lists]
        deepest = depths[0] << MOST_DOUBLINGS
        while True:
            parts = [each.first(depth) for each, depth in zip(self._lists, depths, strict=True)]
            best = self._merged(parts).best(count)
            is_shallow = [
                not part.is_all
                and (
                    len(best) < count
                    or (depth < deepest and part.late_among(best) > LATE_SHARE * count)
                )
                for part, depth in zip(parts, depths, strict=True)
            ]
            if not any(is_shallow):
                return best
            depths = [d * (1 + shallow) for d, shallow in zip(depths, is_shallow, strict=True)]

    def reaching(self, cutoff: float) -> Scored:
        """All that score at least so much, best first."""
        count, lowest = 100, lowest_passing(cutoff)
        while len(best := self.best(count)) == count and best.scores[-1] >= lowest:
            count *= 4
        return best[best.scores >= lowest]

    def _merged(self, parts: Sequence[_Part]) -> Scored:
        if len(parts) == 1 and parts[0].is_all:
            return parts[0].scored
        return Scored.join([self._certain, *(part.scored for part in parts)]).by_image()


class _Part(NamedTuple):
    scored: Scored
    is_all: bool

    def late_among(self, best: Scored) -> int:
        """How many of the `best` owe their score to the second half of these candidates."""
        late = self.scored[len(self.scored) // 2 :]
        late = late[late.scores >= best.scores.min(initial=np.inf)]
        is_best = np.isin(late.rows, best.rows[best.regions == NO_REGION]) & (
            late.regions == NO_REGION
        )
        is_best |= np.isin(late.regions, best.regions[best.regions != NO_REGION])
        return int(np.count_nonzero(is_best))


class _Candidates:
    """One set's allowed rows, in the order of the scorer's linear proxy; without an index, all."""

    def __init__(self, scores: ImageScores, points: PointSet, allowed: Mask) -> None:
        self._scores, self._points, self._allowed = scores, points, allowed
        self._count = np.count_nonzero(allowed)
        self._state = np.empty(0, np.int64), Scored.none()

    @cached_property
    def _all(self) -> _Part:
        return _Part(self._scores.in_set(self._points, np.flatnonzero(self._allowed)), True)

    def take_over(self, earlier: _Candidates) -> None:
        if self._points.index is None:
            return
        proxies = [each._scores.scorer.linear_proxy for each in (self, earlier)]
        values = [proxy.emphasised(self._points.sample) for proxy in proxies if proxy]
        ours, theirs = unit_rows(np.array(values))
        if ours @ theirs > ALIKE:
            self._state = earlier._state[0], Scored.none()

    def first(self, depth: int) -> _Part:
        if 3 * depth >= self._count or self._points.index is None:
            return self._all
        if (proxy := self._scores.scorer.linear_proxy) is None:
            return self._all
        proposed, scored = self._state
        if len(proposed) < depth:
            more = self._points.propose(proxy, SPARE_PROPOSALS * depth, self._allowed)
            proposed = np.concatenate([proposed, more[~np.isin(more, proposed)]])
        if len(scored) < depth:
            added = self._scores.in_set(self._points, proposed[len(scored) : depth])
            scored = Scored.join([scored, added])
        self._state = proposed, scored  # One assignment, since threads share this.
        return _Part(scored[:depth], False)
