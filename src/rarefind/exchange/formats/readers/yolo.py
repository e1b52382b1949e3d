"""YOLO's folder of text files, in which a line is a class and a centred box or a polygon."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats import records
from rarefind.exchange.formats.annotations import (
    FRACTIONS,
    Annotation,
    NamedPicture,
    Outline,
    names_by_id,
    number,
)
from rarefind.exchange.formats.datasets import PicturesBeside, dataset_folder
from rarefind.exchange.formats.source import Source

_LINE = re.compile(r"\d+(\.0)?(\s+-?[\d.]+(e-?\d+)?){4,}\s*")
_DESCRIPTIONS = (".yaml", ".yml")
_FILES_TRIED = 50


def recognises(source: Source) -> bool:
    if source.path.suffix.lower() in _DESCRIPTIONS:
        return True
    filled = (path for path in source.files(".txt") if path.is_file() and path.stat().st_size)
    return any(map(_starts_with_box, islice(filled, _FILES_TRIED)))


def _starts_with_box(path: Path) -> bool:
    with suppress(InvalidInputError):
        return bool(_LINE.fullmatch(next(records.lines(path), "")))
    return False


def read(source: Source) -> Iterator[Annotation]:
    dataset = Source(dataset_folder(source.root), source.purpose, {})
    is_description = source.path.suffix.lower() in _DESCRIPTIONS
    description = _description([source.root] if is_description else dataset.files(*_DESCRIPTIONS))
    names = names_by_id(description.get("names") or _listed_names(dataset))
    pictures = PicturesBeside(dataset.pictures)
    holder = dataset if is_description else source
    for path in holder.files(".txt"):
        is_in_set = (picture := pictures.find(path)) or _starts_with_box(path)
        for at, line in enumerate(_lines(path) if is_in_set else (), 1):
            place = f"{holder.relative(path)}, line {at}"
            with source.entry(place, "a class and four numbers, or a polygon"):
                key, *values = map(number, line.split())
                outline, confidence = _shape(values, is_pose="kpt_shape" in description)
                yield Annotation(
                    picture or NamedPicture.named(path.stem),
                    place,
                    names.get(f"{key:g}", f"{key:g}"),
                    outline=outline,
                    confidence=confidence,
                )


def _shape(values: list[float], is_pose: bool) -> tuple[Outline, float | None]:
    """A prediction has its confidence last."""
    if is_pose:
        values = values[:4]
    confidence = values.pop() if len(values) % 2 else None
    if len(values) > 4:
        return Outline.around(zip(values[::2], values[1::2], strict=True), FRACTIONS), confidence
    x, y, width, height = values
    return Outline.of_extent((x - width / 2, y - height / 2, width, height), FRACTIONS), confidence


def _description(paths: list[Path]) -> dict[str, Any]:
    import yaml  # type: ignore[import-untyped]

    for path in paths:
        try:
            content = yaml.safe_load("".join(records.lines(path)))
        except yaml.YAMLError as error:
            raise InvalidInputError(f"{path} is not valid YAML: {error}") from None
        if isinstance(content, dict) and isinstance(content.get("names"), dict | list):
            return content
    return {}


def _listed_names(dataset: Source) -> list[str]:
    lists = [path for path in dataset.files(".txt") if path.stem.lower() == "classes"]
    return next(map(_lines, [*lists, *dataset.files(".names", ".labels")]), [])


def _lines(path: Path) -> list[str]:
    lines = records.lines(path) if path.stat().st_size else ()
    return list(filter(None, map(str.strip, lines)))
