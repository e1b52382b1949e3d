"""Decode a picture file to upright sRGB, no larger than needed."""

import hashlib
import io
import threading
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from typing import BinaryIO

from PIL import Image, ImageChops, ImageFile, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from rarefind.errors import UnreadableImageError
from rarefind.media.color import to_srgb, white_level, working_mode
from rarefind.media.formats import PILLOW_FORMATS
from rarefind.media.pillow_setup import configure_pillow
from rarefind.media.raw_modes import LOW_BYTE_MODES, change_raw_modes, raw_mode
from rarefind.media.tags import Tags, read_tags
from rarefind.media.tiff import is_negative, load_tiff

MAX_PIXELS = 400_000_000
MAX_SIDE = 500_000

_LIMITS = f"the limit of {MAX_PIXELS // 10**6} megapixels or {MAX_SIDE:,} pixels a side"
_LARGE_PIXELS = 50_000_000
_STRIP_PIXELS = 1_000_000
_one_large_picture = threading.Lock()  # so that peak memory does not grow with the cores

_TURN_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TURN_BACK = {**_TURN_UPRIGHT, 6: Image.Transpose.ROTATE_90, 8: Image.Transpose.ROTATE_270}

configure_pillow(MAX_PIXELS)


@dataclass(frozen=True)
class Picture:
    """A decoded picture, and what its file says about it."""

    image: Image.Image  # upright 8-bit sRGB, reduced
    width: int  # of the full upright original
    height: int
    taken: datetime | None  # naive local time
    camera: str | None
    pixel_digest: bytes  # the same for files that differ only in tags, at one `side`


def decode(file: BinaryIO, side: int, *, preview: bool = False) -> Picture:
    """Decode a file's main picture, reduced by a whole factor that keeps both sides >= `side`.

    A `preview` is only for looking at: just its longest side keeps that size, and it may come
    from a smaller copy that the camera embedded.

    Thread-safe. Raises UnreadableImageError with the reason, which leaves out the path.
    """
    try:
        return _decode(file, side, preview)
    except UnreadableImageError:
        raise
    except MemoryError:
        raise UnreadableImageError("not enough memory to decode it") from None
    except Exception as error:  # decoders report damage with any kind of exception
        detail = " ".join(str(error).split())
        raise UnreadableImageError(f"damaged or incomplete: {detail}") from error


def _decode(file: BinaryIO, side: int, preview: bool) -> Picture:
    image = _open(file)
    width, height = image.size
    kept_side = max if preview else min
    if preview or image.format != "HEIF":  # a HEIF draft is the re-encoded thumbnail
        scale = side / kept_side(image.size)
        image.draft(None, (max(1, int(width * scale)), max(1, int(height * scale))))
    factor = max(1, kept_side(image.size) // side)

    # A progressive JPEG is held whole while it is decoded, even at a reduced scale.
    held = width * height if image.info.get("progressive") else image.width * image.height
    with _one_large_picture if held > _LARGE_PIXELS else nullcontext():
        stored, tags = _stored_pixels(file, image, factor)
    digest = hashlib.sha256(stored.tobytes())
    digest.update(f"{min(width, height)}x{max(width, height)}".encode())

    upright = to_srgb(stored, image.info.get("icc_profile"))
    if is_negative(image):
        upright = ImageChops.invert(upright)
    if tags.orientation != 1:
        upright = upright.transpose(_TURN_UPRIGHT[tags.orientation])
    if tags.orientation >= 5 and image.format != "TIFF":  # Pillow gives a TIFF's size upright
        width, height = height, width
    upright.info = {}
    return Picture(upright, width, height, tags.taken, tags.camera, digest.digest()[:16])


def _open(file: BinaryIO) -> ImageFile.ImageFile:
    """Read the header, and refuse what is no picture or too large a one."""
    try:
        image = _identify(file)
    except UnidentifiedImageError:
        if file.seek(0, io.SEEK_END) == 0:
            raise UnreadableImageError("the file is empty") from None
        raise UnreadableImageError("not a supported picture, or its header is damaged") from None
    except Image.DecompressionBombError:
        raise UnreadableImageError(f"its size exceeds {_LIMITS}; shrink or split it") from None
    if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
        raise UnreadableImageError(
            f"{image.width:,} x {image.height:,} pixels exceeds {_LIMITS}; shrink or split it"
        )
    return image


def _identify(file: BinaryIO) -> ImageFile.ImageFile:
    try:
        return Image.open(file, formats=PILLOW_FORMATS)
    except (OSError, ValueError, ArithmeticError):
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
    file: BinaryIO, image: ImageFile.ImageFile, factor: int
) -> tuple[Image.Image, Tags]:
    """Load and reduce the pixels, before any tag has turned them or changed their colours."""
    has_low_bytes = raw_mode(image) in LOW_BYTE_MODES
    pixels, tags = _load(image)
    if has_low_bytes:
        brightest = 256 * max(i % 256 for i, count in enumerate(pixels.histogram()) if count)
        white = white_level(brightest + 255) or 65535
        if white < 65535:  # such as 12 bits stored in 16, whose high bytes are all but black
            high = _reduce(pixels, factor, gain=256 * 255 / white)
            low_bytes = _open(file)
            change_raw_modes(low_bytes, LOW_BYTE_MODES)
            low = _reduce(_load(low_bytes)[0], factor, gain=255 / white)
            return ImageChops.add(high, low), tags
    return _reduce(pixels, factor), tags


def _load(image: ImageFile.ImageFile) -> tuple[Image.Image, Tags]:
    if not isinstance(image, TiffImageFile):
        image.load()
        return image, read_tags(image)  # a PNG's tags may follow its pixels
    # Loading a TIFF turns it upright and drops the tag; the digest needs it as it was stored.
    tags = read_tags(image)
    pixels = load_tiff(image)
    return pixels if tags.orientation == 1 else pixels.transpose(_TURN_BACK[tags.orientation]), tags


def _reduce(image: Image.Image, factor: int, gain: float = 1) -> Image.Image:
    """Average blocks of pixels, strip by strip so that no second full-size copy is made."""
    mode = working_mode(image)
    if factor == 1 and gain == 1:
        return image.convert(mode)
    width, height = image.size
    reduced = Image.new(mode, (-(-width // factor), -(-height // factor)))
    step = factor * max(1, _STRIP_PIXELS // (width * factor))
    for top in range(0, height, step):
        strip = image.crop((0, top, width, min(top + step, height)))
        if gain != 1:
            strip = strip.point(lambda level: min(255, round(level * gain)))
        reduced.paste(strip.convert(mode).reduce(factor), (0, top // factor))
    return reduced
