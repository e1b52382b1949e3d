"""Write COCO JSON."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from rarefind.store.images import WHOLE_BOX, Box


class CocoImage(NamedTuple):
    """A picture, or one page or frame of a file."""

    file_name: str
    width: int
    height: int
    page: int | None
    time: float | None


class FoundBox(NamedTuple):
    image: CocoImage
    concept: str | None
    """None for an image that shows none, which gets no annotation."""
    box: Box | None
    score: float
    by: str | None


def coco_document(concepts: Sequence[str], found: Iterable[FoundBox]) -> dict[str, Any]:
    """COCO JSON with a category for each concept. A match without a box gets the whole picture."""
    categories = {name: number for number, name in enumerate(concepts, 1)}
    images: dict[CocoImage, int] = {}
    annotations: list[dict[str, Any]] = []
    for image, concept, box, score, by in found:
        image_id = images.setdefault(image, len(images) + 1)
        if concept is not None:
            left, top, right, bottom = box or WHOLE_BOX
            width, height = (right - left) * image.width, (bottom - top) * image.height
            pixels = left * image.width, top * image.height, width, height
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": categories[concept],
                    "bbox": [round(value, 2) for value in pixels],
                    "area": round(width * height, 2),
                    "iscrowd": 0,
                    "score": score,
                    "by": by,
                }
            )
    return {
        "info": {"description": "Exported by rarefind"},
        "licenses": [],
        "categories": [{"id": number, "name": name} for name, number in categories.items()],
        "images": [
            {"id": number} | {key: v for key, v in image._asdict().items() if v is not None}
            for image, number in images.items()
        ],
        "annotations": annotations,
    }
