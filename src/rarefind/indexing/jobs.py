"""The work on some files. The same functions run in threads and on a cluster.

They never touch the collection, and return what is wrong with a file as data.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rarefind.encoders import Encoder
from rarefind.errors import EncoderError, UnreadableImageError
from rarefind.indexing.tiles import tile_boxes
from rarefind.media.crops import crops
from rarefind.media.decode import decode
from rarefind.media.sources import File, open_file, reason
from rarefind.store import Box, ImageRecord

SKETCH_SIDE = 8


class Failure(NamedTuple):
    reason: str
    lasting: bool
    """Whether the file's content is at fault, so that there is no point in trying again."""

    @classmethod
    def of(cls, error: OSError | UnreadableImageError) -> "Failure":
        return cls(reason(error), False) if isinstance(error, OSError) else cls(str(error), True)


class Identified(NamedTuple):
    file: File
    id: str


class RegionJob(NamedTuple):
    file: File
    image: int
    boxes: Sequence[Box] | None
    """None asks for the picture's tiles."""


Encoded = tuple[ImageRecord, NDArray[np.float16]]
EncodedRegions = tuple[Sequence[Box], NDArray[np.float16]]


def identify_files(files: Sequence[File]) -> list[str | Failure]:
    """Each file's id: the first 128 bits of the SHA-256 of all its bytes."""
    results: list[str | Failure] = []
    for file in files:
        try:
            with open_file(*file) as stream:
                digest = hashlib.sha256()
                while block := stream.read(1 << 18):
                    digest.update(block)
            results.append(digest.hexdigest()[:32])
        except OSError as error:
            results.append(Failure.of(error))
    return results


def encode_files(encoder: Encoder, files: Sequence[Identified]) -> list[Encoded | Failure]:
    results: list[Encoded | Failure] = []
    for start in range(0, len(files), encoder.batch_size):
        decoded = [_decode(job, encoder.side) for job in files[start : start + encoder.batch_size]]
        pictures = [each[1] for each in decoded if not isinstance(each, Failure)]
        vectors = iter(_encode(encoder, pictures))
        results += [d if isinstance(d, Failure) else (d[0], next(vectors)) for d in decoded]
    return results


def _decode(job: Identified, side: int) -> tuple[ImageRecord, Image.Image] | Failure:
    try:
        with open_file(*job.file) as stream:
            picture = decode(stream, side)
    except (OSError, UnreadableImageError) as error:
        return Failure.of(error)
    record = ImageRecord(
        job.id,
        picture.width,
        picture.height,
        picture.taken.isoformat(timespec="seconds") if picture.taken else None,
        picture.camera,
        picture.pixel_digest,
        picture.image.resize((SKETCH_SIDE, SKETCH_SIDE), Image.Resampling.BOX).tobytes(),
    )
    return record, picture.image


def encode_regions(encoder: Encoder, jobs: Sequence[RegionJob]) -> list[EncodedRegions | Failure]:
    results: list[EncodedRegions | Failure] = []
    for job in jobs:
        try:
            with open_file(*job.file) as stream:
                boxes = job.boxes
                if boxes is None:
                    picture = decode(stream, 1)
                    boxes = tile_boxes(picture.width, picture.height)
                    stream.seek(0)
                pictures = crops(stream, boxes, encoder.side)
        except (OSError, UnreadableImageError) as error:
            results.append(Failure.of(error))
        else:
            results.append((boxes, _encode(encoder, pictures)))
    return results


def _encode(encoder: Encoder, pictures: Sequence[Image.Image]) -> NDArray[np.float16]:
    if not pictures:
        return np.empty((0, 0), np.float16)
    steps = range(0, len(pictures), encoder.batch_size)
    vectors = np.concatenate([encoder.encode(pictures[i : i + encoder.batch_size]) for i in steps])
    if not (np.abs(vectors) <= np.finfo(np.float16).max).all():
        raise EncoderError(f"{encoder.identity.name} gave values that are NaN or beyond float16.")
    return vectors.astype(np.float16)
