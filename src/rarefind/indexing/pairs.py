"""A RAW file and the JPEG that its camera saved beside it are one image, under the JPEG's id."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rarefind.indexing.jobs import Failure, identify_files, or_failure
from rarefind.media.formats import DEVELOPED_SUFFIXES
from rarefind.media.load import load, time_taken
from rarefind.media.picture import Picture
from rarefind.media.sketches import COLOUR_SIDE, colour_sketch
from rarefind.media.sources import File
from rarefind.store import Store

_SECONDS_APART = 2
_LEAST_CORRELATION = 0.6


class RawJob(NamedTuple):
    file: File
    partner: tuple[File, str] | None
    """The JPEG of the same name, and its id."""


def developed_stem(path: str) -> str | None:
    """The path less its suffix, if it could be a RAW file's partner."""
    stem, suffix = os.path.splitext(path)
    return stem if suffix.lower() in DEVELOPED_SUFFIXES else None


def raw_job(store: Store, raw: File) -> RawJob:
    stem = os.path.splitext(raw.path)[0]
    for file in store.files.with_stem(stem):
        if developed_stem(file.path) == stem and file.image is not None and not file.missing:
            return RawJob(raw, (File(file.path), store.images.ids([file.image])[0]))
    return RawJob(raw, None)


def identify_raws(jobs: Sequence[RawJob]) -> list[str | Failure]:
    return [
        partner[1]
        if partner and or_failure(_is_one_shot, raw, partner[0]) is True
        else identify_files([raw])[0]
        for raw, partner in jobs
    ]


def _is_one_shot(raw: File, developed: File) -> bool:
    """A name alone would not do, since cameras count their files from 1 again."""
    picture = load(developed, COLOUR_SIDE, preview=True)
    if picture.taken and (taken := time_taken(raw)):
        return abs((taken - picture.taken).total_seconds()) <= _SECONDS_APART
    first, second = _layout(picture), _layout(load(raw, COLOUR_SIDE))
    return bool(first @ second >= _LEAST_CORRELATION)


def _layout(picture: Picture) -> np.ndarray:
    cells = np.frombuffer(colour_sketch(picture.image), np.uint8).reshape(-1, 3).mean(axis=1)
    cells -= cells.mean()
    return np.asarray(cells / max(float(np.linalg.norm(cells)), 1))
