"""Large collections for timing. They are synthetic: blends of three corel5k vectors, with noise."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.feedback.data import Labelled, as_ids
from rarefind import Collection
from rarefind.indexing.supplied import add_vectors
from rarefind.store.views import CLOSE_UP, TEXTURE, ViewRecord

REGIONS_EACH = 25
_BLOCK = 5000


def parents(data: Labelled, count: int) -> np.ndarray:
    """The main ingredient of each blend, whose labels it has."""
    return np.random.default_rng(0).integers(len(data.vectors), size=count)


def blends(data: Labelled, count: int) -> Iterator[tuple[range, np.ndarray]]:
    random, units, first = np.random.default_rng(1), data.prepared(), parents(data, count)
    noise = 0.006 * random.standard_normal((20_000, units.shape[1]), np.float32)
    for start in range(0, count, _BLOCK):
        rows = range(start, min(start + _BLOCK, count))
        ingredients = np.column_stack(
            [first[rows], random.integers(len(units), size=(len(rows), 2))]
        )
        shares = np.sort(random.dirichlet([1, 1, 1], len(rows)).astype(np.float32))[:, ::-1]
        mixed = np.einsum("ij,ijk->ik", shares, units[ingredients])
        yield rows, mixed + noise[random.integers(len(noise), size=len(rows))]


def _add_views(photos: Collection, rows: range, vectors: np.ndarray) -> None:
    """The whole vector stands in for its close-up, and in another order for its texture.

    As in a survey, little has changed in seven frames of ten.
    """
    stored = vectors.astype(np.float16)
    photos._store.views.add(TEXTURE, [*map(ViewRecord, rows)], np.roll(stored, 1, 1))
    close_ups = [ViewRecord(row, (0, 0, 1, 1), 9 if row % 10 < 3 else 1, 0) for row in rows]
    photos._store.views.add(CLOSE_UP, close_ups, stored)


def open_blends(
    data: Labelled, work: Path, count: int, *, regions: bool = False, views: bool = False
) -> Collection:
    """A collection of `count` blends, made on first use. Each hundredth image is at site "a".

    With `regions`, the blends are regions, and an image is the mean of its REGIONS_EACH.
    """
    photos = Collection(
        work / f"{count}{'-regions' * regions}{'-views' * views}.rarefind", "external"
    )
    if len(photos):
        return photos
    with photos._changing(), photos._store.database.writing():
        if regions:
            for rows, vectors in blends(data, count):
                images = np.array(rows) // REGIONS_EACH
                wholes = vectors.reshape(-1, REGIONS_EACH, vectors.shape[1]).mean(axis=1)
                add_vectors(photos._store, [(as_ids(images[::REGIONS_EACH]), wholes, None)])
                boxes = [(image, (0, 0, 0.5, 0.5)) for image in images.tolist()]
                photos._store.images.add_regions(boxes, vectors.astype(np.float16))
        else:
            for rows, vectors in blends(data, count):
                add_vectors(photos._store, [(as_ids(rows), vectors, None)])
                if views:
                    _add_views(photos, rows, vectors)
            photos._store.metadata.set((row, "site", "a") for row in range(0, count, 100))
    return photos
