"""From what users call an image, an id or a path, to its row and back to its file."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rarefind.errors import InvalidInputError, NotFoundError
from rarefind.media.place import Place
from rarefind.media.sources import File, PathLike, spellings, stamp_of
from rarefind.store import Box, Store

if TYPE_CHECKING:
    from rarefind.media.picture import Picture

ImageName = PathLike
"""An id, or the path of an indexed file, which names its first page or frame."""
ImageNames = ImageName | Iterable[ImageName]


def as_list(given: object) -> list[Any]:
    """One thing, or several. A lone string is never taken for a list of letters."""
    is_one = isinstance(given, str | bytes)
    return list(given) if isinstance(given, Iterable) and not is_one else [given]


def find_rows(store: Store, images: ImageNames) -> list[int | None]:
    """The row of each image, or None for one that the collection has never held."""
    names = [_as_text(image) for image in as_list(images)]
    by_id = store.images.rows_of(names)
    return [by_id[name] if name in by_id else _row_at(store, name) for name in names]


def require_rows(store: Store, images: ImageNames) -> list[int]:
    names = as_list(images)
    rows = find_rows(store, names)
    if None in rows:
        raise NotFoundError(
            f"{os.fspath(names[rows.index(None)])!r} is not the id or path of an indexed image."
        )
    return [row for row in rows if row is not None]


def whole_files(store: Store, images: ImageNames) -> list[int]:
    """`require_rows`, but a path names all of its file's pages or frames."""
    names = as_list(images)
    rows = require_rows(store, names)
    by_path = [r for r, n, i in zip(rows, names, store.images.ids(rows), strict=True) if n != i]
    return list(dict.fromkeys(rows + store.images.with_later(by_path).tolist()))


def require_ids(store: Store, ids: Sequence[str]) -> list[int]:
    """`require_rows` for someone who may not probe this machine's files: a path is no id."""
    rows = store.images.rows_of(ids)
    for image in ids:
        if image not in rows:
            raise NotFoundError(f"No image has the id {image!r:.80}.")
    return [rows[image] for image in ids]


def name_of(store: Store, row: int) -> str:
    """What to call an image in a message."""
    return store.files.paths([row])[0] or store.images.ids([row])[0]


def _as_text(image: object) -> str:
    if isinstance(image, str | os.PathLike):
        return os.fsdecode(image)
    raise InvalidInputError(f"An image is named by its id or path, not by {image!r:.60}.")


def _row_at(store: Store, path: str) -> int | None:
    try:
        found = (store.files.images_at([spelling])[0] for spelling in spellings(path))
        return next((row for row in found if row is not None), None)
    except InvalidInputError, UnicodeError:
        return None


def intact_file(store: Store, row: int) -> File | None:
    """A file that still holds this image, going by its size and time modified."""
    for file in store.files.of_images([row]):
        stamp = stamp_of(file.path)
        if stamp and not file.is_edited(stamp):
            return File(file.path, stamp)
    return None


def picture_path(store: Store, row: int) -> str:
    """The path of a file that still holds this image."""
    if file := intact_file(store, row):
        return file.path
    path, image_id = store.files.paths([row])[0], store.images.ids([row])[0]
    if path is None:
        raise NotFoundError(f"The image {image_id} has no picture file.")
    raise NotFoundError(f"{path} is offline, gone or edited since it was indexed.")


def place_of(store: Store, row: int) -> Place:
    return Place(*store.images.places([row])[0])


def load_picture(store: Store, row: int, side: int, *, preview: bool = False) -> Picture:
    """An image's upright pixels, whether it is a picture, a page or a frame.

    Both sides keep at least `side` pixels if they have them; or of a `preview`, the longer one.
    """
    from rarefind.media.load import load

    return load(File(picture_path(store, row)), side, place_of(store, row), preview=preview)


def checked_box(box: Iterable[float]) -> Box:
    corners = [float(corner) for corner in box]
    if len(corners) == 4:
        left, top, right, bottom = corners
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            return left, top, right, bottom
    raise InvalidInputError(
        f"{tuple(corners)} is not a box inside its picture. "
        "Give left, top, right and bottom as fractions from 0 to 1."
    )
