"""What a picture's EXIF tags say. A damaged tag counts as absent."""

import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from PIL import Image
from PIL.ExifTags import IFD, Base

_TIMESTAMP = re.compile(r"\s*(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)")
_TIME_TAGS = (Base.DateTimeOriginal, Base.DateTimeDigitized, Base.DateTime)  # best first
_HYPERFIRE_NOTE = struct.Struct("<H20x6H")  # version, then second, minute, hour, month, day, year
_HYPERFIRE_VERSION = 0xF101


@dataclass(frozen=True)
class Tags:
    orientation: int  # EXIF's 1 to 8
    taken: datetime | None
    camera: str | None


def read_tags(image: Image.Image) -> Tags:
    """Read the orientation, the time taken and the camera of an opened picture."""
    found: dict[int, object] = {}
    # Pillow parses each tag as it is asked for, and damage surfaces as any kind of exception.
    with suppress(Exception):
        exif = image.getexif()
        _copy_tags(exif, found, Base.Orientation, Base.Make, Base.Model, Base.DateTime)
        _copy_tags(exif.get_ifd(IFD.Exif), found, Base.MakerNote, *_TIME_TAGS[:2])
    orientation = found.get(Base.Orientation)
    times = [_time(found.get(tag)) for tag in _TIME_TAGS]
    times.insert(1, _hyperfire_time(found.get(Base.MakerNote)))
    return Tags(
        orientation=orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1,
        taken=next(filter(None, times), None),
        camera=_camera(_text(found.get(Base.Make)), _text(found.get(Base.Model))),
    )


def _copy_tags(source: Mapping[int, object], target: dict[int, object], *tags: int) -> None:
    for tag in tags:
        with suppress(Exception):
            target[tag] = source.get(tag)


def _text(value: object) -> str:
    if not isinstance(value, str):
        return ""
    return " ".join(value.partition("\0")[0].split())


def _time(value: object) -> datetime | None:
    match = _TIMESTAMP.match(_text(value))
    if match is None:
        return None
    year, month, day, hour, minute, second = map(int, match.groups())
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:  # a camera whose clock was never set writes zeros
        return None


def _hyperfire_time(note: object) -> datetime | None:
    """Reconyx HyperFire camera traps record the time in their maker's note alone."""
    if not isinstance(note, bytes) or len(note) < _HYPERFIRE_NOTE.size:
        return None
    version, second, minute, hour, month, day, year = _HYPERFIRE_NOTE.unpack_from(note)
    if version != _HYPERFIRE_VERSION:
        return None
    return _time(f"{year:04}:{month:02}:{day:02} {hour:02}:{minute:02}:{second:02}")


def _camera(make: str, model: str) -> str | None:
    """Join maker and model, naming the maker once: many models already start with it."""
    brand = make.partition(" ")[0].casefold()
    return (model if model.casefold().startswith(brand) else f"{make} {model}".strip()) or None
