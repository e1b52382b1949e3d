"""The spread of scores over a collection, without scoring all of it."""

from dataclasses import dataclass

import numpy as np

from rarefind.estimators.space import Floats, Mask
from rarefind.retrieval.point_set import spread_rows
from rarefind.retrieval.retrieval import Retrieval, Shortlist

BEST_DEPTH = 1024
SAMPLED_VIEWS = 2048
FEWEST_SAMPLED = 100


@dataclass(frozen=True)
class Histogram:
    """Of the default ranker's scores. In a large collection the counts are estimates."""

    edges: list[float]
    counts: list[int]
    cutoff: float
    """The score from which an image is judged a match."""


@dataclass(frozen=True, eq=False)
class Survey:
    best: Floats
    """The scores of the first candidates; in a small collection, of all images."""
    sample: Floats
    """Those of a sample of the rest."""
    copies: float
    """How many images each sampled one stands for."""

    def histogram(self, bins: int, cutoff: float) -> Histogram:
        scores = np.concatenate([self.best, self.sample])
        weights = np.repeat([1, self.copies], [len(self.best), len(self.sample)])
        span = min(float(scores.min(initial=0)), cutoff), max(1.0, cutoff)
        counts, edges = np.histogram(scores.clip(*span), bins, span, weights=weights)
        return Histogram(edges.tolist(), counts.round().astype(int).tolist(), cutoff)


def take_survey(retrieval: Retrieval, shortlist: Shortlist, allowed: Mask) -> Survey:
    """`shortlist` is of the `allowed` images."""
    gallery, best = retrieval.gallery, shortlist.scored(BEST_DEPTH)
    rest = allowed.copy()
    rest[best.rows] = False
    count = int(np.count_nonzero(rest))
    if 2 * count > len(rest) and not len(gallery.regions):
        rows, points = gallery.images.standing_sample
        sample = retrieval.scorer.scores(points)[rest[rows]]
    else:
        views_each = 1 + len(gallery.regions) // max(len(rest), 1)
        places = spread_rows(count, max(SAMPLED_VIEWS // views_each, FEWEST_SAMPLED))
        sample = retrieval.of(np.flatnonzero(rest)[places]).scores
    return Survey(best.scores, sample, count / max(len(sample), 1))
