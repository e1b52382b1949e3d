"""The spread of scores over a collection, without scoring all of it."""

from dataclasses import dataclass

import numpy as np

from rarefind.common.arrays import Floats
from rarefind.retrieval.shortlist import Shortlist

BEST_DEPTH = 1024
SAMPLED_VECTORS = 2048
FEWEST_SAMPLED = 100


@dataclass(frozen=True)
class Histogram:
    """Of the hits' scores. In a large collection the counts are estimates."""

    edges: list[float]
    counts: list[int]
    cutoff: float
    """The score from which an image is judged a match."""


@dataclass(frozen=True, eq=False)
class ScoreSample:
    best: Floats
    """The scores of the first candidates; in a small collection, of all images."""
    sample: Floats
    """Those of a sample of the rest."""
    copies: float
    """How many images each sampled one stands for."""

    def histogram(self, bins: int, cutoff: float, top: float | None) -> Histogram:
        """Scores above `top` count in the last bin."""
        scores = np.concatenate([self.best, self.sample])
        weights = np.repeat([1, self.copies], [len(self.best), len(self.sample)])
        span = (
            float(scores.min(initial=min(0, cutoff))),
            max(top or float(scores.max(initial=0)), cutoff),
        )
        counts, edges = np.histogram(scores.clip(*span), bins, span, weights=weights)
        return Histogram(edges.tolist(), counts.round().astype(int).tolist(), cutoff)


def sample_scores(shortlist: Shortlist) -> ScoreSample:
    corpus, best = shortlist.scores.corpus, shortlist.first(BEST_DEPTH)
    rest = shortlist.allowed.copy()
    rest[best.rows] = False
    count, images = int(np.count_nonzero(rest)), len(corpus.images.members.rows)
    if 2 * count > images and not len(corpus.regions.sample):
        rows, points = corpus.images.large_sample
        sample = shortlist.scores.scorer.scores(points)[rest[rows]]
    else:
        vectors_each = 1 + len(corpus.regions.members.rows) // max(images, 1)
        size = max(SAMPLED_VECTORS // vectors_each, FEWEST_SAMPLED)
        sample = shortlist.scores.of(corpus.images.members.sample(size, rest)).scores
    return ScoreSample(best.scores, sample, count / max(len(sample), 1))
