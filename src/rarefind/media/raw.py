"""Cameras' RAW files, developed by LibRaw."""

import io
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from datetime import datetime
from typing import Any, BinaryIO

import rawpy
from PIL import Image

from rarefind.errors import UnreadableImageError
from rarefind.media.color import white_level
from rarefind.media.decode import LARGE_PIXELS, reduce
from rarefind.media.isolation import large_picture
from rarefind.media.picture import Picture, Size, check_size, upright
from rarefind.media.place import Place
from rarefind.media.tags import Tags, exif_tags, read_tags
from rarefind.media.times import camera_time

_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)


def raw_pictures(file: BinaryIO, size: Size, start: Place) -> Iterator[Picture]:
    with _open(file) as raw:
        width, height = raw.sizes.width, raw.sizes.height
        check_size(width, height)
        tags = _tags(file, raw)
        with large_picture() if width * height > LARGE_PIXELS else nullcontext():
            # Half the size needs no interpolation between colours, and is several times quicker.
            is_halved = size.factor(width, height) >= 2
            pixels = raw.postprocess(
                half_size=is_halved, use_camera_wb=True, user_flip=0, user_sat=_white(raw)
            )
            image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
            image = reduce(image, size.factor(*image.size))
    yield upright(image, (width, height), tags)


def raw_time(file: BinaryIO) -> datetime | None:
    with _open(file) as raw:
        return _tags(file, raw).taken


def _open(file: BinaryIO) -> Any:
    file.seek(0)
    raw: Any = rawpy.RawPy()
    try:
        raw.open_buffer(file)
    except rawpy.LibRawError:
        raise UnreadableImageError("damaged, or RAW from a camera that is not supported") from None
    return raw


def _white(raw: Any) -> int | None:
    """The true bit depth's white, where LibRaw assumes too few bits, as for film scanners."""
    brightest = int(raw.raw_image_visible.max())
    return white_level(brightest) if brightest > 4 * raw.white_level else None


def _tags(file: BinaryIO, raw: Any) -> Tags:
    """Most RAW files are TIFFs. Others have their tags in a preview, or where only LibRaw looks."""

    def read_exif() -> Image.Exif:
        file.seek(0)
        (exif := Image.Exif()).load_from_fp(file)
        return exif

    orientation, tags = _ORIENTATION_OF_FLIP[raw.sizes.flip & 7], exif_tags(read_exif)
    if tags.camera is None:
        with suppress(Exception):
            tags = read_tags(Image.open(io.BytesIO(raw.extract_thumb().data), formats=["JPEG"]))
    taken = tags.taken
    if taken is None:
        with suppress(OSError, ValueError):
            if (time := raw.other.timestamp).timestamp() > 0:
                taken = camera_time(time.isoformat())
    return Tags(orientation, taken, tags.camera)
