"""The matches of many concepts, from one exact pass over the vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rarefind.estimators.feedback.model import Model
from rarefind.estimators.space import Floats, Rows
from rarefind.hits import Hits
from rarefind.retrieval.retrieval import Scored
from rarefind.retrieval.shards import MapShards, Shard, shards

if TYPE_CHECKING:
    from rarefind.search import Search


@dataclass(frozen=True, eq=False)
class Tagger:
    """Finds, for each model, the rows of a shard that reach its cutoff, and their scores."""

    models: Sequence[Model]
    cutoffs: Sequence[float]

    def __call__(self, shard: Shard) -> list[tuple[Rows, Floats]]:
        blocks = map(self.models[0].space.points, shard.blocks())
        scores = np.hstack([[model.scores(points) for model in self.models] for points in blocks])
        reached = [
            np.flatnonzero(row >= cut) for row, cut in zip(scores, self.cutoffs, strict=True)
        ]
        return [(shard.rows.start + at, row[at]) for row, at in zip(scores, reached, strict=True)]


def tag(searches: Sequence["Search"], map_shards: MapShards) -> list[Hits]:
    """Each search's matches. The searches are of one collection."""
    if not searches:
        return []
    collection = searches[0].collection
    snapshot = collection.snapshot
    gallery = collection.scorer.gallery(snapshot)
    if any(search.estimator != "default" for search in searches):
        gallery.moments(map_shards)
    rankings = [collection.scorer.fit(gallery, search.record) for search in searches]
    cutoffs = [
        search.cutoff_in(ranking) for search, ranking in zip(searches, rankings, strict=True)
    ]
    tagger = Tagger([ranking.model for ranking in rankings], cutoffs)
    found = [
        (table, result)
        for table in (gallery.images, gallery.regions)
        for result in map_shards(tagger, shards(table.vectors))
    ]
    tags = []
    for place, (search, ranking) in enumerate(zip(searches, rankings, strict=True)):
        views = Scored.join(
            [Scored.none()]
            + [ranking.retrieval.as_views(table, *result[place]) for table, result in found]
        )
        allowed = search.allowed(snapshot)
        matches = ranking.matches_among(views[views.winners()], allowed, cutoffs[place])
        tags.append(search.hits(ranking, matches))
    return tags
