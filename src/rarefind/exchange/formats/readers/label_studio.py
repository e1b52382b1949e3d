"""Label Studio's JSON export, whole or as JSON-MIN. Its boxes are in per cent."""

import cmath
import math
from collections.abc import Iterator
from typing import Any

from rarefind.exchange.formats.annotations import (
    FRACTIONS,
    Annotation,
    NamedPicture,
    Outline,
    number,
    pixel_frame,
)
from rarefind.exchange.formats.cells import as_text, names_in
from rarefind.exchange.formats.label_columns import KNOWN_COLUMNS
from rarefind.exchange.formats.questions import ask_for_concept
from rarefind.exchange.formats.source import Source
from rarefind.exchange.formats.table import is_picture_name, plain_name

_RESULTS = ("annotations", "completions", "predictions")
_ANSWERS = {"yes": True, "no": False, "true": True, "false": False}
_UNNAMED = "?"


def recognises(source: Source) -> bool:
    match source.document:
        case [{"data": dict()} as task, *_]:
            return any(key in task for key in _RESULTS)
        case [{"annotation_id": _}, *_]:  # JSON-MIN without boxes is an ordinary table.
            return any(_regions(task) for task in source.document if isinstance(task, dict))
    return False


def read(source: Source) -> Iterator[Annotation]:
    concept = source.options.get("concept")
    for each in _read(source):
        is_unnamed = each.name == _UNNAMED
        if is_unnamed and not concept and source.purpose == "labels":
            raise ask_for_concept(f"What do the yes and no in {source.path.name} answer for?")
        yield each._replace(name=concept or "") if is_unnamed else each


def _read(source: Source) -> Iterator[Annotation]:
    for index, task in enumerate(source.document):
        with source.entry(place := f"task {index + 1}", "a picture and results as exported"):
            picture = _picture(task.get("data", task))
            for region in _regions(task):
                yield from _annotations(Annotation(picture, place), region, region)
            for key in _RESULTS:
                for work in task.get(key) or ():
                    # An export may list predictions by their ids alone.
                    if isinstance(work, dict) and not work.get("was_cancelled"):
                        yield from _results(Annotation(picture, place), work, key == "predictions")


def _picture(data: dict[str, Any]) -> NamedPicture:
    texts = (text for text in data.values() if isinstance(text, str))
    return NamedPicture.named(data.get("image") or next(filter(is_picture_name, texts), None))


def _regions(task: dict[str, Any]) -> list[dict[str, Any]]:
    """Those of a task in JSON-MIN."""
    items = (item for value in task.values() if isinstance(value, list) for item in value)
    return [item for item in items if isinstance(item, dict) and "original_width" in item]


def _results(blank: Annotation, work: dict[str, Any], is_machine: bool) -> Iterator[Annotation]:
    for result in work.get("result") or ():
        score = next(s for s in (result.get("score"), work.get("score"), 1) if s is not None)
        each = blank._replace(confidence=number(score)) if is_machine else blank
        yield from _annotations(each, result, result.get("value") or {})


def _annotations(
    blank: Annotation, result: dict[str, Any], value: dict[str, Any]
) -> Iterator[Annotation]:
    outline = _outline(result, value)
    lists = [item for key, item in value.items() if key == "choices" or key.endswith("labels")]
    names = names_in([*lists, *(path[-1] for path in value.get("taxonomy", ()))])
    for name in names or ([""] if outline else []):
        if (answer := _ANSWERS.get(name.lower())) is None:
            yield blank._replace(name=name, outline=outline)
        else:  # The question's own name says what is answered, unless it is the template's.
            field = as_text(result.get("from_name"))
            is_named = field and plain_name(field) not in KNOWN_COLUMNS
            yield blank._replace(name=field if is_named else _UNNAMED, relevant=answer)


def _outline(result: dict[str, Any], value: dict[str, Any]) -> Outline | None:
    frame = pixel_frame(result.get("original_width"), result.get("original_height")) or FRACTIONS
    across, down = frame[0] / 100, frame[1] / 100
    if points := value.get("points"):
        return Outline.around(((x * across, y * down) for x, y in points), frame)
    if "height" not in value:
        return None
    # A box turns clockwise about its top left corner.
    origin = complex(value["x"] * across, value["y"] * down)
    turn = cmath.rect(1, math.radians(value.get("rotation") or 0))
    width, height = value["width"] * across, value["height"] * down
    corners = (origin + turn * complex(x, y) for x in (0, width) for y in (0, height))
    return Outline.around(((corner.real, corner.imag) for corner in corners), frame)
