"""Decode the formats that Pillow reads to upright sRGB, no larger than needed."""

import hashlib
import io
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageChops, ImageFile, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from rarefind.errors import UnreadableImageError
from rarefind.media.color import measured_range, white_level, working_mode
from rarefind.media.failures import decoding
from rarefind.media.formats import PILLOW_FORMATS
from rarefind.media.isolation import large_picture
from rarefind.media.pages import each_page
from rarefind.media.picture import (
    LIMITS,
    MAX_PIXELS,
    TURN_UPRIGHT,
    Damage,
    Picture,
    Size,
    check_size,
    upright,
)
from rarefind.media.pillow_setup import configure_pillow
from rarefind.media.place import Place
from rarefind.media.raw_modes import LOW_BYTE_MODES, change_raw_modes, raw_mode
from rarefind.media.tags import Tags, read_tags
from rarefind.media.tiff import is_negative, load_tiff, page_frames

LARGE_PIXELS = 50_000_000
MOST_OF_JPEG_LOST = 0.25

_HEIF_TURN = re.compile(rb"(\x00\x00\x00\x09irot)[\x01-\x03]")
_STRIP_PIXELS = 1_000_000
_TURN_BACK = {**TURN_UPRIGHT, 6: Image.Transpose.ROTATE_90, 8: Image.Transpose.ROTATE_270}

configure_pillow(MAX_PIXELS)


class UnknownFormatError(UnreadableImageError):
    """No decoder was even tried."""


def decode(file: BinaryIO, side: int, *, preview: bool = False) -> Picture:
    """Decode a file's main picture, reduced by a whole factor that keeps both sides >= `side`.

    A `preview` is only for looking at: just its longest side keeps that size, and it may come
    from a smaller copy that the camera embedded.

    Thread-safe. Raises UnreadableImageError with the reason, which leaves out the path.
    """
    with decoding():
        return _main_picture(file, _open(file), Size(side, preview))


def pillow_pictures(file: BinaryIO, size: Size, start: Place) -> Iterator[Picture | Damage]:
    """The main picture, or the pages of a TIFF from `start` on."""
    image = _open(file)
    frames = page_frames(image) if isinstance(image, TiffImageFile) else [0]
    if len(frames) == 1:
        yield _main_picture(file, _open(file) if image.format == "TIFF" else image, size)
        return

    def page(index: int) -> Picture:
        image.seek(frames[index])
        check_size(*image.size)
        return _picture(image, size, lambda: _open(file, frames[index]))

    yield from each_page(len(frames), page, start)


def _main_picture(file: BinaryIO, image: ImageFile.ImageFile, size: Size) -> Picture:
    try:
        picture = _picture(image, size, lambda: _open(file))
    except OSError:
        if image.format not in ("JPEG", "MPO") or not (cut := _cut_jpeg(file, size)):
            raise
        return cut
    if image.format == "HEIF" and not size.preview:
        return replace(picture, pixel_digest=_heif_digest(file, image))
    return picture


def _cut_jpeg(file: BinaryIO, size: Size) -> Picture | None:
    """A JPEG that stops a little early, as viewers show it: grey in the rows that are lost."""
    file.seek(0)
    ended = io.BytesIO(file.read().rstrip(b"\0\xff") + b"\xff\xd9")  # Cards pad with either.
    probe = _open(ended)
    probe.draft("L", (1, 1))
    rows = np.asarray(probe).reshape(probe.height, -1)
    is_lost = (np.abs(rows.astype(int) - 128) <= 1).all(axis=1)
    if is_lost[-1 - int(MOST_OF_JPEG_LOST * len(rows)) :].all():
        return None
    return _picture(_open(ended), size, lambda: _open(ended))


def _picture(
    image: ImageFile.ImageFile, size: Size, reopen: Callable[[], ImageFile.ImageFile]
) -> Picture:
    width, height = image.size
    if size.preview or image.format != "HEIF":  # a HEIF draft is the re-encoded thumbnail
        scale = size.side / (max if size.preview else min)(image.size)
        image.draft(None, (max(1, int(width * scale)), max(1, int(height * scale))))

    # A progressive JPEG is held whole while it is decoded, even at a reduced scale.
    held = width * height if image.info.get("progressive") else image.width * image.height
    with large_picture() if held > LARGE_PIXELS else nullcontext():
        stored, tags = _stored_pixels(image, size.factor(*image.size), reopen)
    if tags.orientation >= 5 and image.format == "TIFF":  # Pillow gives a TIFF's size upright
        width, height = height, width
    picture = upright(stored, (width, height), tags, image.info.get("icc_profile"))
    if is_negative(image):
        return replace(picture, image=ImageChops.invert(picture.image))
    return picture


def _heif_digest(file: BinaryIO, image: Image.Image) -> bytes:
    """Its pixels come turned already, but turning keeps the counts of their levels."""
    if image.width % 2 or image.height % 2:  # Then libheif also resamples colours as it turns.
        file.seek(0)
        image = _open(io.BytesIO(_HEIF_TURN.sub(b"\\1\0", file.read())))
    return hashlib.sha256(np.array(image.histogram(), "<i8").tobytes()).digest()[:16]


def _open(file: BinaryIO, frame: int = 0) -> ImageFile.ImageFile:
    """Read the header, and refuse what is no picture or too large a one."""
    try:
        image = _identify(file)
    except UnidentifiedImageError:
        if file.seek(0, io.SEEK_END) == 0:
            raise UnreadableImageError("the file is empty") from None
        raise UnknownFormatError("not a supported picture, or its header is damaged") from None
    except Image.DecompressionBombError:
        raise UnreadableImageError(f"its size exceeds {LIMITS}; shrink or split it") from None
    if frame:
        image.seek(frame)
    check_size(*image.size)
    return image


def _identify(file: BinaryIO) -> ImageFile.ImageFile:
    try:
        return Image.open(file, formats=PILLOW_FORMATS)
    except OSError, ValueError, ArithmeticError:
        file.seek(0)
        start = file.read(12)
        is_jpeg = start.startswith(b"\xff\xd8")
        if not is_jpeg and start[4:] != b"ftypavif":
            raise
    # These two parse EXIF as they open, and give up on damage. Under another label they skip it.
    content, label = start + file.read(), b"Exif\0\0" if is_jpeg else b"Exif"
    image = Image.open(io.BytesIO(content.replace(label, label.upper(), 1)), formats=PILLOW_FORMATS)
    if is_jpeg:  # for the tags that are whole; an AVIF keeps its rotation elsewhere
        image.info["exif"] = content.partition(label)[2]
    return image


def _stored_pixels(
    image: ImageFile.ImageFile, factor: int, reopen: Callable[[], ImageFile.ImageFile]
) -> tuple[Image.Image, Tags]:
    """Load and reduce the pixels, before any tag has turned them or changed their colours."""
    has_low_bytes = raw_mode(image) in LOW_BYTE_MODES
    pixels, tags = _load(image)
    if has_low_bytes:
        brightest = 256 * max(i % 256 for i, count in enumerate(pixels.histogram()) if count)
        white = white_level(brightest + 255) or 65535
        if white < 65535:  # such as 12 bits stored in 16, whose high bytes are all but black
            high = reduce(pixels, factor, gain=256 * 255 / white)
            low_bytes = reopen()
            change_raw_modes(low_bytes, LOW_BYTE_MODES)
            low = reduce(_load(low_bytes)[0], factor, gain=255 / white)
            return ImageChops.add(high, low), tags
    return reduce(pixels, factor), tags


def _load(image: ImageFile.ImageFile) -> tuple[Image.Image, Tags]:
    if not isinstance(image, TiffImageFile):
        image.load()
        return image, read_tags(image)  # a PNG's tags may follow its pixels
    # Loading a TIFF turns it upright and drops the tag; the digest needs it as it was stored.
    tags = read_tags(image)
    pixels = load_tiff(image)
    return pixels if tags.orientation == 1 else pixels.transpose(_TURN_BACK[tags.orientation]), tags


def reduce(image: Image.Image, factor: int, gain: float = 1) -> Image.Image:
    """Average blocks of pixels, strip by strip so that no second full-size copy is made."""
    mode = working_mode(image)
    if factor == 1 and gain == 1 and mode != "F":
        return image.convert(mode)
    measured = measured_range(image) if mode == "F" else None
    width, height = image.size
    reduced = Image.new(mode, (-(-width // factor), -(-height // factor)))
    step = factor * max(1, _STRIP_PIXELS // (width * factor))
    for top in range(0, height, step):
        strip = image.crop((0, top, width, min(top + step, height)))
        if gain != 1:
            strip = strip.point(lambda level: min(255, round(level * gain)))
        strip = strip.convert(mode)
        if measured:  # Before averaging, which would smear a no-data value into its neighbours.
            strip = Image.fromarray(np.asarray(strip).clip(*measured))
        reduced.paste(strip.reduce(factor), (0, top // factor))
    return reduced
