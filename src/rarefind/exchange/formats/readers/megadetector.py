"""MegaDetector's batch output, which AddaxAI and Timelapse's exchange format share.

https://lila.science/megadetector-output-format
"""

import re
from collections.abc import Iterator
from typing import Any

from rarefind.exchange.formats.annotations import (
    FRACTIONS,
    Annotation,
    NamedPicture,
    Outline,
    names_by_id,
    number,
)
from rarefind.exchange.formats.cells import as_text
from rarefind.exchange.formats.source import LEAST_FOR_SPECIES, Source

_CATEGORIES = {"1": "animal", "2": "person", "3": "vehicle"}
_BEFORE_VERSION_5 = re.compile(r"v[234](?!\d)")
_THRESHOLD_BEFORE_VERSION_5 = 0.8


def recognises(source: Source) -> bool:
    match source.document:
        case {"annotations": _}:
            return False
        case {"images": list(images)} | list(images):
            return any(isinstance(image, dict) and "detections" in image for image in images)
    return False


def read(source: Source) -> Iterator[Annotation]:
    document = source.document if isinstance(source.document, dict) else {"images": source.document}
    categories = species = {}
    least_for_species = LEAST_FOR_SPECIES
    with source.entry("info", "to be as the format describes it"):
        categories = names_by_id(document.get("detection_categories"))
        species = names_by_id(document.get("classification_categories"))
        info = document.get("info") or {}
        source.threshold = _threshold(info) or source.threshold
        advice = info.get("classifier_metadata") or {}
        least_for_species = number(
            advice.get("typical_classification_threshold", LEAST_FOR_SPECIES)
        )

    def annotations(image: Any, detection: Any, place: str) -> Iterator[Annotation]:
        category = as_text(detection.get("category"))
        if categories and category and category not in categories:
            return  # The format says to take it for no detection.
        frame, rate = detection.get("frame_number"), image.get("frame_rate")
        seconds = frame / rate if frame is not None and rate else None
        if "confidence" in detection:  # Microsoft's own command gives corners in pixels.
            outline, confidence = Outline.of_corners(detection["bbox"], None), "confidence"
        else:
            outline, confidence = Outline.of_extent(detection["bbox"], FRACTIONS), "conf"
        found = Annotation(
            NamedPicture.named(image["file"], seconds=seconds),
            place,
            (categories or _CATEGORIES).get(category, category),
            outline=outline,
            confidence=number(detection.get(confidence, 1)),
        )
        yield found
        if classes := detection.get("classifications"):
            best, score = max(classes, key=lambda pair: number(pair[1]))
            if number(score) >= least_for_species:
                yield found._replace(name=species.get(as_text(best), as_text(best)), outline=None)

    for index, image in enumerate(document["images"]):
        with source.entry(f"images[{index}]", "a 'file' and a list of 'detections'"):
            if image.get("failure") or image["detections"] is None:
                source.leave_out(f"images[{index}]", f"the detector failed on {image['file']!r}.")
                continue
            for at, detection in enumerate(image["detections"]):
                place = f"images[{index}].detections[{at}]"
                with source.entry(place, "a 'bbox' of four numbers, and a number as its 'conf'"):
                    yield from annotations(image, detection, place)


def _threshold(info: dict[str, Any]) -> float | None:
    if typical := (info.get("detector_metadata") or {}).get("typical_detection_threshold"):
        return number(typical)
    detector = as_text(info.get("detector")).lower()
    # Only version 4 and earlier left their name out, in files of format 1.0 and 1.1.
    is_old = not detector and as_text(info.get("format_version")) in ("1", "1.0", "1.1")
    is_old |= bool(_BEFORE_VERSION_5.search(detector)) and "yolo" not in detector
    return _THRESHOLD_BEFORE_VERSION_5 if is_old else None
