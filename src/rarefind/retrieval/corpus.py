"""A snapshot of a collection, made ready for ranking."""

import zlib
from functools import cached_property, partial

import numpy as np

from rarefind.common.arrays import Mask, Rows
from rarefind.common.threads import in_parallel
from rarefind.estimators.feedback.learned import LearnedModel, Priors
from rarefind.estimators.feedback.views import WHOLE, Points, Spaces, Views
from rarefind.estimators.moments import Moments
from rarefind.estimators.space import Space
from rarefind.retrieval.contents import Contents, SpaceSample
from rarefind.retrieval.members import fit_in_memory
from rarefind.retrieval.point_set import PointSet
from rarefind.retrieval.shards import MapShards, Shard, shards
from rarefind.store import Snapshot, Store
from rarefind.store.cache import Cache

NO_REGION = -1
"""In place of a region's row: the image itself."""
_CACHE_FORMAT = 3


def may_need_index(snapshot: Snapshot) -> bool:
    both = snapshot.vectors, snapshot.region_vectors
    return not all(fit_in_memory(len(vectors), vectors) for vectors in both)


class Corpus:
    """The spaces, and the images and regions in them. It takes what still holds from `previous`."""

    def __init__(
        self,
        store: Store,
        snapshot: Snapshot,
        learned: LearnedModel | None,
        previous: Corpus | None,
    ) -> None:
        self.snapshot, self.learned = snapshot, learned
        if previous and previous.snapshot.version.lineage != snapshot.version.lineage:
            previous = None
        self.contents: Contents = Contents(store, snapshot, previous.contents if previous else None)
        contents, dimensions = self.contents, snapshot.vectors.shape[1]

        # All that follows from a space is stamped with the vectors that it was fitted to.
        samples, cache = contents.space_samples(), Cache(store.cache.folder / "ranking")
        cache = cache.stamped(_CACHE_FORMAT, snapshot.version.lineage, dimensions)
        digests = [sample.digest for sample in samples.values()]
        self._cache: Cache = cache.stamped(*samples, *digests, learned and learned.token)
        if previous and previous._cache == self._cache:
            fitted = previous.plain_spaces.each
        else:
            previous = None
            spaces_of_views = in_parallel(partial(_kept_space, cache), [*samples.items()])
            fitted = dict(zip(samples, spaces_of_views, strict=True))
        spaces = Spaces.of(fitted, contents.fixed_share, contents.mean_motion)
        self.plain_spaces: Spaces = spaces.with_part_share(float(contents.regions.present.any()))
        self.priors = Priors(self.plain_spaces, learned)
        self.spaces: Spaces = self.priors.spaces
        earlier = (previous.images, previous.regions) if previous else (None, None)
        self.images: PointSet = PointSet(
            contents.images, *contents.image_views(), self.spaces, self._cache, earlier[0]
        )
        self.regions: PointSet = PointSet(
            contents.regions, *contents.region_views(), self.spaces, self._cache, earlier[1]
        )

    def moments(self, map_shards: MapShards = map) -> Moments:
        """The exact moments of the centred images. Only those added since last time are read."""
        present, total, start = self.snapshot.present, Moments.empty(len(self.spaces.whole.mean)), 0
        saved = self._cache.load("moments")
        if saved and saved["presence"] == zlib.crc32(present[: saved["rows"]].data):
            total = Moments(float(saved["count"]), saved["mean"], saved["scatter"])
            start = int(saved["rows"])
        if unread := shards(self.images.stored, present, start):
            total = sum(map_shards(partial(_centred_moments, self.spaces.whole), unread), total)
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
        """The point of each region, or of its image where there is NO_REGION."""
        if (is_image := regions == NO_REGION).all():
            return self.images.points(images)
        parts = [self.images.points(images[is_image]), self.regions.points(regions[~is_image])]
        return Points.join(parts)[_interleaving(is_image)]

    def views(self, images: Rows, regions: Rows) -> Views:
        """Likewise, the stored vectors."""
        is_image = regions == NO_REGION
        parts = self.images.stored[images[is_image]], self.regions.stored[regions[~is_image]]
        return Views.join([part.read() for part in parts if len(part) or part is parts[0]])[
            _interleaving(is_image)
        ]


def _kept_space(cache: Cache, view_and_sample: tuple[str, SpaceSample]) -> Space:
    view, sample = view_and_sample
    return Space(**cache.stamped(sample.digest).arrays(f"space-{view}", sample.fit))


def _interleaving(is_first: Mask) -> Rows:
    """Puts two lists that were joined end to end back in their first order."""
    return np.argsort(np.argsort(~is_first, kind="stable"))


def _centred_moments(space: Space, shard: Shard) -> Moments:
    blocks = (Moments.of(space.centre(block.vectors[WHOLE])) for block in shard.blocks(4096))
    return sum(blocks, Moments.empty(len(space.mean)))
