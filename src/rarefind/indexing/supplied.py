"""Take in vectors that were made elsewhere."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rarefind.errors import ConflictError, InvalidInputError
from rarefind.media.sources import PathLike, file_paths
from rarefind.store import FileRecord, ImageRecord, Store

MAX_DIMENSIONS = 8192
MAX_ID_LENGTH = 4096
_BLOCK_VALUES = 1 << 23
_HALF = np.finfo(np.float16)

VectorBlock = tuple[Sequence[str], ArrayLike, Sequence[PathLike | None] | None]
"""Ids, a vector for each, and perhaps a path for each."""


def add_vectors(store: Store, blocks: Iterable[VectorBlock]) -> int:
    """Add all the blocks or none, holding only a slice of one at a time. Counts the new images."""
    with store.database.writing():
        return sum(_add(store, *part) for block in blocks for part in _slices(*block))


def _slices(
    ids: Sequence[str], vectors: Any, paths: Sequence[PathLike | None] | None
) -> Iterator[VectorBlock]:
    if not hasattr(vectors, "shape"):  # Memory maps and lazy arrays are only ever sliced.
        vectors = _as_numbers(vectors)
    if isinstance(ids, str) or (len(vectors.shape) != 2 and len(ids)):
        raise InvalidInputError(
            f"Give a list of ids and one row of numbers for each, not the shape {vectors.shape}."
        )
    for name, given in ("vectors", vectors), ("paths", paths):
        if given is not None and len(given) != len(ids):
            raise InvalidInputError(f"There are {len(ids):,} ids but {len(given):,} {name}.")
    step = max(1, _BLOCK_VALUES // max(vectors.shape[-1], 256))
    for start in range(0, len(ids), step):
        part = slice(start, start + step)
        yield ids[part], vectors[part], None if paths is None else paths[part]


def _as_numbers(values: ArrayLike) -> NDArray[np.floating]:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InvalidInputError("The vectors differ in length.") from None
    if array.dtype.kind not in "fiub":
        raise InvalidInputError(f"Vectors must hold real numbers, not {array.dtype}.")
    return array if array.dtype.kind == "f" else array.astype(np.float32)


def checked_query(vector: ArrayLike, dimensions: int | None) -> NDArray[np.float32]:
    values = _as_numbers(vector).astype(np.float32)
    if values.shape not in ((dimensions or values.size,), (1, dimensions or values.size)):
        raise InvalidInputError(
            f"The query has the shape {values.shape}, but vectors here have {dimensions} values."
        )
    if not np.isfinite(values).all() or not values.any():
        raise InvalidInputError("The query vector holds NaN or infinity, or only zeros.")
    return values.ravel()


def _add(
    store: Store, ids: Sequence[str], vectors: ArrayLike, paths: Sequence[PathLike | None] | None
) -> int:
    ids = [_checked_id(image_id) for image_id in ids]
    stored = _as_stored(ids, _as_numbers(vectors), store.settings.get("dimensions"))
    rows = store.images.rows_of(ids)
    firsts = {ids[i]: i for i in reversed(range(len(ids))) if ids[i] not in rows}
    new = sorted(firsts.values())
    new_vectors = stored if len(new) == len(ids) else stored[new]
    added = store.images.add([ImageRecord(ids[i]) for i in new], new_vectors)
    rows.update(zip((ids[i] for i in new), added, strict=True))

    if repeated := [i for i, image_id in enumerate(ids) if firsts.get(image_id) != i]:
        earlier = store.images.vectors("images").stored([rows[ids[i]] for i in repeated])
        for i in np.array(repeated)[(earlier != stored[repeated]).any(axis=1)].tolist():
            row = rows[ids[i]]
            if not len(store.images.damaged("images", row, row + 1)):
                raise ConflictError(
                    f"The id {ids[i]!r} already has another vector. "
                    "Nothing was added: give each image one id and one vector."
                )
            store.images.rewrite("images", row, stored[i])
    if paths is not None:
        given = [i for i, path in enumerate(paths) if path]
        spelled = file_paths(path for path in paths if path)
        _attach(store, [(path, rows[ids[i]]) for i, path in zip(given, spelled, strict=True)])
    return len(new)


def _attach(store: Store, files: list[tuple[str, int]]) -> None:
    owners: dict[str, int] = {}
    new = []
    for (path, row), before in zip(
        files, store.files.images_at([p for p, _ in files]), strict=True
    ):
        if (owner := owners.setdefault(path, row if before is None else before)) != row:
            first, second = store.images.ids([owner, row])
            raise ConflictError(f"{path} cannot be the picture of both {first!r} and {second!r}.")
        if before is None:
            new.append(FileRecord(path, None, row))
    store.files.record(new)


def _checked_id(image_id: object) -> str:
    if not isinstance(image_id, str) or not 0 < len(image_id) <= MAX_ID_LENGTH or "\0" in image_id:
        raise InvalidInputError(
            f"An id must be a text of 1 to {MAX_ID_LENGTH:,} characters, not {image_id!r:.60}."
        )
    return str(image_id)


def _as_stored(
    ids: Sequence[str], vectors: NDArray[np.floating], dimensions: int | None
) -> NDArray[np.float16]:
    width = vectors.shape[1]
    if dimensions is not None and width != dimensions:
        raise InvalidInputError(
            f"These vectors have {width} values each, but the collection's have {dimensions}."
        )
    if not 0 < width <= MAX_DIMENSIONS:
        raise InvalidInputError(f"A vector may have 1 to {MAX_DIMENSIONS:,} values, not {width:,}.")
    # Without its sign, a float16's bits order as its size does, with infinity and NaN on top.
    with np.errstate(over="ignore"):
        stored = np.ascontiguousarray(vectors, dtype=np.float16)
    largest = (stored.view(np.uint16) & 0x7FFF).max(axis=1).view(np.float16)
    for i in np.flatnonzero(~(np.isfinite(largest) & (largest >= _HALF.smallest_normal))).tolist():
        if not np.isfinite(vectors[i]).all():
            raise InvalidInputError(f"The vector of {ids[i]!r} holds NaN or infinity.")
        if vectors[i].any():
            raise InvalidInputError(
                f"The largest value in the vector of {ids[i]!r} is {np.abs(vectors[i]).max():.3g}, "
                f"and float16 keeps {_HALF.smallest_normal:.1g} to {_HALF.max:.0f}. "
                "Multiply all vectors by one constant."
            )
    return stored
