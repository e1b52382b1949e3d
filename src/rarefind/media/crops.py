"""Parts of a picture."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from rarefind.media.load import Source, load
from rarefind.media.place import START, Place

_LARGEST_DECODED_SIDE = 4096


def crops(
    source: Source, boxes: Sequence[tuple[float, ...]], side: int, place: Place = START
) -> list[Image.Image]:
    """Cut boxes from a picture decoded just large enough for the smallest to keep `side` pixels."""
    if not boxes:
        return []
    smallest = min(max(right - left, bottom - top) for left, top, right, bottom in boxes)
    image = load(source, min(math.ceil(side / smallest), _LARGEST_DECODED_SIDE), place).image
    return cut(image, boxes)


def cut(image: Image.Image, boxes: Sequence[tuple[float, ...]]) -> list[Image.Image]:
    scaled = np.reshape(boxes, (-1, 4)) * (image.size * 2)
    corners = np.hstack([np.floor(scaled[:, :2]), np.ceil(scaled[:, 2:])]).astype(int)
    return [image.crop(tuple(corner)) for corner in corners.tolist()]
