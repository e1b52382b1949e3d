"""What a picture's tags say. A damaged tag counts as absent."""

import struct
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from PIL import Image
from PIL.ExifTags import IFD, Base

from rarefind.media.times import camera_time
from rarefind.media.xmp import xmp_time

_EXPOSURE_TAGS = (Base.ExposureTime, Base.FNumber, Base.ISOSpeedRatings, Base.MakerNote)
_MAIN_TAGS = (Base.Orientation, Base.Make, Base.Model, Base.Software, Base.DateTime)
_SHOT_TAGS = (Base.DateTimeOriginal, Base.DateTimeDigitized, *_EXPOSURE_TAGS)
_HYPERFIRE_VERSION = b"\x01\xf1"
_HYPERFIRE_TIME = "22x6H"  # second, minute, hour, month, day and year


@dataclass(frozen=True)
class Tags:
    orientation: int = 1  # EXIF's 1 to 8
    taken: datetime | None = None
    camera: str | None = None


def read_tags(image: Image.Image) -> Tags:
    """Read the orientation, the time taken and the camera of an opened picture."""
    return exif_tags(image.getexif, image.info.get("xmp"))


def exif_tags(read_exif: Callable[[], Image.Exif], xmp: object = None) -> Tags:
    found: dict[int, object] = {}
    # Pillow parses each tag as it is asked for, and damage surfaces as any kind of exception.
    with suppress(Exception):
        exif = read_exif()
        _copy_tags(exif, found, *_MAIN_TAGS, *_SHOT_TAGS)  # RAW files keep them all here.
        _copy_tags(exif.get_ifd(IFD.Exif), found, *_SHOT_TAGS)
    orientation = found.get(Base.Orientation)
    camera = camera_name(_text(found.get(Base.Make)), _text(found.get(Base.Model)))

    def time(tag: int) -> datetime | None:
        return camera_time(_text(found.get(tag)))

    # DateTime is when the file was last saved, which is the time taken only if a camera saved it.
    is_from_camera = camera and (Base.Software not in found or found.keys() & set(_EXPOSURE_TAGS))
    return Tags(
        orientation=orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1,
        taken=time(Base.DateTimeOriginal)
        or _hyperfire_time(found.get(Base.MakerNote))
        or (xmp_time(xmp) if isinstance(xmp, bytes | str) else None)
        or time(Base.DateTimeDigitized)
        or (time(Base.DateTime) if is_from_camera else None),
        camera=camera,
    )


def camera_name(make: str, model: str) -> str | None:
    """Join maker and model, naming the maker once: many models already start with it."""
    brand = make.partition(" ")[0].casefold()
    return (model if model.casefold().startswith(brand) else f"{make} {model}".strip()) or None


def _copy_tags(source: Mapping[int, object], target: dict[int, object], *tags: int) -> None:
    for tag in tags:
        with suppress(Exception):
            target[tag] = source[tag]


def _text(value: object) -> str:
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    return " ".join(text.partition("\0")[0].split()) if isinstance(text, str) else ""


def _hyperfire_time(note: object) -> datetime | None:
    """Reconyx HyperFire camera traps record the time in their maker's note alone.

    Some write it big-endian, unlike the rest of the note. Only one order gives a month.
    """
    if isinstance(note, bytes) and note.startswith(_HYPERFIRE_VERSION):
        for order in "<>":
            with suppress(struct.error, ValueError):
                second, minute, hour, month, day, year = struct.unpack_from(
                    order + _HYPERFIRE_TIME, note
                )
                return datetime(year, month, day, hour, minute, second)
    return None
