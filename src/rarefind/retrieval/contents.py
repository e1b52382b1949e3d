"""Which vectors a snapshot has, which views they allow, and what each view's space is fitted to."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from rarefind.common.arrays import Mask, Rows
from rarefind.estimators.feedback.views import PART, TEXTURE, WHOLE
from rarefind.estimators.feedback.weighing import motion
from rarefind.estimators.space import SPACE_SAMPLE, fit_space
from rarefind.retrieval.members import Members
from rarefind.retrieval.stored_views import NONE, StoredViews, ViewColumn
from rarefind.store import Box, Snapshot, Store, Vectors
from rarefind.store.images import Kind
from rarefind.store.views import CLOSE_UP

TEXTURED_SHARE = 0.9
"""Texture counts once nearly all images have it, since one without it would score lower."""
FEWEST_CLOSE_UPS = 8


@dataclass(frozen=True, eq=False)
class SpaceSample:
    sources: list[tuple[Vectors, Rows, Rows]]
    """Each is a file, some of its rows and their checksums."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(sums.tobytes() for *_, sums in self.sources)).hexdigest()

    def fit(self) -> dict[str, Any]:
        return vars(fit_space(np.concatenate([f[rows] for f, rows, _ in self.sources])))


class Contents:
    """`previous` is of an earlier version in the same lineage."""

    def __init__(self, store: Store, snapshot: Snapshot, previous: Contents | None) -> None:
        self._store, self._owners, present = store, snapshot.region_images, snapshot.present

        def members(kind: Kind, vectors: Vectors, present: Mask) -> Members:
            known = getattr(previous, kind).checksums if previous else np.empty(0, np.int64)
            added = store.images.checksums(kind, len(known), len(vectors))
            return Members(vectors, present, np.concatenate([known, added]))

        self.images = members("images", snapshot.vectors, present)
        self.regions = members("regions", snapshot.region_vectors, present[self._owners])
        self._texture: ViewColumn = ViewColumn(
            store, snapshot, TEXTURE, previous._texture if previous else None
        )
        self._close_up: ViewColumn = ViewColumn(
            store, snapshot, CLOSE_UP, previous._close_up if previous else None
        )
        self._motion = motion(self._close_up.strengths)
        fixed = self._motion[present & np.isfinite(self._close_up.strengths)]
        self.fixed_share = len(fixed) / max(len(self.images.rows), 1)
        self.mean_motion = float(fixed.mean()) if len(fixed) else 1.0

        self._views: dict[str, ViewColumn] = {}
        if np.count_nonzero(self._texture.rows[present] != NONE) > TEXTURED_SHARE * present.sum():
            self._views[TEXTURE] = self._texture
        close_ups = np.count_nonzero(self._close_up.rows[present] != NONE)
        if close_ups >= (1 if len(self.regions.rows) else FEWEST_CLOSE_UPS):
            self._views[PART] = self._close_up

    def image_views(self) -> tuple[StoredViews, Rows]:
        """With a digest of each image's."""
        files = {WHOLE: self.images.vectors} | {v: each.vectors for v, each in self._views.items()}
        rows = {WHOLE: np.arange(len(self._motion))} | {v: e.rows for v, e in self._views.items()}
        digests = sum((each.checksums for each in self._views.values()), self.images.checksums)
        return StoredViews(files, rows, self._motion), digests

    def region_views(self) -> tuple[StoredViews, Rows]:
        rows, ones = np.arange(len(self._owners)), np.ones(len(self._owners), np.float32)
        return StoredViews({PART: self.regions.vectors}, {PART: rows}, ones), self.regions.checksums

    def close_up_boxes(self, images: Rows) -> list[Box | None]:
        rows = self._close_up.rows[images]
        boxes = iter(self._store.views.boxes(CLOSE_UP, rows[rows != NONE]))
        return [None if row == NONE else next(boxes) for row in rows.tolist()]

    def space_samples(self) -> dict[str, SpaceSample]:
        """Of present vectors only.

        A new space means a new candidate index, so a large collection leaves out its latest images
        and regions until they are many.
        """
        images, regions = self.images, self.regions
        among, regions_among = images.present, regions.present
        if images.is_large or regions.is_large:
            among = images.settled()
            regions_among = regions.settled() & among[self._owners]

        def of(members: Members, count: int, among: Mask) -> tuple[Vectors, Rows, Rows]:
            rows = members.sample(count, among)
            return members.vectors, rows, members.checksums[rows]

        def of_view(view: ViewColumn, count: int) -> tuple[Vectors, Rows, Rows]:
            rows = images.sample(count, among & (view.rows != NONE))
            return view.vectors, view.rows[rows], view.checksums[rows]

        samples = {WHOLE: [of(images, SPACE_SAMPLE, among)]}
        if TEXTURE in self._views:
            samples[TEXTURE] = [of_view(self._texture, SPACE_SAMPLE)]
        if PART in self._views or len(regions.rows):
            # Ordinary photos stand in for their own parts, so the space must suit them too.
            is_ordinary = among & np.isnan(self._close_up.strengths)
            is_ordinary[self._owners] = False
            samples[PART] = [
                of(images, SPACE_SAMPLE // 2, is_ordinary),
                of(regions, SPACE_SAMPLE // 2, regions_among),
                of_view(self._close_up, SPACE_SAMPLE // 2),
            ]
        return {view: SpaceSample(sources) for view, sources in samples.items()}
