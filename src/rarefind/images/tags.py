"""What a picture's EXIF tags say. A damaged tag counts as absent."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from PIL import Image
from PIL.ExifTags import IFD, Base

_TIMESTAMP = re.compile(r"\s*(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)")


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
        _copy_tags(exif.get_ifd(IFD.Exif), found, Base.DateTimeOriginal, Base.DateTimeDigitized)
    orientation = found.get(Base.Orientation)
    times = (Base.DateTimeOriginal, Base.DateTimeDigitized, Base.DateTime)
    return Tags(
        orientation=orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1,
        taken=next(filter(None, (_time(found.get(tag)) for tag in times)), None),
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


def _camera(make: str, model: str) -> str | None:
    """Join maker and model, naming the maker once: many models already start with it."""
    brand = make.partition(" ")[0].casefold()
    return (model if model.casefold().startswith(brand) else f"{make} {model}".strip()) or None
