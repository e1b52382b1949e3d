"""A snapshot of a collection, made ready for ranking."""

from functools import cached_property, partial

import numpy as np

from rarefind.estimators.feedback.learned import Lesson, Recall
from rarefind.estimators.moments import Moments
from rarefind.estimators.space import Floats, Mask, Points, Rows, Space, fit_space
from rarefind.retrieval.cache import Cache
from rarefind.retrieval.point_set import Table, spread_rows
from rarefind.retrieval.shards import MapShards, Shard, shards
from rarefind.store import Snapshot
from rarefind.store.disk import Shelf

WHOLE = -1
"""In place of a region's row: the whole picture."""
SPACE_SAMPLE = 6144
_CACHE_FORMAT = 1


def settled_rows(count: int) -> int:
    """How many of the first rows the space is fitted to.

    It rises in steps, so that a growing collection is seldom encoded again, and depends on the
    count alone, so that the same vectors always rank the same way.
    """
    step = 1 << max(count.bit_length() - (5 if count < 1 << 14 else 2), 0)
    return count - count % step


def _centred_moments(space: Space, shard: Shard) -> Moments:
    blocks = (Moments.of(space.centre(block)) for block in shard.blocks(4096))
    return sum(blocks, Moments.empty(len(space.mean)))


class Gallery:
    """The space, and the images and regions in it. It takes what it can from `previous`."""

    def __init__(
        self, snapshot: Snapshot, shelf: Shelf, lesson: Lesson | None, previous: "Gallery | None"
    ) -> None:
        self.snapshot, self.lesson = snapshot, lesson
        self._settled = (
            settled_rows(len(snapshot.vectors)),
            settled_rows(len(snapshot.region_images)),
        )
        cache = Cache(shelf, f"{_CACHE_FORMAT}/{self._settled}/{snapshot.vectors.shape[1]}")
        self._cache: Cache = cache.stamped(str(lesson and lesson.token))
        if previous and previous._cache == self._cache and previous._precedes(snapshot):
            self.plain_space: Space = previous.plain_space
            self.space: Space = previous.space
        else:
            previous = None
            self.plain_space = cache.fetch("space", Space, lambda: fit_space(self._sample()))
            self.space = (
                self.plain_space.transformed(lesson.transform) if lesson else self.plain_space
            )
        self.images: Table = Table(
            snapshot.vectors, self.space, self._cache, previous.images if previous else None
        )
        self.regions: Table = Table(
            snapshot.region_vectors, self.space, self._cache, previous.regions if previous else None
        )

    @cached_property
    def recall(self) -> Recall | None:
        return Recall(self.lesson.memory, self.space) if self.lesson else None

    def _precedes(self, snapshot: Snapshot) -> bool:
        return self.snapshot.generation <= snapshot.generation

    def _sample(self) -> Floats:
        """A sample of the vectors, of which regions make up at most half."""
        images, regions = self._settled
        region_rows = spread_rows(regions, SPACE_SAMPLE // 2)
        image_rows = spread_rows(images, SPACE_SAMPLE - len(region_rows))
        return np.concatenate(
            [self.snapshot.vectors[image_rows], self.snapshot.region_vectors[region_rows]]
        )

    def moments(self, map_shards: MapShards = map) -> Moments:
        """The exact moments of all centred images. Only those not yet counted are read."""
        saved = self._cache.load("moments")
        total = Moments.empty(len(self.space.mean))
        if saved and saved["count"] <= len(self.images):
            total = Moments(float(saved["count"]), saved["mean"], saved["scatter"])
        if unread := shards(self.images.vectors, int(total.count)):
            total = sum(map_shards(partial(_centred_moments, self.space), unread), total)
            self._cache.save("moments", vars(total))
        return total

    @cached_property
    def region_counts(self) -> Rows:
        return np.bincount(self.snapshot.region_images, minlength=len(self.images))

    @cached_property
    def _regions_by_image(self) -> tuple[Rows, Rows]:
        """The regions sorted by image, and where each image's begin."""
        starts = np.cumsum(self.region_counts) - self.region_counts
        return np.argsort(self.snapshot.region_images, kind="stable"), starts

    def regions_of(self, images: Rows) -> Rows:
        if not len(self.regions):
            return images[:0]
        regions, starts = self._regions_by_image
        counts = self.region_counts[images]
        skips = np.repeat(starts[images] - (np.cumsum(counts) - counts), counts)
        found: Rows = regions[skips + np.arange(counts.sum())]
        return found

    def region_mask(self, allowed: Mask) -> Mask:
        """Which regions belong to allowed images."""
        count = np.count_nonzero(allowed)
        is_most = 2 * count > len(allowed)
        mask = np.full(len(self.regions), is_most)
        if len(self.regions):  # Visiting only the fewer kind is far quicker than a lookup for each.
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
