"""Write Arrow tables as CSV, TSV, JSON Lines, Parquet or .xlsx, each file whole or not at all."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rarefind.common.atomic import drafting
from rarefind.errors import ConflictError, InvalidInputError, RarefindError
from rarefind.exchange.formats.cells import FORMULA_START, PLAIN_NUMBER, printable

_TEXT_BATCH_VALUES = 500_000


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Explain why an export to `path` failed."""
    try:
        yield
    except OSError as error:
        raise RarefindError(f"Cannot write {path}: {error.strerror or error}") from error


@contextmanager
def new_file(path: Path, *, overwrite: bool = False, durable: bool = False) -> Iterator[BinaryIO]:
    """Write a file that appears at `path` only when the block ends without error."""

    def refuse_to_replace() -> None:
        if os.path.lexists(path) and not overwrite:
            raise ConflictError(f"{path} exists. Choose another name, or pass --overwrite.")
        if path.exists() and not path.is_file():
            raise InvalidInputError(f"{path} is not a regular file. Choose another name.")

    with writing(path):
        refuse_to_replace()
        with drafting(path, durable=durable) as draft:
            with draft.open("xb") as file:
                yield file
            refuse_to_replace()


def write_files(files: Mapping[str, bytes], folder: Path) -> int:
    """Write all or, if one would replace another file, none. Counts those that were there."""
    with writing(folder):
        present = {name for name in files if os.path.lexists(folder / name)}
        for name in sorted(present):
            if not (folder / name).is_file() or (folder / name).read_bytes() != files[name]:
                raise ConflictError(
                    f"{folder / name} exists with other content, so nothing was written. "
                    "Choose an empty folder."
                )
    for name in files.keys() - present:
        with new_file(folder / name) as file:
            file.write(files[name])
    return len(present)


def text_column(values: Sequence[str | None]) -> pa.Array:
    """Texts as Arrow holds them. Not every file name is one."""
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:
        return pa.array([value and printable(value) for value in values], pa.string())


def as_pandas(table: pa.Table) -> Any:
    try:
        import pandas
    except ImportError as error:
        raise RarefindError("This needs pandas. Install it with: pip install pandas") from error
    return table.to_pandas(types_mapper={pa.bool_(): pandas.BooleanDtype()}.get)


def write_table(parts: Iterable[pa.Table], file: IO[bytes], format: str) -> int:
    """Write the parts of one table, of which there is at least one, and count the rows."""
    if format == "xlsx":
        from rarefind.exchange.formats.xlsx_export import write_workbook

        return write_workbook(map(_flattened, parts), file)
    count = 0
    with ExitStack() as stack:
        for number, part in enumerate(parts):
            count += len(part)
            if format == "parquet":
                if number == 0:
                    writer = stack.enter_context(_parquet_writer(file, part.schema))
                writer.write_table(part)
            elif format == "jsonl":
                _write_json_lines(part, file)
            else:
                delimiter = "\t" if format == "tsv" else ","
                options = pyarrow.csv.WriteOptions(include_header=number == 0, delimiter=delimiter)
                pyarrow.csv.write_csv(_for_spreadsheets(part), file, options)
    return count


def _parquet_writer(file: IO[bytes], schema: pa.Schema) -> Any:
    from pyarrow.parquet import ParquetWriter

    # Numbers do not repeat, and looking for repeats would be most of the time that vectors take.
    texts = [field.name for field in schema if pa.types.is_string(field.type)]
    return ParquetWriter(file, schema, use_dictionary=texts, write_statistics=texts)


def _write_json_lines(table: pa.Table, file: IO[bytes]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    width = sum(getattr(field.type, "list_size", 1) for field in table.schema)
    for batch in table.to_batches(max(1, _TEXT_BATCH_VALUES // width)):
        columns = [
            column.cast(pa.string()) if pa.types.is_timestamp(column.type) else column
            for column in batch.columns
        ]
        rows = pa.table(columns, names=table.column_names).to_pylist()
        file.write("".join([encode(row) + "\n" for row in rows]).encode())


def _for_spreadsheets(table: pa.Table) -> pa.Table:
    names = _never_a_formula(pa.array(table.column_names)).to_pylist()
    columns = [
        _never_a_formula(column) if pa.types.is_string(column.type) else _flat_cells(column)
        for column in table.columns
    ]
    return pa.table(columns, names=names)


def _flattened(table: pa.Table) -> pa.Table:
    return pa.table(list(map(_flat_cells, table.columns)), names=table.column_names)


def _flat_cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "yes", "no")
    if pa.types.is_nested(column.type):
        joined = pc.binary_join(column.cast(pa.list_(pa.string())), ", ")
        return pc.binary_join_element_wise("[", joined, "]", "")
    return column


def _never_a_formula(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    is_risky = pc.match_substring_regex(texts, FORMULA_START)
    if not pc.any(is_risky).as_py():
        return texts
    is_risky = pc.and_not(is_risky, pc.match_substring_regex(texts, PLAIN_NUMBER))
    return pc.if_else(is_risky, pc.binary_join_element_wise("'", texts, ""), texts)
