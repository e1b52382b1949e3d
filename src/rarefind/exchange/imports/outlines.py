"""From a box as its file gave it to fractions of the upright picture."""

import math
from collections.abc import Callable

from rarefind.exchange.formats.annotations import FRACTIONS, Outline, Size
from rarefind.store import Box

_SHAPE_TOLERANCE = 0.05
_MOST_OVERHANG = 0.9  # of a box's area. Beyond it, its units are likelier to be wrong.

Point = tuple[float, float]
# Where a point of the stored pixels is shown, for the EXIF orientations that swap the sides.
_TURNS: dict[int | None, Callable[[float, float], Point]] = {
    5: lambda x, y: (y, x),
    6: lambda x, y: (1 - y, x),
    7: lambda x, y: (1 - y, 1 - x),
    8: lambda x, y: (y, 1 - x),
}


def as_fractions(outline: Outline, size: Size | None, orientation: Callable[[], int | None]) -> Box:
    """It may overhang. Raises ValueError with the reason if it does not fit the picture."""
    frame = outline.frame or size
    if frame is None:
        raise ValueError("needs its picture's width and height.")
    left, top, right, bottom = outline.corners
    if right <= left or bottom <= top:
        raise ValueError("has no area, or a negative size.")
    width, height = frame
    box = left / width, top / height, right / width, bottom / height
    if frame == FRACTIONS:
        return box
    if max(outline.corners) <= 1:
        raise ValueError("is not in pixels.")
    if size is None or _is_alike(frame, size):
        return box
    if _is_alike((height, width), size) and (turn := _TURNS.get(orientation())):
        (left, right), (top, bottom) = map(sorted, zip(turn(*box[:2]), turn(*box[2:]), strict=True))
        return left, top, right, bottom
    raise ValueError(
        f"was drawn on {width:g} x {height:g} pixels, but upright it is {size[0]} x {size[1]}."
    )


def clipped(box: Box) -> Box:
    left, top, right, bottom = (round(min(1.0, max(0.0, edge)), 6) for edge in box)
    inside = left, top, right, bottom
    if _area(inside) <= (1 - _MOST_OVERHANG) * _area(box):
        raise ValueError("lies outside its picture.")
    return inside


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _is_alike(first: Size, second: Size) -> bool:
    return abs(math.log(first[0] * second[1] / (first[1] * second[0]))) <= _SHAPE_TOLERANCE
