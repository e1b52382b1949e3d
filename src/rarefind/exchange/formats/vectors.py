"""Stream vectors that were made elsewhere, in batches, so that a file may exceed the memory."""

import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats import records
from rarefind.exchange.formats.cells import as_text, is_summary, list_items
from rarefind.exchange.formats.records import Row
from rarefind.exchange.formats.table import (
    IMAGE_COLUMNS,
    PATH_COLUMNS,
    Table,
    plain_name,
    read_table,
    some,
    split_header,
)

ENCODER_KEY = b"rarefind.encoder"
"""Where a Parquet file that rarefind wrote records the identity of its encoder."""

_ID_COLUMNS = ("id", *IMAGE_COLUMNS, "ids", "name", "key")
_PATH_COLUMNS = (*PATH_COLUMNS, "paths", "filenames")
_VECTOR_COLUMNS = ("vector", "vectors", "embedding", "embeddings", "features", "feature", "emb")
_TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    *records.PARQUET_SUFFIXES,
    *records.JSON_SUFFIXES,
    *records.WORKBOOK_SUFFIXES,
)
_ARRAY_BATCH_VALUES = 8_000_000
_TEXT_BATCH_VALUES = 500_000  # each is a Python object for a moment
_NUMBERED = re.compile(r"(\D*)(\d+)")


class VectorBatch(NamedTuple):
    lines: Sequence[int]
    vectors: NDArray[Any]
    ids: list[str]
    paths: list[str]
    """Empty if the file has none."""


def read_vectors(path: Path, ids_file: Path | None = None) -> Iterator[VectorBatch]:
    """Batches of finite vectors, each with an id: its own, its path, or its row number from 0."""
    listed = None if ids_file is None else _listed_ids(ids_file)
    count = 0
    for batch in _batches(path, may_hold_ids=listed is None):
        start, count = count, count + len(batch.vectors)
        if listed is not None:
            if count > len(listed[0]):
                raise InvalidInputError(f"{path} has more vectors than the ids in {ids_file}.")
            ids, paths = listed
            batch = batch._replace(ids=ids[start:count], paths=paths[start:count])
        ids = batch.ids or batch.paths or list(map(str, range(start, count)))
        if not all(ids):
            raise records.problem_at(path, batch.lines[ids.index("")], "the id is empty.")
        if not (finite := np.isfinite(batch.vectors).all(axis=1)).all():
            problem = "the vector holds NaN, infinity or an empty value."
            raise records.problem_at(path, batch.lines[int(finite.argmin())], problem)
        yield batch._replace(ids=ids)
    if not count:
        raise InvalidInputError(f"{path} holds no vectors.")
    if listed is not None and count < len(listed[0]):
        raise InvalidInputError(
            f"{path} has {count:,} vectors, but {ids_file} has {len(listed[0]):,} ids."
        )


def recorded_encoder(path: Path) -> dict[str, Any] | None:
    if path.suffix.lower() not in records.PARQUET_SUFFIXES:
        return None
    with records.open_parquet(path) as file:
        recorded = (file.schema_arrow.metadata or {}).get(ENCODER_KEY)
    return None if recorded is None else dict(json.loads(recorded))


def _batches(path: Path, may_hold_ids: bool) -> Iterator[VectorBatch]:
    suffix = path.suffix.lower()
    if suffix in (".npy", ".npz"):
        return _numpy_batches(path)
    if suffix in records.PARQUET_SUFFIXES:
        return _parquet_batches(path)
    if suffix in records.JSON_SUFFIXES:
        names: list[str] = []
        return _table_batches(path, names, records.json_rows(path, names))
    keys = (*_ID_COLUMNS, *_PATH_COLUMNS, *_VECTOR_COLUMNS)
    if suffix in records.WORKBOOK_SUFFIXES:
        table = read_table(path, keys)
        return _table_batches(path, table.names, iter(table.rows))
    header, rows = split_header(path, keys, delimiter=" ")
    if header is None:
        header, rows = _headerless(rows, may_hold_ids)
    return _table_batches(path, header, rows)


def _listed_ids(path: Path) -> tuple[list[str], list[str]]:
    """Ids, and perhaps paths, from a table with a header or from text with one id a line."""
    if path.suffix.lower() not in _TABLE_SUFFIXES:
        return list(filter(None, map(as_text, records.lines(path)))), []
    ids, paths = _names(read_table(path, (*_ID_COLUMNS, *_PATH_COLUMNS)))
    if not (ids or paths):
        raise InvalidInputError(f"{path} has no column named 'id' or 'path'.")
    return ids or paths, paths


def _names(table: Table) -> tuple[list[str], list[str]]:
    ids, paths = table.find(*_ID_COLUMNS), table.find(*_PATH_COLUMNS)
    return [] if ids is None else table.texts(ids), [] if paths is None else table.texts(paths)


def _numpy_batches(path: Path) -> Iterator[VectorBatch]:
    with records.reading(path), ExitStack() as stack:
        try:
            ids: list[str] = []
            paths: list[str] = []
            if zipfile.is_zipfile(path) and path.suffix.lower() == ".npz":
                archive = stack.enter_context(zipfile.ZipFile(path))
                member, ids, paths = _archive_parts(path, archive)
                file = stack.enter_context(archive.open(member))
            else:
                file = stack.enter_context(path.open("rb"))
            start = 0
            for block in _array_blocks(path, file, [ids, paths]):
                stop = start + len(block)
                names = ids[start:stop], paths[start:stop]
                yield VectorBatch(range(start + 1, stop + 1), block, *names)
                start = stop
        except InvalidInputError:
            raise
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InvalidInputError(f"{path} is not a whole NumPy file: {error}") from None


def _archive_parts(path: Path, archive: zipfile.ZipFile) -> tuple[str, list[str], list[str]]:
    """The member that holds the vectors, and the ids and paths beside it."""
    members = {plain_name(name.removesuffix(".npy")): name for name in archive.namelist()}

    def texts(names: Sequence[str]) -> list[str]:
        member = next((members[name] for name in names if name in members), None)
        if member is None:
            return []
        with archive.open(member) as file:
            _header(path, file)
            file.seek(0)
            return list(map(as_text, npy.read_array(file, allow_pickle=False).ravel().tolist()))

    candidates = [members[name] for name in _VECTOR_COLUMNS if name in members] or [
        name for name in members.values() if len(_header(path, archive.open(name))[0]) == 2
    ]
    if len(candidates) != 1:
        raise InvalidInputError(
            f"{path} holds the arrays {some(list(members))}. Save the vectors as 'vectors'."
        )
    return candidates[0], texts(_ID_COLUMNS), texts(_PATH_COLUMNS)


def _header(path: Path, file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    is_first_version = npy.read_magic(file) == (1, 0)
    header = (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(file)
    if header[2].hasobject:
        raise InvalidInputError(
            f"{path} holds pickled objects, which are unsafe to load. "
            "Save ids with np.array(ids, dtype=str) and vectors as float32."
        )
    return header


def _array_blocks(path: Path, file: IO[bytes], beside: list[list[str]]) -> Iterator[NDArray[Any]]:
    shape, by_column, dtype = _header(path, file)
    if len(shape) != 2 or dtype.kind not in "fiub" or not shape[1]:
        raise InvalidInputError(
            f"{path} holds {dtype} of shape {shape}. It needs numbers, with a row for each image."
        )
    count, width = shape
    if width > _ARRAY_BATCH_VALUES:
        raise InvalidInputError(f"{path} has {width:,} values in a row. Is it transposed?")
    for names in beside:
        if names and len(names) != count:
            raise InvalidInputError(f"{path} has {count:,} vectors but {len(names):,} names.")
    step = _ARRAY_BATCH_VALUES // width
    if by_column:  # as pandas and transposes leave it
        whole = (
            np.frombuffer(file.read(), dtype).reshape(shape, order="F")
            if isinstance(file, zipfile.ZipExtFile)
            else np.load(path, mmap_mode="r")
        )
        yield from (np.ascontiguousarray(whole[i : i + step]) for i in range(0, count, step))
        return
    for start in range(0, count, step):
        size = min(step, count - start) * width * dtype.itemsize
        if len(content := file.read(size)) < size:
            raise EOFError(f"it ends before row {count:,}")
        yield np.frombuffer(content, dtype).reshape(-1, width)


def _value_columns(table: Table) -> list[int]:
    """The one column of lists, or else the numbered columns in order."""
    if (column := table.find(*_VECTOR_COLUMNS)) is not None:
        return [column]
    numbered = sorted(
        (match[1], int(match[2]), column)
        for column, name in enumerate(table.names)
        if (match := _NUMBERED.fullmatch(plain_name(name))) and match[1] != "unnamed"
    )
    sizes = Counter(prefix for prefix, _, _ in numbered)
    least = min(3, max(sizes.values(), default=0))  # x1 and x2 beside v0 to v767 are something else
    if least < 2:
        raise InvalidInputError(
            f"{table.path} has no column named 'vector' and no numbered columns such as v0, v1. "
            f"Its columns are {some(table.names)}."
        )
    return [column for prefix, _, column in numbered if sizes[prefix] >= least]


def _parquet_batches(path: Path) -> Iterator[VectorBatch]:
    import pyarrow as pa
    import pyarrow.compute as pc

    with records.open_parquet(path) as file:
        names = file.schema_arrow.names
        first = [row for batch in islice(file.iter_batches(1), 1) for row in batch.to_pylist()]
        if not first:
            return
        head = Table(path, names, [(1, tuple(first[0].values()))])
        columns = _value_columns(head)
        width = len(_values(head.rows[0][1], columns))
        keys = head.find(*_ID_COLUMNS), head.find(*_PATH_COLUMNS)
        wanted = [names[column] for column in (*columns, *keys) if column is not None]
        start = 0
        for batch in file.iter_batches(max(1, _ARRAY_BATCH_VALUES // (width or 1)), columns=wanted):
            lines = range(start + 1, start + 1 + len(batch))
            start += len(batch)
            values = [batch[names[column]] for column in columns]
            if pa.types.is_nested(values[0].type):
                sizes = pc.list_value_length(values[0]).fill_null(0).to_numpy()
                _require_width(path, lines, sizes.tolist(), width)
                flat = values[0].flatten().to_numpy(zero_copy_only=False)
                vectors = _numbers(path, lines, flat.reshape(len(batch), width))
            else:
                rows = np.column_stack([value.to_numpy(zero_copy_only=False) for value in values])
                split = [_values(row, [0]) for row in rows] if len(values) == 1 else rows
                vectors = _numbers(path, lines, split)
            ids, paths = (
                [] if key is None else list(map(as_text, batch[names[key]].to_pylist()))
                for key in keys
            )
            yield VectorBatch(lines, vectors, ids, paths)


def _table_batches(path: Path, names: list[str], rows: Iterator[Row]) -> Iterator[VectorBatch]:
    if (first := next(rows, None)) is None:
        return
    columns = _value_columns(Table(path, names, [first]))
    width = len(_values(first[1], columns))
    rows = _without_summary(Table(path, names, []), chain([first], rows))
    while chunk := list(islice(rows, max(1, _TEXT_BATCH_VALUES // (width or 1)))):
        lines = [line for line, _ in chunk]
        values = [_values(cells, columns) for _, cells in chunk]
        _require_width(path, lines, list(map(len, values)), width)
        yield VectorBatch(lines, _numbers(path, lines, values), *_names(Table(path, names, chunk)))


def _without_summary(head: Table, rows: Iterator[Row]) -> Iterator[Row]:
    """Only the last row can be a spreadsheet's total, since ids may be any words."""
    last = next(rows)
    for row in rows:
        yield last
        last = row
    ids, paths = _names(Table(head.path, head.names, [last]))
    if not any(map(is_summary, ids + paths)):
        yield last


def _headerless(rows: Iterator[Row], may_hold_ids: bool) -> tuple[list[str], Iterator[Row]]:
    """Rows of numbers, each perhaps led by its id, as a table with a column of vectors."""
    rows = map(_without_padding, rows)
    head = list(islice(rows, 100))
    while head and _is_heading(head[0][1], head[-1][1]):
        del head[0]
    rows = chain(head, rows)
    if _leads_with_ids([cells for _, cells in head], may_hold_ids):
        return ["id", "vector"], ((line, (cells[0], cells[1:])) for line, cells in rows)
    return ["vector"], ((line, (cells,)) for line, cells in rows)


def _without_padding(row: Row) -> Row:
    """Drop the empty cell of a trailing space, and split numbers that share a cell."""
    line, cells = row
    while not cells[-1].strip():
        cells = cells[:-1]
    if len(cells) == 2:
        cells = (cells[0], *_values(cells, [1]))
    return line, cells


def _is_heading(cells: tuple[str, ...], last: tuple[str, ...]) -> bool:
    """Whether a row is a title, or holds the columns' names or numbers."""
    counted = cells[1:] if not cells[0] else cells
    if len(counted) > 1 and counted == tuple(map(str, range(len(counted)))):
        return True
    numbers = sum(map(_is_number, cells))
    return numbers == 0 or (len(cells) != len(last) and 2 * numbers <= len(cells))


def _leads_with_ids(head: list[tuple[str, ...]], may_be_numbers: bool) -> bool:
    """Words are ids, and so are distinct whole numbers before columns of fractions."""
    firsts = [cells[0].strip() for cells in head]
    if 2 * sum(map(_is_number, firsts)) <= len(firsts):
        return True
    return (
        may_be_numbers
        and len(set(firsts)) == len(firsts) > 1
        and all(first.isdigit() or not _is_number(first) for first in firsts)
        and any(not cell.lstrip("-").isdigit() for cells in head for cell in cells[1:])
    )


def _values(cells: Sequence[Any], columns: list[int]) -> Sequence[Any]:
    """A row's values, from many columns or from one that holds a list or a list's text."""
    try:
        values = itemgetter(*columns)(cells)
    except IndexError:
        return [cells[column] for column in columns if column < len(cells)]
    if isinstance(values, str):
        return list_items(values)
    return values if isinstance(values, list | tuple) else [values]


def _require_width(path: Path, lines: Sequence[int], sizes: list[int], width: int) -> None:
    for line, size in zip(lines, sizes, strict=True):
        if size != width or not size:
            problem = f"the vector has {size} values, but the first has {width}."
            raise records.problem_at(path, line, problem if size else "the vector is empty.")


def _is_number(value: object) -> bool:
    try:
        _number(value)
    except ValueError:
        return False
    return True


def _number(value: object) -> float:
    return float(str(value).replace(",", "."))  # a comma within one value is a decimal comma


def _numbers(path: Path, lines: Sequence[int], rows: Any) -> NDArray[Any]:
    try:
        vectors = rows if getattr(rows, "dtype", "") in ("f2", "f4") else np.array(rows, np.float64)
        if vectors.ndim == 2:
            return np.asarray(vectors)
    except TypeError, ValueError, OverflowError:
        pass
    numbers = []
    for line, values in zip(lines, rows, strict=True):
        try:
            numbers.append(list(map(_number, values)))
        except ValueError:
            wrong = next(value for value in values if not _is_number(value))
            raise records.problem_at(path, line, f"{str(wrong)[:80]!r} is not a number.") from None
    return np.array(numbers)
