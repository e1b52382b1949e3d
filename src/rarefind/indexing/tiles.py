"""A picture's tiles: a few spots that stand out and, if it is large, a grid for all the rest."""

import math

import numpy as np
from PIL import Image

from rarefind.media.crops import cut
from rarefind.media.load import Source, load
from rarefind.media.place import START, Place
from rarefind.store import Box

SPOTS = 5
"""In the same time, more and smaller spots ranked worse."""
GRID_TILES = 18
"""About this many, whatever the picture's shape."""
OVERLAP = 0.15
LEAST_SIDE = 224
SPOTS_AREA, GRID_AREA = 448**2, 896**2
"""The least pixels for each. Tiles of a smaller picture would show the encoder nothing new."""
FLAT_RANGE = 12
"""A tile whose levels span less than this in each colour holds nothing to find."""
_MOST_TILES_IN_A_ROW = 64
_TILES_ACROSS = 4


def count_tiles(width: int, height: int) -> int:
    """At most, since flat ones are left out."""
    return _count_spots(width, height) + len(grid_boxes(width, height))


def cut_tiles(source: Source, side: int, place: Place = START) -> dict[Box, Image.Image]:
    """Each tile by its box, with about `side` pixels or more across."""
    from rarefind.descriptors.spots import WORKING_AREA, spot_boxes

    picture = load(source, _TILES_ACROSS * side, place)
    image, boxes = picture.image, grid_boxes(picture.width, picture.height)
    if count := _count_spots(picture.width, picture.height):
        shrink = math.sqrt(WORKING_AREA / (image.width * image.height))
        size = math.ceil(image.width * shrink), math.ceil(image.height * shrink)
        spots = spot_boxes(np.asarray(image.resize(size, Image.Resampling.BOX)), count)
        boxes += map(tuple, spots.round(5).tolist())
    tiles = zip(boxes, cut(image, boxes), strict=True)
    return {box: tile for box, tile in tiles if not _is_flat(tile)}


def grid_boxes(width: int, height: int) -> list[Box]:
    """Overlapping boxes, as nearly square as may be, that cover a large picture."""
    if min(width, height) < LEAST_SIDE or width * height < GRID_AREA:
        return []
    return [
        (left, top, right, bottom)
        for top, bottom in _spans(height / width)
        for left, right in _spans(width / height)
    ]


def _count_spots(width: int, height: int) -> int:
    return SPOTS if min(width, height) >= LEAST_SIDE and width * height >= SPOTS_AREA else 0


def _spans(aspect: float) -> list[tuple[float, float]]:
    """Overlapping intervals from 0 to 1, along a side that is `aspect` times the other."""
    count = min(max(round(math.sqrt(GRID_TILES * aspect)), 1), _MOST_TILES_IN_A_ROW)
    extent = 1 / (1 + (count - 1) * (1 - OVERLAP))
    starts = np.linspace(0, 1 - extent, count).tolist()
    return [(round(start, 5), round(start + extent, 5)) for start in starts]


def _is_flat(tile: Image.Image) -> bool:
    return bool(np.ptp(np.array(tile.getextrema()), axis=1).max() < FLAT_RANGE)
