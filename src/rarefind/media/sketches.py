"""Tiny versions of a picture, squashed to a square by averaging, to compare it with others."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

COLOUR_SIDE = 8
GREY_SIDE = 128
_GREY_QUALITY = 90


def colour_sketch(image: Image.Image) -> bytes:
    return image.resize((COLOUR_SIDE, COLOUR_SIDE), Image.Resampling.BOX).tobytes()


def grey_sketch(image: Image.Image) -> bytes:
    """As a JPEG, which takes a third of the room."""
    grey = image.convert("L").resize((GREY_SIDE, GREY_SIDE), Image.Resampling.BOX)
    grey.save(jpeg := io.BytesIO(), "JPEG", quality=_GREY_QUALITY)
    return jpeg.getvalue()


def grey_levels(sketch: bytes) -> NDArray[np.uint8]:
    return np.asarray(Image.open(io.BytesIO(sketch), formats=["JPEG"]))
