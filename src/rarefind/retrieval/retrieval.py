"""A scorer's view of a gallery: each image's score, and the best images without scoring all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rarefind.estimators.feedback.model import Scorer
from rarefind.estimators.kernel import unit_rows
from rarefind.estimators.space import Floats, Mask, Rows
from rarefind.retrieval.corpus import WHOLE, Gallery
from rarefind.retrieval.point_set import Table

FIRST_DEPTH = 512
DEPTH_FOR_EACH_HIT = 5
SPARE_PROPOSALS = 4
"""A scan proposes this many times the depth, so that going deeper seldom needs another."""
ALIKE = 0.993
"""Stand-ins that correlate this well propose much the same candidates."""
LATE_SHARE = 0.02
"""The list is deep enough once its second half holds no more than this share of the best."""


@dataclass(frozen=True, eq=False)
class Scored:
    """Images by row, each with its score and the region that gave it, or WHOLE."""

    rows: Rows
    scores: Floats
    regions: Rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | Rows | Mask) -> "Scored":
        return Scored(self.rows[which], self.scores[which], self.regions[which])

    @staticmethod
    def none() -> "Scored":
        return Scored(np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0, np.int64))

    @staticmethod
    def join(parts: Sequence["Scored"]) -> "Scored":
        return Scored(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def order(self, count: int) -> Rows:
        """Where the `count` best are, best first. Ties go to the earlier row."""
        places = np.arange(len(self))
        if 0 < count < len(self):
            places = np.flatnonzero(self.scores >= np.partition(self.scores, -count)[-count])
        return places[np.lexsort((self.rows[places], -self.scores[places]))[:count]]

    def best(self, count: int) -> "Scored":
        return self[self.order(count)]

    def winners(self) -> Rows:
        """Where each image has its highest score, by rising row."""
        rows, image = np.unique(self.rows, return_inverse=True)
        highest = np.full(len(rows), -np.inf, np.float32)
        np.maximum.at(highest, image, self.scores)
        places = np.flatnonzero(self.scores == highest[image])
        return places[np.unique(image[places], return_index=True)[1]]


class Retrieval:
    """An image scores by its best view: the whole picture or one of its regions."""

    def __init__(self, gallery: Gallery, scorer: Scorer) -> None:
        self.gallery, self.scorer = gallery, scorer
        self._all_scores: dict[Table, Floats] = {}

    def scores(self) -> Floats:
        """The exact score of every image."""
        tables = self.gallery.images, self.gallery.regions
        whole, regions = (self.views(table, np.arange(len(table))) for table in tables)
        np.maximum.at(whole.scores, regions.rows, regions.scores)
        return whole.scores

    def of(self, images: Rows) -> Scored:
        """The exact scores of some distinct images, in the order given."""
        whole = self.views(self.gallery.images, images)
        regions = self.gallery.regions_of(images)
        if not len(regions):
            return whole
        views = Scored.join([whole, self.views(self.gallery.regions, regions)])
        return views[views.winners()[np.argsort(np.argsort(images))]]

    def views(self, table: Table, rows: Rows) -> Scored:
        """Score some rows of either table."""
        if table in self._all_scores or 3 * len(rows) > len(table):
            return self.as_views(table, rows, self._score_all(table)[rows])
        return self.as_views(table, rows, table.scores(self.scorer, rows))

    def as_views(self, table: Table, rows: Rows, scores: Floats) -> Scored:
        """The scorer's values for some rows of either table, as scores of their images."""
        images, regions = rows, np.full_like(rows, WHOLE)
        if table is self.gallery.regions:
            images, regions = self.gallery.snapshot.region_images[rows], rows
        return Scored(images, scores - self.handicaps(images), regions)

    def handicaps(self, images: Rows) -> Floats:
        """What each image gives up, so that having more regions is no advantage in itself.

        In an exponential tail, the best of n chances is log(n) scales higher than one.
        """
        if not len(self.gallery.regions):
            return np.zeros(len(images), np.float32)
        return self._tail_scale * np.log1p(self.gallery.region_counts[images], dtype=np.float32)

    @cached_property
    def _tail_scale(self) -> np.float32:
        """The rise in score over which unrelated regions become e times rarer."""
        low, high = np.quantile(self.scorer.scores(self.gallery.regions.sample), [0.8, 0.96])
        return np.float32((high - low) / np.log(5))

    def _score_all(self, table: Table) -> Floats:
        if table not in self._all_scores:
            self._all_scores[table] = table.scores(self.scorer)
        return self._all_scores[table]


class Shortlist:
    """The best of the allowed images. Candidates are scored only as deep as each call needs."""

    def __init__(self, retrieval: Retrieval, allowed: Mask, certain: Rows) -> None:
        """`certain` are images to score whatever the candidate index says."""
        gallery = retrieval.gallery
        self._lists = [_Candidates(retrieval, gallery.images, allowed)]
        if len(gallery.regions):
            self._lists.append(
                _Candidates(retrieval, gallery.regions, gallery.region_mask(allowed))
            )
        self._certain = retrieval.of(certain[allowed[certain]])

    def take_over(self, earlier: "Shortlist") -> None:
        """Save a scan by starting from the candidates of a like scorer, for the same images."""
        for candidates, earlier_candidates in zip(self._lists, earlier._lists, strict=True):
            candidates.take_over(earlier_candidates)

    def rough(self, depth: int) -> Scored:
        """The images among the first `depth` candidates: quick, and holding most of the best."""
        return self._merged([candidates.first(depth) for candidates in self._lists])

    def scored(self, depth: int) -> Scored:
        """Like `rough`, but all of any table that has no candidate index."""
        return self._merged([candidates.thorough(depth) for candidates in self._lists])

    def best(self, count: int) -> Scored:
        """Go deeper in each list until its second half adds almost nothing to the best."""
        depths = [max(FIRST_DEPTH, DEPTH_FOR_EACH_HIT * count) for _ in self._lists]
        while True:
            parts = [each.thorough(depth) for each, depth in zip(self._lists, depths, strict=True)]
            best = self._merged(parts).best(count)
            is_shallow = [
                not part.is_all
                and (len(best) < count or part.late_among(best) > LATE_SHARE * count)
                for part in parts
            ]
            if not any(is_shallow):
                return best
            depths = [d * (1 + shallow) for d, shallow in zip(depths, is_shallow, strict=True)]

    def _merged(self, parts: Sequence["_Part"]) -> Scored:
        """Each image's best view."""
        if len(parts) == 1 and parts[0].is_all:
            return parts[0].views
        views = Scored.join([self._certain, *(part.views for part in parts)])
        return views[views.winners()]


class _Part(NamedTuple):
    views: Scored
    is_all: bool

    def late_among(self, best: Scored) -> int:
        """How many of the `best` owe their score to the second half of these candidates."""
        late = self.views[len(self.views) // 2 :]
        late = late[late.scores >= best.scores.min(initial=np.inf)]
        is_best = np.isin(late.rows, best.rows[best.regions == WHOLE]) & (late.regions == WHOLE)
        is_best |= np.isin(late.regions, best.regions[best.regions != WHOLE])
        return int(np.count_nonzero(is_best))


class _Candidates:
    """One table's allowed rows, in the order of the scorer's linear stand-in."""

    def __init__(self, retrieval: Retrieval, table: Table, allowed: Mask) -> None:
        self._retrieval, self._table, self._allowed = retrieval, table, allowed
        self._count = np.count_nonzero(allowed)
        self._state = np.empty(0, np.int64), Scored.none()

    @cached_property
    def _all(self) -> _Part:
        return _Part(self._retrieval.views(self._table, np.flatnonzero(self._allowed)), True)

    def take_over(self, earlier: "_Candidates") -> None:
        if self._table.index is None:
            return
        queries = np.array([each._retrieval.scorer.stand_in for each in (self, earlier)])
        ours, theirs = unit_rows(queries @ self._table.sample.centred.T)
        if ours @ theirs > ALIKE:
            self._state = earlier._state[0], Scored.none()

    def thorough(self, depth: int) -> _Part:
        return self._all if self._table.index is None else self.first(depth)

    def first(self, depth: int) -> _Part:
        if 3 * depth >= self._count or not self._table.can_propose:
            return self._all
        if (query := self._retrieval.scorer.stand_in) is None:
            return self._all
        proposed, scored = self._state
        if len(proposed) < depth:
            more = self._table.propose(query, SPARE_PROPOSALS * depth, self._allowed)
            proposed = np.concatenate([proposed, more[~np.isin(more, proposed)]])
        if len(scored) < depth:
            added = self._retrieval.views(self._table, proposed[len(scored) : depth])
            scored = Scored.join([scored, added])
        self._state = proposed, scored  # One assignment, since threads share this.
        return _Part(scored[:depth], False)
