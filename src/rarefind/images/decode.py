"""Decode a picture file to upright sRGB, no larger than needed."""

import hashlib
import threading
import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from typing import BinaryIO

import pillow_heif
from PIL import Image, UnidentifiedImageError

from rarefind.errors import UnreadableImageError
from rarefind.images.color import to_srgb, working_mode
from rarefind.images.formats import PILLOW_FORMATS
from rarefind.images.tags import read_tags

MAX_PIXELS = 400_000_000
MAX_SIDE = 500_000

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

pillow_heif.register_heif_opener()
# Pillow's limit is global, and its default refuses the 200-megapixel photos of phones.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", module=r"PIL\.(Tiff|Jpeg)ImagePlugin")  # about damaged tags


@dataclass(frozen=True)
class Picture:
    """A decoded picture, and what its file says about it."""

    image: Image.Image  # upright 8-bit sRGB, reduced
    width: int  # of the full upright original
    height: int
    taken: datetime | None  # naive local time
    camera: str | None
    pixel_digest: bytes  # the same for files that differ only in tags, at one `side`


def decode(file: BinaryIO, side: int) -> Picture:
    """Decode a file's main picture, reduced by a whole factor that keeps both sides >= `side`.

    Thread-safe. Raises UnreadableImageError with the reason, which leaves out the path.
    """
    try:
        return _decode(file, side)
    except UnreadableImageError:
        raise
    except Exception as error:  # decoders report damage with any kind of exception
        raise UnreadableImageError(f"damaged or incomplete: {error}") from error


def _decode(file: BinaryIO, side: int) -> Picture:
    try:
        image = Image.open(file, formats=PILLOW_FORMATS)
    except UnidentifiedImageError:
        raise UnreadableImageError("not a picture in a supported format") from None
    width, height = image.size
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise UnreadableImageError(f"{width} x {height} pixels exceeds the limit")
    with _one_large_picture if width * height > _LARGE_PIXELS else nullcontext():
        if image.format != "HEIF":
            image.draft(None, (side, side))
        image.load()
        tags = read_tags(image)
        reduced = _reduce(image, max(1, min(image.size) // side))
    digest = hashlib.sha256(reduced.tobytes()).digest()[:16]
    upright = to_srgb(reduced, image.info.get("icc_profile"))
    if tags.orientation != 1:
        upright = upright.transpose(_TURN_UPRIGHT[tags.orientation])
    if tags.orientation >= 5:
        width, height = height, width
    return Picture(upright, width, height, tags.taken, tags.camera, digest)


def _reduce(image: Image.Image, factor: int) -> Image.Image:
    mode = working_mode(image)
    return image.convert(mode).reduce(factor)
