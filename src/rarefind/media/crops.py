"""Parts of a picture."""

import math
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
from PIL import Image

from rarefind.media.decode import decode

_LARGEST_DECODED_SIDE = 4096


def crops(stream: BinaryIO, boxes: Sequence[tuple[float, ...]], side: int) -> list[Image.Image]:
    """Cut boxes from a picture decoded just large enough for the smallest to keep `side` pixels."""
    if not boxes:
        return []
    smallest = min(max(right - left, bottom - top) for left, top, right, bottom in boxes)
    image = decode(stream, min(math.ceil(side / smallest), _LARGEST_DECODED_SIDE)).image
    return cut(image, boxes)


def cut(image: Image.Image, boxes: Sequence[tuple[float, ...]]) -> list[Image.Image]:
    scaled = np.reshape(boxes, (-1, 4)) * (image.size * 2)
    corners = np.hstack([np.floor(scaled[:, :2]), np.ceil(scaled[:, 2:])]).astype(int)
    return [image.crop(tuple(corner)) for corner in corners.tolist()]
