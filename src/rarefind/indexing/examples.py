"""The vectors of a search's examples, which may be indexed images or any other pictures."""

import io
import itertools
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rarefind.catalog.lookup import (
    ImageName,
    as_list,
    checked_box,
    find_rows,
    picture_path,
    place_of,
)
from rarefind.encoders import Encoder
from rarefind.errors import InvalidInputError, NotFoundError, UnreadableImageError
from rarefind.media.place import START
from rarefind.media.sources import File, file_path, reason, stamp_of
from rarefind.store import Box, Example, Store
from rarefind.store.views import TEXTURE

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_EXAMPLES = 1000
MOST_FROM_ONE_FILE = 8
_PREVIEW_SIDE = 240


@dataclass(frozen=True)
class Region:
    """Part of a picture. The box is left, top, right and bottom, as fractions from 0 to 1."""

    image: ImageName | bytes
    box: Box


type ExampleLike = ImageName | bytes | Image | Region
"""An id, the path or bytes of a picture, clip or document, a Pillow image, or a `Region`."""


def encode_examples(
    store: Store, encoder: Encoder, like: ExampleLike | Iterable[ExampleLike]
) -> list[Example]:
    if len(examples := as_list(like)) > MAX_EXAMPLES:
        raise InvalidInputError(
            f"{len(examples):,} examples exceeds the limit of {MAX_EXAMPLES:,}. Mark them instead."
        )
    encoded = (each for example in examples for each in _examples(store, encoder, example))
    return list(itertools.islice(encoded, MAX_EXAMPLES))


def indexed_example(store: Store, row: int) -> Example:
    return Example(store.images.vectors("images")[[row]][0], store.images.ids([row])[0])


def _examples(store: Store, encoder: Encoder, example: ExampleLike) -> list[Example]:
    """One, or a few for a whole clip or document."""
    source, box = (example.image, example.box) if isinstance(example, Region) else (example, None)
    place = START
    if isinstance(source, str | os.PathLike) and (row := _indexed_row(store, source)) is not None:
        if box is None:
            is_id = store.images.ids([row]) == [source]
            rows = [row] if is_id else _spread(store.images.parts(row).tolist())
            return [indexed_example(store, each) for each in rows]
        source, place = picture_path(store, row), place_of(store, row)

    from PIL.Image import Image

    from rarefind.media.crops import crops

    if isinstance(source, Image):  # Through a file, to be turned and converted as files are.
        source.copy().save(saved := io.BytesIO(), "TIFF", exif=source.getexif())
        source = saved.getvalue()
    if not isinstance(source, str | os.PathLike | bytes):
        raise InvalidInputError(f"An example is an id, a path or a picture, not {source!r:.60}.")
    with _reading(source) as file:
        if box is None:
            pictures = _first_pictures(file, encoder.side)
        else:
            pictures = crops(file, [checked_box(box)], encoder.side, place)
    return [_encoded(encoder, picture) for picture in pictures]


def _first_pictures(file: File | bytes, side: int) -> list[Image]:
    from rarefind.media.load import load, load_stretch
    from rarefind.media.picture import Picture

    pictures = [each.image for each in load_stretch(file, side) if isinstance(each, Picture)]
    return _spread(pictures) or [load(file, side).image]  # The second says why there is none.


def _spread[Part](parts: list[Part]) -> list[Part]:
    return parts[:: math.ceil(len(parts) / MOST_FROM_ONE_FILE) or 1]


def _encoded(encoder: Encoder, picture: Image) -> Example:
    from rarefind.media.thumbnails import small_jpeg

    vectors, textures = encoder.encode_views([picture])
    views = {} if textures is None else {TEXTURE: textures[0]}
    return Example(vectors[0], preview=small_jpeg(picture, _PREVIEW_SIDE), views=views)


def _indexed_row(store: Store, name: ImageName) -> int | None:
    """The row of an image, unless `name` is a file that has been edited since it was indexed."""
    row = find_rows(store, name)[0]
    if row is None or store.images.ids([row]) == [name]:
        return row
    known, stamp = store.files.at(file_path(name)), stamp_of(file_path(name))
    return None if known and stamp and known.is_edited(stamp) else row


@contextmanager
def _reading(source: ImageName | bytes) -> Iterator[File | bytes]:
    name = "The example" if isinstance(source, bytes) else os.fspath(source)
    try:
        yield source if isinstance(source, bytes) else File(file_path(source))
    except FileNotFoundError:
        raise NotFoundError(f"{name!r} is neither an indexed image nor a file.") from None
    except OSError as error:
        raise UnreadableImageError(f"{name} {reason(error)}.") from error
    except UnreadableImageError as error:
        raise UnreadableImageError(f"{name} cannot be used: {error}.") from error
