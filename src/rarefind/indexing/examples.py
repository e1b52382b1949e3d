"""The vectors of a search's examples, which may be indexed images or any other pictures."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO, Union

import numpy as np
from numpy.typing import NDArray

from rarefind.catalog.lookup import ImageName, checked_box, find_rows, picture_path
from rarefind.encoders import Encoder
from rarefind.errors import InvalidInputError, NotFoundError, UnreadableImageError
from rarefind.media.sources import file_path, open_file, reason, stamp_of
from rarefind.store import Box, Store

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_EXAMPLES = 1000


@dataclass(frozen=True)
class Region:
    """Part of a picture. The box is left, top, right and bottom, as fractions from 0 to 1."""

    image: ImageName | bytes
    box: Box


Example = Union[ImageName, bytes, "Image", Region]
"""An id, the path or bytes of any picture file, a Pillow image, or a part of a picture."""


def example_vectors(
    store: Store, encoder: Encoder, like: Example | Iterable[Example]
) -> tuple[tuple[str | None, ...], NDArray[np.float32] | None]:
    """Each example's id, if it is a whole indexed image, and its vector."""
    is_several = isinstance(like, Iterable) and not isinstance(like, str | bytes)
    examples: list[Example] = list(like) if is_several else [like]  # type: ignore[arg-type, list-item]
    if len(examples) > MAX_EXAMPLES:
        raise InvalidInputError(
            f"{len(examples):,} examples exceeds the limit of {MAX_EXAMPLES:,}. Mark them instead."
        )
    found = [_example(store, encoder, example) for example in examples]
    return tuple(i for i, _ in found), np.stack([v for _, v in found]) if found else None


def region_vector(store: Store, encoder: Encoder, region: Region) -> NDArray[np.float32]:
    from rarefind.indexing.jobs import crops

    box = checked_box(region.box)
    source = region.image
    if not isinstance(source, bytes) and (row := _indexed_row(store, source)) is not None:
        source = picture_path(store, row)
    with _reading(source) as stream:
        pictures = crops(stream, [box], encoder.side)
    vector: NDArray[np.float32] = encoder.encode(pictures)[0]
    return vector


def _example(
    store: Store, encoder: Encoder, example: Example
) -> tuple[str | None, NDArray[np.float32]]:
    if isinstance(example, Region):
        return None, region_vector(store, encoder, example)
    if isinstance(example, str | os.PathLike) and (row := _indexed_row(store, example)) is not None:
        return store.images.ids([row])[0], store.images.vectors("images")[[row]][0]

    from PIL.Image import Image

    from rarefind.media.decode import decode

    if isinstance(example, Image):  # Through a file, to be turned and converted as files are.
        saved = io.BytesIO()
        example.copy().save(saved, "TIFF", exif=example.getexif())
        example = saved.getvalue()
    if not isinstance(example, str | os.PathLike | bytes):
        raise InvalidInputError(f"An example is an id, a path or a picture, not {example!r:.60}.")
    with _reading(example) as stream:
        picture = decode(stream, encoder.side).image
    return None, encoder.encode([picture])[0]


def _indexed_row(store: Store, name: ImageName) -> int | None:
    """The row of an image, unless `name` is a file that has been edited since it was indexed."""
    row = find_rows(store, name)[0]
    if row is None or store.images.ids([row]) == [name]:
        return row
    path = file_path(name)
    known, stamp = store.files.at(path), stamp_of(path)
    return None if known and known.stamp and stamp and known.stamp[:2] != stamp[:2] else row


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
