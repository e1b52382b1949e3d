"""Exact scores of images, each by the best of its whole picture and its regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarefind.common.arrays import Floats, Mask, Rows
from rarefind.common.threads import one_blas_thread
from rarefind.estimators.feedback.model import Scorer
from rarefind.retrieval.corpus import NO_REGION, Corpus
from rarefind.retrieval.point_set import PointSet

_CLEAR_SCORE = 0.25
"""No unrelated region scores more."""
_ROUNDING = 2e-6
"""A score differs by this much with the rows that it is computed beside."""


def lowest_passing(cutoff: float) -> float:
    """So that an image reaches a cutoff that was set to its own score."""
    return cutoff - _ROUNDING * max(1, abs(cutoff))


@dataclass(frozen=True, eq=False)
class Scored:
    """Images by row, each with its score and the region that gave it, or NO_REGION."""

    rows: Rows
    scores: Floats
    regions: Rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | Rows | Mask) -> Scored:
        return Scored(self.rows[which], self.scores[which], self.regions[which])

    @staticmethod
    def none() -> Scored:
        return Scored(np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0, np.int64))

    @staticmethod
    def join(parts: Sequence[Scored]) -> Scored:
        return Scored(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def order(self, count: int) -> Rows:
        """Where the `count` best are, best first. Ties go to the earlier row."""
        places = np.arange(len(self))
        if 0 < count < len(self):
            places = np.flatnonzero(self.scores >= np.partition(self.scores, -count)[-count])
        return places[np.lexsort((self.rows[places], -self.scores[places]))[:count]]

    def best(self, count: int) -> Scored:
        return self[self.order(count)]

    def ranked(self) -> Scored:
        return self.best(len(self))

    def by_image(self) -> Scored:
        """Each image once, with its highest score, by rising row."""
        rows, image = np.unique(self.rows, return_inverse=True)
        highest = np.full(len(rows), -np.inf, np.float32)
        np.maximum.at(highest, image, self.scores)
        places = np.flatnonzero(self.scores == highest[image])
        return self[places[np.unique(image[places], return_index=True)[1]]]


class ImageScores:
    """One scorer applied to a corpus."""

    def __init__(self, corpus: Corpus, scorer: Scorer) -> None:
        self.corpus, self.scorer = corpus, scorer
        self._all: dict[PointSet, Floats] = {}

    def all(self) -> Floats:
        """The score of every present image."""
        sets = self.corpus.images, self.corpus.regions
        whole, regions = (self.in_set(each, each.members.rows) for each in sets)
        np.maximum.at(whole.scores, np.searchsorted(whole.rows, regions.rows), regions.scores)
        return whole.scores

    def of(self, images: Rows) -> Scored:
        """Some distinct images, in the order given."""
        whole, regions = self.in_set(self.corpus.images, images), self.corpus.regions_of(images)
        if not len(regions):
            return whole
        best = Scored.join([whole, self.in_set(self.corpus.regions, regions)]).by_image()
        return best[np.argsort(np.argsort(images))]

    @one_blas_thread()
    def in_set(self, points: PointSet, rows: Rows) -> Scored:
        """Score some whole pictures, or some regions."""
        is_worth_all = points in self._all or 3 * len(rows) > len(points.members.rows)
        if not (is_worth_all and points.members.present[rows].all()):
            return self.penalised(points, rows, points.scores(self.scorer, rows))
        if points not in self._all:
            self._all[points] = points.all_scores(self.scorer)
        return self.penalised(points, rows, self._all[points][rows])

    def penalised(self, points: PointSet, rows: Rows, scores: Floats) -> Scored:
        """The scorer's values for some rows of either set, as scores of their images."""
        if points is self.corpus.images:
            return Scored(rows, scores, np.full_like(rows, NO_REGION))
        images = self.corpus.snapshot.region_images[rows]
        return Scored(images, scores - self.penalties(images), rows)

    def penalties(self, images: Rows) -> Floats:
        if not len(self.corpus.regions.sample):
            return np.zeros(len(images), np.float32)
        return self.penalties_for(self.corpus.region_counts[images])

    def penalties_for(self, counts: Rows) -> Floats:
        """What an image's regions give up, so that having more is no advantage in itself.

        In an exponential tail, the best of n chances is log(n) scales higher than one. A picture's
        regions overlap and share a scene, so they count as the root of their number.
        """
        return np.log1p(counts, dtype=np.float32) * (self._tail_scale / 2)

    @cached_property
    def _tail_scale(self) -> np.float32:
        """The rise in score over which unrelated regions become e times rarer.

        Matches lengthen only the upper tail. So clear ones are left out, and the scale may not
        exceed what the lower half of the scores suggests.
        """
        scores = self.scorer.scores(self.corpus.regions.sample)
        unrelated = scores[scores <= np.maximum(_CLEAR_SCORE, scores.min())]
        lowest, middle, low, high = np.quantile(unrelated, [0.1, 0.5, 0.8, 0.96])
        return np.float32(min((high - low) / np.log(5), middle - lowest))
