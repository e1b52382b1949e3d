"""The one record that every reader gives: something that a file says of a picture."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from rarefind.exchange.formats.cells import as_text

Size = tuple[float, float]
FRACTIONS: Size = (1, 1)
Position = int | str
"""Where in its source something stands: a table's line, or else in words."""


class NamedPicture(NamedTuple):
    """An image as a file names it."""

    names: tuple[str, ...]
    """Ids or paths, to be tried in turn."""
    page: float | None = None
    seconds: float | None = None
    is_file: bool = False
    """The first name is a file at hand, so a copy of an indexed picture counts too."""

    @classmethod
    def named(cls, *names: object, page: Any = None, seconds: Any = None) -> NamedPicture:
        page, seconds = (None if each is None else number(each) for each in (page, seconds))
        return cls(tuple(filter(None, map(as_text, names))), page, seconds)

    @property
    def name(self) -> str:
        return self.names[-1] if self.names else ""


class Outline(NamedTuple):
    """A box as its file gave it."""

    corners: tuple[float, float, float, float]
    frame: Size | None
    """The picture's size in the units of `corners`; None for its own pixels."""

    @classmethod
    def of_corners(cls, values: Iterable[Any], frame: Size | None) -> Outline:
        left, top, right, bottom = map(number, values)
        return cls((left, top, right, bottom), frame)

    @classmethod
    def of_extent(cls, values: Iterable[Any], frame: Size | None) -> Outline:
        left, top, width, height = map(number, values)
        return cls((left, top, left + width, top + height), frame)

    @classmethod
    def around(cls, points: Iterable[Sequence[Any]], frame: Size | None) -> Outline:
        xs, ys = zip(*((number(x), number(y)) for x, y in points), strict=True)
        return cls((min(xs), min(ys), max(xs), max(ys)), frame)


class Annotation(NamedTuple):
    picture: NamedPicture
    place: Position
    name: str = ""
    """The concept or category, if it gives one."""
    relevant: bool = True
    outline: Outline | None = None
    confidence: float | None = None
    """A machine's. None says that it comes from a person."""
    of_sequence: bool = False
    """It was said of a whole burst, so this picture of it may show nothing."""
    values: Iterable[tuple[str, str]] = ()
    """Metadata, as columns and their text."""


def number(value: Any) -> float:
    if not math.isfinite(parsed := float(value)):
        raise ValueError(f"{value} is no finite number")
    return parsed


def pixel_frame(width: Any, height: Any) -> Size | None:
    """A picture's size, unless a tool has left it out or written 0 for it."""
    size = number(width or 0), number(height or 0)
    return size if min(size) > 0 else None


def names_by_id(categories: Any) -> dict[str, str]:
    """Names by their ids as text, from a mapping, a list in order, or nothing."""
    pairs = categories.items() if isinstance(categories, dict) else enumerate(categories or ())
    return {as_text(key): as_text(name) for key, name in pairs}
