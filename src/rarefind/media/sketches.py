"""Tiny versions of a picture, squashed to a square by averaging, to compare it with others."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

COLOUR_SIDE = 8
GREY_SIDE = 128
_GREY_QUALITY = 90
_DETAIL_SIZE = (34, 25)
_LEAST_BEND = 3


def colour_sketch(image: Image.Image) -> bytes:
    return image.resize((COLOUR_SIDE, COLOUR_SIDE), Image.Resampling.BOX).tobytes()


def detail_sketch(image: Image.Image) -> bytes:
    """The signs of a picture's fine detail, as two planes of bits.

    Differences in both directions cancel margins and ruled lines, so two pages of type differ.
    """
    grey = image.convert("L").convert("F").resize(_DETAIL_SIZE, Image.Resampling.BICUBIC)
    bends = np.diff(np.diff(np.asarray(grey), n=2, axis=1), axis=0)
    least = max(_LEAST_BEND, float(np.median(np.abs(bends))))
    return np.packbits([bends > least, bends < -least]).tobytes()


def grey_sketch(image: Image.Image) -> bytes:
    """As a JPEG, which takes a third of the room."""
    grey = image.convert("L").resize((GREY_SIDE, GREY_SIDE), Image.Resampling.BOX)
    grey.save(jpeg := io.BytesIO(), "JPEG", quality=_GREY_QUALITY)
    return jpeg.getvalue()


def grey_levels(sketch: bytes) -> NDArray[np.uint8]:
    return np.asarray(Image.open(io.BytesIO(sketch), formats=["JPEG"]))
