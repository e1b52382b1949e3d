"""Small JPEGs for pages and notebooks."""

import io
from typing import BinaryIO

from PIL.Image import Image

from rarefind.media.decode import decode


def thumbnail(file: BinaryIO, side: int) -> bytes:
    """An upright sRGB JPEG of the picture, with its longest side at most `side` and no tags."""
    return small_jpeg(decode(file, side, preview=True).image, side)


def small_jpeg(image: Image, side: int) -> bytes:
    """Shrinks `image` itself."""
    image.thumbnail((side, side))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()
