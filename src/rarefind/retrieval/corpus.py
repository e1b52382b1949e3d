"""A snapshot of a collection, made ready for ranking."""

import hashlib
import zlib
from functools import cached_property, partial

import numpy as np

from rarefind.common.arrays import Floats, Mask, Rows
from rarefind.estimators.feedback.learned import LearnedModel, Priors
from rarefind.estimators.moments import Moments
from rarefind.estimators.space import SPACE_SAMPLE, Points, Space, fit_space
from rarefind.retrieval.members import Members, fit_in_memory
from rarefind.retrieval.point_set import PointSet
from rarefind.retrieval.shards import MapShards, Shard, shards
from rarefind.store import Snapshot, Store
from rarefind.store.cache import Cache
from rarefind.store.images import Kind

WHOLE = -1
"""In place of a region's row: the whole picture."""
_CACHE_FORMAT = 2


def may_need_index(snapshot: Snapshot) -> bool:
    both = snapshot.vectors, snapshot.region_vectors
    return not all(fit_in_memory(len(vectors), vectors) for vectors in both)


class Corpus:
    """The space, and the images and regions in it. It takes what still holds from `previous`."""

    def __init__(
        self,
        store: Store,
        snapshot: Snapshot,
        learned: LearnedModel | None,
        previous: "Corpus | None",
    ) -> None:
        self.snapshot, self.learned = snapshot, learned
        if previous and previous.snapshot.version.lineage != snapshot.version.lineage:
            previous = None
        images = _members(store, snapshot, "images", previous.images if previous else None)
        regions = _members(store, snapshot, "regions", previous.regions if previous else None)
        sample = _space_sample(images, regions, snapshot.region_images)

        # All that follows from the space is stamped with the vectors that it was fitted to.
        checksums = np.concatenate([members.checksums[rows] for members, rows in sample])
        cache = Cache(store.cache.folder / "ranking").stamped(
            _CACHE_FORMAT,
            snapshot.version.lineage,
            snapshot.vectors.shape[1],
            hashlib.sha256(checksums.tobytes()).hexdigest(),
        )
        self._cache: Cache = cache.stamped(learned and learned.token)
        if previous and previous._cache == self._cache:
            self.plain_space: Space = previous.plain_space
            self.priors: Priors = previous.priors
        else:
            previous = None
            self.plain_space = Space(**cache.arrays("space", lambda: vars(_fit_space(sample))))
            self.priors = Priors(self.plain_space, learned)
        self.space: Space = self.priors.space
        self.images: PointSet = PointSet(
            images, self.space, self._cache, previous.images if previous else None
        )
        self.regions: PointSet = PointSet(
            regions, self.space, self._cache, previous.regions if previous else None
        )

    def moments(self, map_shards: MapShards = map) -> Moments:
        """The exact moments of the centred images. Only those added since last time are read."""
        present, total, start = self.snapshot.present, Moments.empty(len(self.space.mean)), 0
        saved = self._cache.load("moments")
        if saved and saved["presence"] == zlib.crc32(present[: saved["rows"]].data):
            total = Moments(float(saved["count"]), saved["mean"], saved["scatter"])
            start = int(saved["rows"])
        if unread := shards(self.images.vectors, present, start):
            total = sum(map_shards(partial(_centred_moments, self.space), unread), total)
            counted = {"rows": len(present), "presence": zlib.crc32(present.data)}
            self._cache.save("moments", vars(total) | counted)
        return total

    @cached_property
    def region_counts(self) -> Rows:
        return np.bincount(self.snapshot.region_images, minlength=len(self.snapshot.present))

    @cached_property
    def _regions_by_image(self) -> tuple[Rows, Rows]:
        """The regions sorted by image, and where each image's begin."""
        starts = np.cumsum(self.region_counts) - self.region_counts
        return np.argsort(self.snapshot.region_images, kind="stable"), starts

    def regions_of(self, images: Rows) -> Rows:
        if not len(self.regions.vectors):
            return images[:0]
        regions, starts = self._regions_by_image
        counts = self.region_counts[images]
        skips = np.repeat(starts[images] - (np.cumsum(counts) - counts), counts)
        found: Rows = regions[skips + np.arange(counts.sum())]
        return found

    def region_mask(self, allowed: Mask) -> Mask:
        """Which regions belong to allowed images."""
        # Visiting only the fewer kind is far quicker than a look-up for each region.
        is_most = 2 * np.count_nonzero(allowed) > len(allowed)
        mask = np.full(len(self.regions.vectors), is_most)
        mask[self.regions_of(np.flatnonzero(allowed != is_most))] = not is_most
        return mask

    def points(self, images: Rows, regions: Rows) -> Points:
        """The point of each region, or of its image where the region is WHOLE."""
        points, is_region = self.images.points(images), regions != WHOLE
        if is_region.any():
            points[is_region] = self.regions.points(regions[is_region])
        return points

    def vectors(self, images: Rows, regions: Rows) -> Floats:
        """Likewise, the stored vectors."""
        vectors = self.images.vectors[images]
        vectors[regions != WHOLE] = self.regions.vectors[regions[regions != WHOLE]]
        return vectors


def _members(store: Store, snapshot: Snapshot, kind: Kind, previous: PointSet | None) -> Members:
    vectors, present = snapshot.vectors, snapshot.present
    if kind == "regions":
        vectors, present = snapshot.region_vectors, present[snapshot.region_images]
    known = np.empty(0, np.int64) if previous is None else previous.members.checksums
    added = store.images.checksums(kind, len(known), len(vectors))
    return Members(vectors, present, np.concatenate([known, added]))


def _space_sample(images: Members, regions: Members, owners: Rows) -> list[tuple[Members, Rows]]:
    """Present vectors, of which regions make up at most half.

    A new space means a new candidate index, so a large collection leaves out its latest vectors
    until they are many.
    """
    among = regions_among = None
    if images.is_large or regions.is_large:
        among = images.settled()
        regions_among = regions.settled() & among[owners]
    region_rows = regions.sample(SPACE_SAMPLE // 2, regions_among)
    return [(images, images.sample(SPACE_SAMPLE - len(region_rows), among)), (regions, region_rows)]


def _fit_space(sample: list[tuple[Members, Rows]]) -> Space:
    return fit_space(np.concatenate([members.vectors[rows] for members, rows in sample]))


def _centred_moments(space: Space, shard: Shard) -> Moments:
    blocks = (Moments.of(space.centre(block)) for block in shard.blocks(4096))
    return sum(blocks, Moments.empty(len(space.mean)))
