"""Turn whole files into images. Like all jobs, these run in threads and on a cluster."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rarefind.encoders import Encoder, is_pretrained
from rarefind.errors import UnreadableImageError
from rarefind.indexing.jobs import Failure, Stored, encode_pictures, id_of, or_failure
from rarefind.media.failures import DecoderStoppedError
from rarefind.media.formats import CLIP_SUFFIXES, RAW_SUFFIXES, suffix_of
from rarefind.media.load import More, Source, load, load_stretch
from rarefind.media.picture import Damage, Picture
from rarefind.media.place import Place
from rarefind.media.sketches import colour_sketch, detail_sketch, grey_sketch
from rarefind.media.sources import File, open_file
from rarefind.store import ImageRecord
from rarefind.store.readings import State

_MOST_BYTES_HELD = 64 << 20
_REDRAWN_LEVELS = 8
"""A sketch that moves less than this differs only by its decoder's version."""


class Identified(NamedTuple):
    file: File
    id: str | None
    """None leaves that to be found as the file is read, if it `is_read_whole`."""
    after: Place | None = None
    """The last page or frame that is indexed already."""


class Encoded(NamedTuple):
    record: ImageRecord
    vector: Stored
    texture: Stored | None
    sketch: bytes | None
    """The grey one, if the encoder gives close-ups."""


@dataclass
class Reading:
    """The images in a stretch of one file."""

    id: str
    images: list[Encoded] = field(default_factory=list)
    state: State = "finished"
    problem: str | None = None


class RereadJob(NamedTuple):
    file: File
    image: int
    known: ImageRecord


class Reread(NamedTuple):
    record: ImageRecord
    vectors: tuple[Stored, Stored | None] | None
    """The vector and any texture, if the picture now looks different."""


def is_read_whole(file: File) -> bool:
    """Whether it fits in memory, and its bytes alone say how to decode it."""
    by_name = CLIP_SUFFIXES | RAW_SUFFIXES | {".pdf"}
    return file.stamp[0] <= _MOST_BYTES_HELD and suffix_of(file.path) not in by_name


def encode_files(encoder: Encoder, jobs: Sequence[Identified]) -> list[Reading | Failure]:
    """A GPU's batches are filled across files, and no more pictures than that are held."""
    results: list[Reading | Failure] = []
    waiting: list[tuple[Reading, str, Picture]] = []
    is_sketched = is_pretrained(encoder.identity.name)

    def encode_waiting() -> None:
        outputs = encode_pictures(encoder, [picture.image for *_, picture in waiting])
        for (reading, image_id, picture), output in zip(waiting, outputs, strict=True):
            sketch = grey_sketch(picture.image) if is_sketched else None
            reading.images.append(Encoded(_record(image_id, picture), *output, sketch))
        waiting.clear()

    for job in jobs:
        reading, has_begun = Reading(job.id or ""), job.after is not None
        for found in _read_on(job, encoder.side, reading):
            if isinstance(found, Failure):
                results.append(found)
                break
            image_id = _later_id(reading.id, found.place) if has_begun else reading.id
            waiting.append((reading, image_id, found))
            has_begun = True
            if len(waiting) == encoder.batch_size:
                encode_waiting()
        else:
            results.append(reading if has_begun else Failure(reading.problem or "no picture", True))
    encode_waiting()
    return results


def _read_on(job: Identified, side: int, reading: Reading) -> Iterator[Picture | Failure]:
    """Yields the pictures, and notes in `reading` what became of the rest."""
    last = job.after
    source: Source = job.file
    try:
        if job.id is None:
            with open_file(*job.file) as stream:
                source = stream.read()
            reading.id = id_of(io.BytesIO(source))
        for found in load_stretch(source, side, job.after):
            if isinstance(found, More):
                reading.state = "unfinished"
            elif isinstance(found, Damage):
                reading.problem = reading.problem or found.reason
            else:
                last = found.place
                yield found
    except UnreadableImageError as error:
        reading.state = "stopped" if isinstance(error, DecoderStoppedError) else "finished"
        reading.problem = f"after {last}: {error}" if last else str(error)
    except OSError as error:
        yield Failure.of(error)


def _later_id(file_id: str, place: Place) -> str:
    number = place.page or round(1000 * (place.time or 0))
    return hashlib.sha256(f"{file_id}/{number}".encode()).hexdigest()[:32]


def _record(image_id: str, picture: Picture) -> ImageRecord:
    return ImageRecord(
        image_id,
        picture.width,
        picture.height,
        picture.taken.isoformat(timespec="seconds") if picture.taken else None,
        picture.camera,
        picture.pixel_digest,
        colour_sketch(picture.image),
        detail_sketch(picture.image),
        picture.place.page,
        picture.place.time,
    )


def reread_files(encoder: Encoder, jobs: Sequence[RereadJob]) -> list[Reread | Failure]:
    """The first picture of files that an earlier release read."""

    def reread(job: RereadJob) -> Reread:
        picture = load(job.file, encoder.side)
        record = _record(job.known.id, picture)
        before, now = (np.frombuffer(r.sketch or b"", np.uint8) for r in (job.known, record))
        is_redrawn = np.abs(now.astype(int) - before).max() >= _REDRAWN_LEVELS
        return Reread(record, encode_pictures(encoder, [picture.image])[0] if is_redrawn else None)

    return [or_failure(reread, job) for job in jobs]
