"""PyTorch-Wildlife's own JSON, with parallel lists for each picture and corners in pixels."""

from collections.abc import Iterator

from rarefind.exchange.formats.annotations import (
    Annotation,
    NamedPicture,
    Outline,
    names_by_id,
    number,
)
from rarefind.exchange.formats.cells import as_text
from rarefind.exchange.formats.source import LEAST_FOR_SPECIES, Source


def recognises(source: Source) -> bool:
    match source.document:
        case {"annotations": [{"img_id": _}, *_]}:
            return True
    return False


def read(source: Source) -> Iterator[Annotation]:
    document = source.document
    prefix = "det_" if "det_categories" in document else ""
    categories = species = {}
    with source.entry("categories", "names by their ids"):
        categories = names_by_id(document.get(f"{prefix}categories"))
        species = names_by_id(document.get("clf_categories"))
    for index, entry in enumerate(document["annotations"]):
        place = f"annotations[{index}]"
        with source.entry(place, "an 'img_id', and a category and confidence for each 'bbox'"):
            picture = NamedPicture.named(entry["img_id"])
            keys, scores = entry[f"{prefix}category"], entry[f"{prefix}confidence"]
            boxes = entry.get("bbox", [None] * len(keys))  # A file of dots has none.
            for box, key, score in zip(boxes, map(as_text, keys), scores, strict=True):
                outline = box and Outline.of_corners(box, None)
                name = categories.get(key, key)
                yield Annotation(picture, place, name, outline=outline, confidence=number(score))
            # Only the animals' crops are classified, so these do not line up with the boxes.
            classes = map(as_text, entry.get("clf_category", ()))
            for key, score in zip(classes, entry.get("clf_confidence", ()), strict=True):
                if score >= LEAST_FOR_SPECIES:
                    yield Annotation(picture, place, species.get(key, key), confidence=score)
