"""The work on some files. The same functions run in threads and on a cluster.

They never touch the collection, and return what is wrong with a file as data.
"""

import functools
import hashlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rarefind.encoders import Encoder
from rarefind.encoders.base import CLOSE_UP_SCALE, Floats
from rarefind.errors import EncoderError, UnreadableImageError
from rarefind.indexing.tiles import cut_tiles
from rarefind.media.crops import crops
from rarefind.media.load import load
from rarefind.media.place import START, Place
from rarefind.media.sketches import grey_levels, grey_sketch
from rarefind.media.sources import File, open_file, reason
from rarefind.store import Box
from rarefind.store.views import LatestView

Stored = NDArray[np.float16]


class Failure(NamedTuple):
    reason: str
    lasting: bool
    """Whether the file's content is at fault, so that there is no point in trying again."""

    @classmethod
    def of(cls, error: OSError | UnreadableImageError) -> Failure:
        return cls(reason(error), False) if isinstance(error, OSError) else cls(str(error), True)


class RegionJob(NamedTuple):
    file: File
    image: int
    boxes: Sequence[Box] | None
    """None asks for the picture's tiles."""
    scale: float = 1
    place: Place = START


class EncodedRegion(NamedTuple):
    box: Box
    vector: Stored
    texture: Stored | None


class SketchJob(NamedTuple):
    file: File
    image: int
    side: int
    """The encoder's, so that the sketch is the one that `encode_files` gives."""
    place: Place


class ChangeJob(NamedTuple):
    file: File
    image: int
    basis: int
    sketches: Sequence[bytes]
    """The frame's grey sketch, and then those of its references."""
    before: LatestView | None
    place: Place


class Change(NamedTuple):
    box: Box | None
    strength: float | None
    vector: Stored | None
    """None if there is no box, or it is where it was before."""


def id_of(file: BinaryIO) -> str:
    """The first 128 bits of the SHA-256 of all its bytes."""
    digest = hashlib.sha256()
    while block := file.read(1 << 18):
        digest.update(block)
    return digest.hexdigest()[:32]


def identify_files(files: Sequence[File]) -> list[str | Failure]:
    results: list[str | Failure] = []
    for file in files:
        try:
            with open_file(*file) as stream:
                image_id = id_of(stream)
            results.append(image_id)
        except OSError as error:
            results.append(Failure.of(error))
    return results


def encode_regions(
    encoder: Encoder, jobs: Sequence[RegionJob]
) -> list[list[EncodedRegion] | Failure]:
    """A GPU's batches are filled across jobs, as far as they have one scale."""
    results: list[list[EncodedRegion] | Failure] = []
    for scale, alike in itertools.groupby(jobs, lambda job: job.scale):
        side = round(encoder.side * scale)
        for batch in _batches(list(alike), encoder.batch_size):
            cuts = [or_failure(_cut, job, side) for job in batch]
            parts = [part for cut in cuts if isinstance(cut, dict) for part in cut.values()]
            outputs = iter(encode_pictures(encoder, parts, scale))
            results += [
                [EncodedRegion(box, *next(outputs)) for box in cut]
                if isinstance(cut, dict)
                else cut
                for cut in cuts
            ]
    return results


def _cut(job: RegionJob, side: int) -> dict[Box, Image.Image]:
    if job.boxes is None:
        return cut_tiles(job.file, side, job.place)
    return dict(zip(job.boxes, crops(job.file, job.boxes, side, job.place), strict=True))


def sketch_files(jobs: Sequence[SketchJob]) -> list[bytes | Failure]:
    pictures = (or_failure(load, job.file, job.side, job.place) for job in jobs)
    return [each if isinstance(each, Failure) else grey_sketch(each.image) for each in pictures]


def encode_changes(encoder: Encoder, jobs: Sequence[ChangeJob]) -> list[Change | Failure]:
    from rarefind.descriptors.changes import find_change

    found = [
        find_change(grey_levels(job.sketches[0]), np.stack([*map(_contrast, job.sketches)]))
        for job in jobs
    ]
    moved = {
        job.image: RegionJob(job.file, job.image, [box], CLOSE_UP_SCALE, job.place)
        for job, (box, _) in zip(jobs, found, strict=True)
        if box and not (job.before and job.before.box == box)
    }
    encoded = dict(zip(moved, encode_regions(encoder, [*moved.values()]), strict=True))
    results: list[Change | Failure] = []
    for job, (box, strength) in zip(jobs, found, strict=True):
        if isinstance(regions := encoded.get(job.image), Failure):
            results.append(regions)
        else:
            results.append(Change(box, strength, regions[0].vector if regions else None))
    return results


@functools.lru_cache(256)
def _contrast(sketch: bytes) -> Floats:
    """A frame is a reference for many that were taken near it."""
    from rarefind.descriptors.changes import local_contrast

    return local_contrast(grey_levels(sketch))


def _batches[Result](jobs: Sequence[Result], size: int) -> Iterator[Sequence[Result]]:
    return (jobs[start : start + size] for start in range(0, len(jobs), size))


def or_failure[*Details, Result](
    read: Callable[[*Details], Result], *details: *Details
) -> Result | Failure:
    try:
        return read(*details)
    except (OSError, UnreadableImageError) as error:
        return Failure.of(error)


def encode_pictures(
    encoder: Encoder, pictures: Sequence[Image.Image], scale: float = 1
) -> list[tuple[Stored, Stored | None]]:
    """The vector and any texture of each picture."""

    def stored(values: Floats) -> Stored:
        if not (np.abs(values) <= np.finfo(np.float16).max).all():
            name = encoder.identity.name
            raise EncoderError(f"{name} gave values that are NaN or beyond float16.")
        return values.astype(np.float16)

    outputs: list[tuple[Stored, Stored | None]] = []
    for batch in _batches(pictures, encoder.batch_size):
        vectors, textures = encoder.encode_views(batch, scale)
        outputs += itertools.zip_longest(
            stored(vectors), () if textures is None else stored(textures)
        )
    return outputs
