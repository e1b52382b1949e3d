"""Training sets that keep a file of boxes for each picture, as YOLO and Pascal VOC do."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from rarefind.exchange.formats.annotations import NamedPicture

_FOLDERS_OF_BOXES = ("labels", "annotations")
_FOLDERS_OF_PICTURES = ("images", "jpegimages")


class PicturesBeside:
    """Finds the picture of a file of boxes: in its folder, or in the parallel one of images."""

    def __init__(self, pictures: Sequence[Path]) -> None:
        self._pictures: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for path in pictures:
            self._pictures[_key(path)].append(path)

    def find(self, path: Path) -> NamedPicture | None:
        found = self._pictures.get(_key(path), [])
        return NamedPicture((str(found[0]),), is_file=True) if found else None


def dataset_folder(path: Path) -> Path:
    """The folder that holds both the boxes and the pictures, given it or one of its parts."""
    folder = path if path.is_dir() else path.parent
    inside = (each for each in (folder, folder.parent) if each.name.lower() in _FOLDERS_OF_BOXES)
    return next((each.parent for each in inside), folder)


def _key(path: Path) -> tuple[str, ...]:
    twins = (*_FOLDERS_OF_BOXES, *_FOLDERS_OF_PICTURES)
    return *(part for part in path.parent.parts if part.lower() not in twins), path.stem
