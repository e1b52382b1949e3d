"""Small JPEGs for pages and notebooks."""

import io

from PIL.Image import Image

from rarefind.media.load import Source, load
from rarefind.media.place import START, Place


def thumbnail(source: Source, side: int, place: Place = START) -> bytes:
    """An upright sRGB JPEG of the picture, with its longest side at most `side` and no tags."""
    return small_jpeg(load(source, side, place, preview=True).image, side)


def small_jpeg(image: Image, side: int) -> bytes:
    """Shrinks `image` itself."""
    image.thumbnail((side, side))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()
