"""Boxes in and out: COCO and MegaDetector JSON."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats import records
from rarefind.exchange.formats.cells import as_text
from rarefind.store import Box

MAX_BOX_FILE_BYTES = 2 * 10**9
DEFAULT_CONFIDENCE = 0.2
_OVERHANG = 0.02  # of the picture's side; tools round, and detectors overshoot a little

Size = tuple[float, float]
_FRACTIONS: Size = (1, 1)


class Detection(NamedTuple):
    """A box as its file gave it."""

    file: str
    corners: tuple[float, float, float, float]
    frame: Size | None
    """The picture's size in the units of `corners`; None for its own pixels."""


def read_boxes(path: Path, min_confidence: float | None) -> list[Detection]:
    """The boxes of a COCO or MegaDetector file, without those that the detector doubts.

    The least confidence defaults to the one that the file recommends, or else to 0.2.
    """
    records.refuse_larger_than(path, MAX_BOX_FILE_BYTES)
    try:
        with records.reading(path):
            content = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise records.problem_at(path, error.lineno, f"not valid JSON ({error.msg}).") from None
    except (UnicodeDecodeError, RecursionError):
        raise InvalidInputError(f"{path} is not JSON text in UTF-8.") from None

    least = DEFAULT_CONFIDENCE if min_confidence is None else min_confidence
    match content:
        case {"images": list(images), "annotations": list(annotations)}:
            return list(_coco(path, images, annotations, least))
        case {"images": list(images)}:
            match content.get("info"), min_confidence:
                case {"detector_metadata": {"typical_detection_threshold": float(typical)}}, None:
                    least = typical
            return list(_megadetector(path, images, least))
        case [{"file": _, "detections": _}, *_]:
            return list(_megadetector(path, content, least))
    raise InvalidInputError(
        f"{path} is neither COCO JSON (with 'images' and 'annotations') "
        "nor MegaDetector JSON (with 'images' that have 'detections')."
    )


def _coco(
    path: Path, images: list[Any], annotations: list[Any], least: float
) -> Iterator[Detection]:
    pictures: dict[str, tuple[str, Size | None]] = {}
    for index, image in enumerate(images):
        match image:
            case {"id": key, "file_name": str(file)} if as_text(key) not in pictures:
                size = _numbers([image.get("width"), image.get("height")], 2)
                pictures[as_text(key)] = (
                    file,
                    (size[0], size[1]) if size and min(size) > 0 else None,
                )
            case _:
                raise _malformed(path, f"images[{index}]", "a 'file_name' and an 'id' of its own")
    for index, annotation in enumerate(annotations):
        place = f"annotations[{index}]"
        if not isinstance(annotation, dict) or as_text(annotation.get("image_id")) not in pictures:
            raise _malformed(path, place, "an 'image_id' that is listed in 'images'")
        if annotation.get("bbox") in (None, []):  # camera-trap sets label whole pictures too
            continue
        x, y, width, height, score = _box_and_score(path, place, annotation, "score")
        if score >= least:
            file, frame = pictures[as_text(annotation["image_id"])]
            yield Detection(file, (x, y, x + width, y + height), frame)


def _megadetector(path: Path, images: list[Any], least: float) -> Iterator[Detection]:
    for index, image in enumerate(images):
        match image:
            case {"file": str(file), "detections": list(detections)}:
                pass
            case {"file": str(), "failure": _} | {"file": str(), "detections": None}:
                continue
            case _:
                raise _malformed(path, f"images[{index}]", "a 'file' and a list of 'detections'")
        for number, detection in enumerate(detections):
            place = f"images[{index}].detections[{number}]"
            # Microsoft's command writes 'confidence' and corners in pixels.
            in_pixels = isinstance(detection, dict) and "confidence" in detection
            key = "confidence" if in_pixels else "conf"
            x, y, third, fourth, score = _box_and_score(path, place, detection, key)
            if score >= least and in_pixels:
                yield Detection(file, (x, y, third, fourth), None)
            elif score >= least:
                yield Detection(file, (x, y, x + third, y + fourth), _FRACTIONS)


def _box_and_score(path: Path, place: str, item: object, score: str) -> list[float]:
    if isinstance(item, dict) and isinstance(box := item.get("bbox"), list):
        confidence = item.get(score)
        if numbers := _numbers([*box, 1 if confidence is None else confidence], 5):
            return numbers
    raise _malformed(path, place, f"a 'bbox' of four numbers, and a number for any {score!r}")


def _numbers(values: list[Any], count: int) -> list[float] | None:
    try:
        numbers = list(map(float, values))
    except (TypeError, ValueError, OverflowError):
        return None
    return numbers if len(numbers) == count and math.isfinite(sum(numbers)) else None


def _malformed(path: Path, place: str, need: str) -> InvalidInputError:
    return InvalidInputError(f"{path}: {place} needs {need}.")


def as_fractions(path: Path, detection: Detection, size: Size | None) -> Box | None:
    """A detection within its upright picture of `size` pixels; None if it has no area."""
    frame = detection.frame or size
    if frame is None:
        raise InvalidInputError(f"{path} needs the width and height of {detection.file!r}.")
    width, height = frame
    described = f"{path}: the box {list(detection.corners)} (left, top, right, bottom)"
    if detection.frame is not _FRACTIONS:
        if size and abs(math.log(width * size[1] / (height * size[0]))) > 0.05:
            raise InvalidInputError(
                f"{path} says that {detection.file!r} is {width:g} x {height:g} pixels, but "
                f"upright it is {size[0]} x {size[1]}. Draw boxes on the upright, whole picture."
            )
        if 0 < max(detection.corners) <= 1 < width:
            raise InvalidInputError(f"{described} of {detection.file!r} is not in pixels.")
    left, top, right, bottom = detection.corners
    box = left / width, top / height, right / width, bottom / height
    if right < left or bottom < top:
        raise InvalidInputError(f"{described} of {detection.file!r} has a negative size.")
    if min(box) < -_OVERHANG or max(box) > 1 + _OVERHANG:
        raise InvalidInputError(
            f"{described} lies outside {detection.file!r}, which is {width:g} x {height:g}."
        )
    left, top, right, bottom = (round(min(1.0, max(0.0, edge)), 6) for edge in box)
    return (left, top, right, bottom) if left < right and top < bottom else None
