"""The vectors of a search's examples, which may be indexed images or any other pictures."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO, Union

from rarefind.catalog.lookup import ImageName, as_list, checked_box, find_rows, picture_path
from rarefind.encoders import Encoder
from rarefind.errors import InvalidInputError, NotFoundError, UnreadableImageError
from rarefind.media.sources import file_path, open_file, reason, stamp_of
from rarefind.store import Box, Example, Store
from rarefind.store.images import WHOLE_BOX
from rarefind.store.views import TEXTURE

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_EXAMPLES = 1000
_PREVIEW_SIDE = 240


@dataclass(frozen=True)
class Region:
    """Part of a picture. The box is left, top, right and bottom, as fractions from 0 to 1."""

    image: ImageName | bytes
    box: Box


ExampleLike = Union[ImageName, bytes, "Image", Region]
"""An id, the path or bytes of any picture file, a Pillow image, or a part of a picture."""


def encode_examples(
    store: Store, encoder: Encoder, like: ExampleLike | Iterable[ExampleLike]
) -> list[Example]:
    if len(examples := as_list(like)) > MAX_EXAMPLES:
        raise InvalidInputError(
            f"{len(examples):,} examples exceeds the limit of {MAX_EXAMPLES:,}. Mark them instead."
        )
    return [_example(store, encoder, example) for example in examples]


def indexed_example(store: Store, row: int) -> Example:
    return Example(store.images.vectors("images")[[row]][0], store.images.ids([row])[0])


def _example(store: Store, encoder: Encoder, example: ExampleLike) -> Example:
    source, box = (example.image, example.box) if isinstance(example, Region) else (example, None)
    if isinstance(source, str | os.PathLike) and (row := _indexed_row(store, source)) is not None:
        if box is None:
            return indexed_example(store, row)
        source = picture_path(store, row)

    from PIL.Image import Image

    from rarefind.media.crops import crops
    from rarefind.media.thumbnails import small_jpeg

    if isinstance(source, Image):  # Through a file, to be turned and converted as files are.
        source.copy().save(saved := io.BytesIO(), "TIFF", exif=source.getexif())
        source = saved.getvalue()
    if not isinstance(source, str | os.PathLike | bytes):
        raise InvalidInputError(f"An example is an id, a path or a picture, not {source!r:.60}.")
    with _reading(source) as stream:
        [picture] = crops(stream, [WHOLE_BOX if box is None else checked_box(box)], encoder.side)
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
def _reading(source: ImageName | bytes) -> Iterator[BinaryIO]:
    name = "The example" if isinstance(source, bytes) else os.fspath(source)
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else open_file(file_path(source)) as f:
            yield f
    except FileNotFoundError:
        raise NotFoundError(f"{name!r} is neither an indexed image nor a file.") from None
    except OSError as error:
        raise UnreadableImageError(f"{name} {reason(error)}.") from error
    except UnreadableImageError as error:
        raise UnreadableImageError(f"{name} cannot be used: {error}.") from error
