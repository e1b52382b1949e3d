"""Where a picture's tiles lie."""

import math

import numpy as np

from rarefind.store import Box

TILES_ACROSS = (2, 4)
"""For each scale, how many tiles would fit across a square picture of the same area."""
OVERLAP = 0.2
SMALLEST_TILE = 224
"""A tile with fewer pixels than the encoder takes would show it nothing new."""
_MOST_TILES_IN_A_ROW = 64


def tile_boxes(width: int, height: int) -> list[Box]:
    """Overlapping squares that cover the picture at each scale; none if it is small."""
    sides = {min(math.sqrt(width * height) / across, width, height) for across in TILES_ACROSS}
    return [
        (left, top, right, bottom)
        for side in sorted(sides, reverse=True)
        if side >= SMALLEST_TILE
        for top, bottom in _spans(side / height)
        for left, right in _spans(side / width)
    ]


def _spans(extent: float) -> list[tuple[float, float]]:
    """Evenly spaced intervals of length `extent` that cover 0 to 1 and overlap enough."""
    extent = max(extent, 1 / (1 + (_MOST_TILES_IN_A_ROW - 1) * (1 - OVERLAP)))
    count = 1 + math.ceil((1 - extent) / (extent * (1 - OVERLAP)) - 1e-9)
    starts = np.linspace(0, 1 - extent, count).tolist()
    return [(round(start, 5), round(start + extent, 5)) for start in starts]
