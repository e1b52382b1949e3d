"""Vectors on disk: rows of little-endian float16, in shards that are read by memory mapping.

The catalog says how many rows count. Bytes past that are an interrupted write, and the next
write covers them.
"""

import mmap
import os
import sys
import weakref
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rarefind.common.arrays import Floats
from rarefind.errors import StorageError
from rarefind.store.database import Database
from rarefind.store.disk import sync_directory

SHARD_ROWS = 1 << 20
STORED_TYPE = np.dtype("<f2")
_SCATTERED = 32
"""Rows that lie this far apart on average gain nothing from reading ahead."""

_mapped: weakref.WeakValueDictionary[int, Vectors] = weakref.WeakValueDictionary()


def to_blob(vectors: Floats | None) -> bytes | None:
    """For the few vectors that the catalog itself holds."""
    return None if vectors is None else vectors.astype("<f4").tobytes()


def from_blob(blob: bytes) -> Floats:
    return np.frombuffer(blob, "<f4")


def checksums(stored: NDArray[np.float16]) -> list[int]:
    return [zlib.crc32(row.data) for row in np.ascontiguousarray(stored)]


def widened(stored: NDArray[np.float16]) -> Floats:
    """Finite float16 values as float32, exactly, and several times quicker than NumPy's cast."""
    bits = stored.view("<i2").astype(np.int32)
    bits <<= 13
    bits &= ~0x7000_0000  # The sign was copied into the exponent's three new bits.
    values = bits.view(np.float32)
    values *= np.float32(2.0**112)  # The exponents' biases differ by 127 - 15.
    return values


class Vectors:
    """The first `count` rows in `folder`. Indexing by a slice or by rows gives float32."""

    def __init__(self, folder: Path, count: int, dimensions: int) -> None:
        self.folder = folder
        self.shape = (count, dimensions)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | ArrayLike) -> Floats:
        return widened(self.stored(rows))

    def __reduce__(self) -> tuple[type[Vectors], tuple[Path, int, int]]:
        """A cluster's worker maps the files for itself."""
        return Vectors, (self.folder, *self.shape)

    def stored(self, rows: slice | ArrayLike) -> NDArray[np.float16]:
        """The rows as they are stored; a slice within one shard is not copied."""
        if isinstance(rows, slice):
            start, stop, step = rows.indices(len(self))
            shard, offset = divmod(start, SHARD_ROWS)
            if step == 1 and 0 < stop - start <= SHARD_ROWS - offset:
                return self._shards[shard][offset : offset + stop - start]
            rows = np.arange(start, stop, step)
        rows = np.asarray(rows, dtype=np.int64)
        is_scattered = rows.size and np.ptp(rows) > _SCATTERED * rows.size
        mapped = self._scattered_shards if is_scattered else self._shards
        if len(mapped) == 1:
            taken: NDArray[np.float16] = mapped[0].take(rows, axis=0)
            return taken
        shards, offsets = np.divmod(rows, SHARD_ROWS)
        gathered = np.empty((*rows.shape, self.shape[1]), STORED_TYPE)
        for shard in np.unique(shards):
            inside = shards == shard
            gathered[inside] = mapped[shard].take(offsets[inside], axis=0)
        return gathered

    def write(self, start: int, stored: NDArray[np.float16]) -> None:
        """Put rows at `start` durably. Unlike a mapped write, this can report a full disk."""
        self.folder.mkdir(parents=True, exist_ok=True)
        while len(stored):
            shard, offset = divmod(start, SHARD_ROWS)
            part, stored = stored[: SHARD_ROWS - offset], stored[SHARD_ROWS - offset :]
            with self._path(shard).open("r+b" if self._path(shard).exists() else "wb") as file:
                file.seek(offset * self._row_bytes)
                file.write(np.ascontiguousarray(part).data)
                file.flush()
                os.fsync(file.fileno())
            if offset == 0:
                sync_directory(self.folder)
                sync_directory(self.folder.parent)
            start += len(part)

    def restore_length(self) -> None:
        """Pad shards that were cut short or deleted, so that their other rows can be read."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for path, rows in self._extents():
            with path.open("ab") as file:
                file.truncate(max(file.tell(), rows * self._row_bytes))

    @property
    def _row_bytes(self) -> int:
        return self.shape[1] * STORED_TYPE.itemsize

    def _path(self, shard: int) -> Path:
        return self.folder / f"{shard:05}.f16"

    def _extents(self) -> Iterator[tuple[Path, int]]:
        for shard, start in enumerate(range(0, len(self), SHARD_ROWS)):
            yield self._path(shard), min(SHARD_ROWS, len(self) - start)

    def require_whole(self) -> None:
        for path, rows in self._extents():
            if not path.exists() or path.stat().st_size < rows * self._row_bytes:
                raise StorageError(f"{path} is missing or cut short. Run: rarefind check")

    @cached_property
    def _shards(self) -> list[NDArray[np.float16]]:
        return self._map(read_ahead=True)

    @cached_property
    def _scattered_shards(self) -> list[NDArray[np.float16]]:
        """Or on a cold disk, each row would bring in a hundred others."""
        return self._map(read_ahead=False)

    def _map(self, *, read_ahead: bool) -> list[NDArray[np.float16]]:
        self.require_whole()
        _mapped[id(self)], shards = self, []
        for path, rows in self._extents():
            with path.open("rb") as file:
                mapping = mmap.mmap(file.fileno(), rows * self._row_bytes, access=mmap.ACCESS_READ)
            if sys.platform != "win32" and not read_ahead:
                mapping.madvise(mmap.MADV_RANDOM)
            shards.append(np.frombuffer(mapping, STORED_TYPE).reshape(rows, -1))
        return shards


def unmap_vectors(collection: Path) -> None:
    """Windows cannot move or delete a mapped file. Vectors that are read again map it again."""
    for reference in _mapped.valuerefs():
        if (vectors := reference()) is not None and vectors.folder.is_relative_to(collection):
            for mappings in "_shards", "_scattered_shards":
                vars(vectors).pop(mappings, None)


def view_vectors(database: Database, view: str, dimensions: int) -> Vectors:
    count = database.value("SELECT max(row) + 1 FROM image_views WHERE view = ?", view)
    return Vectors(database.path.with_name("views") / view, count or 0, dimensions)
