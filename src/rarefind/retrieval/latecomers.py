"""Score a few images in the spaces of a corpus that may be older than they are."""

import numpy as np

from rarefind.common.arrays import Rows
from rarefind.estimators.feedback.views import PART, TEXTURE, WHOLE, Views
from rarefind.estimators.feedback.weighing import motion
from rarefind.retrieval.corpus import NO_REGION, Corpus
from rarefind.retrieval.scores import ImageScores, Scored
from rarefind.retrieval.stored_views import NONE, StoredViews
from rarefind.store import Box, Store
from rarefind.store.views import CLOSE_UP, LatestView

_NO_VIEW = LatestView(NONE, None, None, None)


class Latecomers:
    """`rows` are distinct and rising. They have the views that the corpus uses, and no others."""

    def __init__(self, store: Store, corpus: Corpus, rows: Rows) -> None:
        self._store, self.rows = store, rows
        self._close_ups = self._latest(CLOSE_UP)
        files, view_rows = {WHOLE: store.images.vectors("images")}, {WHOLE: rows}
        for view, name in (TEXTURE, TEXTURE), (PART, CLOSE_UP):
            if view in corpus.images.stored.files:
                files[view] = store.views.vectors(name)
                view_rows[view] = np.array([each.row for each in self._latest(name)])
        strengths = np.array([each.strength for each in self._close_ups], np.float32)
        self.points = corpus.spaces.points(StoredViews(files, view_rows, motion(strengths)).read())

        has_regions = len(corpus.regions.sample) > 0
        regions = [
            store.images.regions_of(row) if has_regions else rows[:0] for row in rows.tolist()
        ]
        self._regions, self._counts = np.concatenate(regions), np.array([*map(len, regions)])
        if len(self._regions):
            vectors = store.images.vectors("regions")[self._regions]
            self._region_points = corpus.spaces.points(Views.of({PART: vectors}))

    def scored(self, scores: ImageScores) -> Scored:
        """In the order of `rows`."""
        rows, counts, scorer = self.rows, self._counts, scores.scorer
        whole = Scored(rows, scorer.scores(self.points), np.full_like(rows, NO_REGION))
        if not len(self._regions):
            return whole
        values = scorer.scores(self._region_points) - scores.penalties_for(counts).repeat(counts)
        return Scored.join([whole, Scored(rows.repeat(counts), values, self._regions)]).by_image()

    def boxes(self, scored: Scored) -> list[Box | None]:
        return [
            close_up.box if region == NO_REGION else self._store.images.boxes([region])[0]
            for region, close_up in zip(scored.regions.tolist(), self._close_ups, strict=True)
        ]

    def _latest(self, view: str) -> list[LatestView]:
        found = self._store.views.latest(view, self.rows)
        return [found.get(row, _NO_VIEW) for row in self.rows.tolist()]
