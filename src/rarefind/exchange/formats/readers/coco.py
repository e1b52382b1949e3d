"""COCO, and COCO Camera Traps, which adds whole pictures' labels and `bbox_relative`."""

from collections.abc import Iterator
from typing import Any

from rarefind.exchange.formats.annotations import (
    FRACTIONS,
    Annotation,
    NamedPicture,
    Outline,
    Size,
    number,
    pixel_frame,
)
from rarefind.exchange.formats.cells import as_text
from rarefind.exchange.formats.source import Source

_NO_SUBJECT = "empty"
_IN_FILE = ("page", "time")
_NO_METADATA = ("id", "file_name", "width", "height")


def recognises(source: Source) -> bool:
    match source.document:
        case {"images": list(), "annotations": list()}:
            return True
    return False


def read(source: Source) -> Iterator[Annotation]:
    names: dict[str, str] = {}
    with source.entry("categories", "an 'id' and a 'name' in each"):
        listed = source.document.get("categories") or ()
        names = {as_text(each["id"]): as_text(each["name"]) for each in listed}
    pictures: dict[str, tuple[NamedPicture, Size | None]] = {}
    repeated = set()
    for index, image in enumerate(source.document["images"]):
        with source.entry(place := f"images[{index}]", "an 'id' and a 'file_name'"):
            key, picture = as_text(image["id"]), _picture(image)
            if key in pictures:
                repeated.add(key)
            pictures[key] = picture, pixel_frame(image.get("width"), image.get("height"))
            if source.purpose == "metadata":
                yield Annotation(picture, place, values=_values(image))
    pictures = {key: picture for key, picture in pictures.items() if key not in repeated}
    for index, entry in enumerate(source.document["annotations"]):
        place = f"annotations[{index}]"
        with source.entry(place, "the 'image_id' of one image, and four numbers in any 'bbox'"):
            picture, frame = pictures[as_text(entry["image_id"])]
            name = names.get(as_text(entry.get("category_id")), "")
            # rarefind's own export scores people's marks too, and says whose they are.
            score = None if entry.get("by") else entry.get("score", entry.get("conf"))
            outline = _outline(entry, frame)
            if name.lower() != _NO_SUBJECT:
                yield Annotation(
                    picture,
                    place,
                    name,
                    relevant=entry.get("count") != 0,
                    outline=outline,
                    confidence=None if score is None else number(score),
                    of_sequence=bool(entry.get("sequence_level_annotation")) and not outline,
                )


def _picture(image: dict[str, Any]) -> NamedPicture:
    """rarefind's own export gives a page or a time. Other sets may have text by those names."""
    page, time = (v if isinstance(v, int | float) else None for v in map(image.get, _IN_FILE))
    return NamedPicture.named(image["file_name"], page=page, seconds=time)


def _outline(entry: dict[str, Any], frame: Size | None) -> Outline | None:
    if box := entry.get("bbox_relative"):
        return Outline.of_extent(box, FRACTIONS)
    return Outline.of_extent(box, frame) if (box := entry.get("bbox")) else None


def _values(image: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        (name, as_text(value))
        for name, value in image.items()
        if name not in _NO_METADATA and not isinstance(value, dict | list)
    ]
