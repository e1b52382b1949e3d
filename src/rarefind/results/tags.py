"""The matches of many concepts, from one exact pass over the vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarefind.common.arrays import Floats, Rows
from rarefind.estimators.feedback.model import Scorer
from rarefind.estimators.feedback.views import Spaces
from rarefind.results.results import Results
from rarefind.retrieval.scores import Scored, lowest_passing
from rarefind.retrieval.shards import MapShards, Shard, shards
from rarefind.store.searches import DEFAULT_ESTIMATOR


@dataclass(frozen=True, eq=False)
class _Tagger:
    """Finds, for each scorer, the rows of a shard that reach its cutoff, and their scores."""

    spaces: Spaces
    scorers: Sequence[Scorer]
    cutoffs: Sequence[float]

    def __call__(self, shard: Shard) -> list[tuple[Rows, Floats]]:
        blocks = map(self.spaces.points, shard.blocks())
        scores = np.hstack([[each.scores(points) for each in self.scorers] for points in blocks])
        reached = scores >= np.array(self.cutoffs)[:, None]
        return [(shard.rows[at], row[at]) for row, at in zip(scores, reached, strict=True)]


def tag(concepts: Sequence[Results], map_shards: MapShards) -> list[Scored]:
    """Each concept's matches. All are from one `Searcher`."""
    found = iter(_reaching([each for each in concepts if not each.sorted_here], map_shards))
    return [each.matches if each.sorted_here else next(found) for each in concepts]


def _reaching(concepts: Sequence[Results], map_shards: MapShards) -> list[Scored]:
    if not concepts:
        return []
    corpus = concepts[0].ranking.corpus
    if any(each.ranking.estimator != DEFAULT_ESTIMATOR for each in concepts):
        corpus.moments(map_shards)
    cutoffs = [lowest_passing(each.cutoff) for each in concepts]
    tagger = _Tagger(corpus.spaces, [each.ranking.scores.scorer for each in concepts], cutoffs)
    found = [
        (points, reached)
        for points in (corpus.images, corpus.regions)
        for reached in map_shards(tagger, shards(points.stored, points.members.present))
    ]
    tags = []
    for place, results in enumerate(concepts):
        parts = (results.ranking.scores.penalised(points, *each[place]) for points, each in found)
        best = Scored.join([Scored.none(), *parts]).by_image()
        tags.append(results.matches_given(best[best.scores >= cutoffs[place]]))
    return tags
