"""Boxes out, as COCO JSON."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from rarefind.store import Box


class FoundBox(NamedTuple):
    """A picture to export, and where in it the concept is."""

    path: str
    width: int
    height: int
    concept: str | None
    """None for a picture that shows none, which gets no annotation."""
    box: Box | None
    score: float
    by: str | None


def coco_document(concepts: Sequence[str], found: Iterable[FoundBox]) -> dict[str, Any]:
    """COCO JSON with a category for each concept. A match without a box gets the whole picture."""
    categories = {name: number for number, name in enumerate(concepts, 1)}
    images: dict[str, dict[str, Any]] = {}
    annotations: list[dict[str, Any]] = []
    for path, width, height, concept, box, score, by in found:
        image = images.setdefault(
            path, {"id": len(images) + 1, "file_name": path, "width": width, "height": height}
        )
        if concept is not None:
            left, top, right, bottom = box or (0, 0, 1, 1)
            pixels = left * width, top * height, (right - left) * width, (bottom - top) * height
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image["id"],
                    "category_id": categories[concept],
                    "bbox": [round(value, 2) for value in pixels],
                    "area": round(pixels[2] * pixels[3], 2),
                    "iscrowd": 0,
                    "score": score,
                    "by": by,
                }
            )
    return {
        "info": {"description": "Exported by rarefind"},
        "licenses": [],
        "categories": [{"id": number, "name": name} for name, number in categories.items()],
        "images": list(images.values()),
        "annotations": annotations,
    }
