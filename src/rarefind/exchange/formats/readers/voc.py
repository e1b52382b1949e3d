"""Pascal VOC's XML, one file for each picture, as LabelImg and CVAT also write it."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from rarefind.exchange.formats.annotations import Annotation, NamedPicture, Outline, pixel_frame
from rarefind.exchange.formats.cells import as_text
from rarefind.exchange.formats.datasets import PicturesBeside, dataset_folder
from rarefind.exchange.formats.source import Source

_FILES_TRIED = 50
_EDGES = ("xmin", "ymin", "xmax", "ymax")


def recognises(source: Source) -> bool:
    return any(map(_starts_like_one, source.files(".xml")[:_FILES_TRIED]))


def _starts_like_one(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(1000).replace(b"\0", b"")
    return b"<annotation>" in start or b"<annotation " in start


def read(source: Source) -> Iterator[Annotation]:
    from defusedxml.ElementTree import fromstring

    pictures = PicturesBeside(Source(dataset_folder(source.root), source.purpose, {}).pictures)
    for path in source.files(".xml"):
        with source.entry(place := source.relative(path), "to be well-formed VOC XML"):
            root = fromstring(path.read_bytes())
            named = NamedPicture.named(
                root.findtext("path"), root.findtext("filename") or path.stem
            )
            picture = pictures.find(path) or named
            frame = pixel_frame(root.findtext("size/width"), root.findtext("size/height"))
            for thing in root.findall("object"):
                with source.entry(place, "four numbers in each 'bndbox'"):
                    box = thing.find("bndbox")
                    outline = None if box is None else Outline.of_corners(_corners(box), frame)
                    yield Annotation(picture, place, as_text(thing.findtext("name")), True, outline)


def _corners(box: Element) -> list[float]:
    """VOC counts pixels from 1 and includes both ends."""
    left, top, right, bottom = (float(box.findtext(edge, "")) for edge in _EDGES)
    return [left - 1 if left >= 1 else left, top - 1 if top >= 1 else top, right, bottom]
