"""Stream the rows of CSV, TSV, JSON Lines and Parquet files, each with its line number."""

import csv
import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from rarefind.errors import InvalidInputError, NotFoundError

if TYPE_CHECKING:
    import pyarrow.parquet

PARQUET_SUFFIXES = (".parquet", ".pq")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
DELIMITERS = "\t;,|"
"""The likeliest first, for a line with several: numbers between semicolons may hold commas."""
MAX_LINE_CHARACTERS = 10_000_000

_SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_SNIFFED_CHARACTERS = 2000
# Only Unicode identifies itself. A guess among the older code pages garbles names silently.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-32")

Row = tuple[int, tuple[Any, ...]]
"""A line number and that line's cells."""


def position_word(path: Path) -> str:
    return "row" if path.suffix.lower() in (*PARQUET_SUFFIXES, ".npy", ".npz") else "line"


def problem_at(path: Path, line: int, problem: str) -> InvalidInputError:
    return InvalidInputError(f"{path}, {position_word(path)} {line}: {problem}")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Explain why a file that the user named cannot be read."""
    try:
        if not path.is_file():
            if path.exists():
                raise InvalidInputError(f"{path} is not a regular file. Name a file to import.")
            raise NotFoundError(f"There is no file {path}.")
        if path.stat().st_size == 0:
            raise InvalidInputError(f"{path} is empty.")
        if path.suffix.lower() in _SPREADSHEET_SUFFIXES:
            raise InvalidInputError(f"{path} is a workbook. Save the sheet as CSV UTF-8.")
        yield
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror or error}") from error


def refuse_larger_than(path: Path, most_bytes: int) -> None:
    with reading(path):
        if path.stat().st_size > most_bytes:
            raise InvalidInputError(
                f"{path} is larger than the limit of {most_bytes / 1e9:g} GB. "
                "Split it and import the parts one by one."
            )


def _open_text(path: Path) -> TextIO:
    import chardet

    with path.open("rb") as file:
        found = chardet.detect(
            file.read(4), include_encodings=_ENCODINGS, no_match_encoding="utf-8"
        )
    return path.open(encoding=found["encoding"] or "utf-8", newline="")


def lines(path: Path) -> Iterator[str]:
    """The lines of a text file, with their ends."""
    with reading(path), _open_text(path) as file:
        number = 1
        try:
            while line := file.readline(MAX_LINE_CHARACTERS):
                if len(line) == MAX_LINE_CHARACTERS:
                    limit = f"the limit of {MAX_LINE_CHARACTERS:,} characters"
                    raise problem_at(path, number, f"the line is longer than {limit}.")
                yield line
                number += 1
        except UnicodeDecodeError as error:
            raise problem_at(
                path,
                number + error.object.count(b"\n", 0, error.start),
                f"byte 0x{error.object[error.start]:02X} is not {error.encoding.upper()} text. "
                'Save the file with the UTF-8 encoding ("CSV UTF-8" in Excel).',
            ) from None


def delimiter_of(line: str, default: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    try:
        return sniffer.sniff(line[:_SNIFFED_CHARACTERS], DELIMITERS).delimiter
    except csv.Error:
        return default


def delimited_rows(path: Path, delimiter: str, first_line: int) -> Iterator[Row]:
    """The rows of delimited text that hold anything, from a line on."""
    text = islice(lines(path), first_line - 1, None)
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for cells in reader:
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield line, tuple(cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise problem_at(path, line, f'{error}. Look for a stray quote (").') from None


def json_rows(path: Path, names: list[str]) -> Iterator[Row]:
    """The objects of JSON Lines as rows. `names` grows to list the keys met so far."""
    known = set(names)
    for number, line in enumerate(lines(path), 1):
        if line.isspace():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            problem = f"not valid JSON ({cause}). JSON Lines has one whole object on each line."
            raise problem_at(path, number, problem) from None
        if not isinstance(record, dict):
            raise problem_at(path, number, "JSON Lines needs one object, {...}, on each line.")
        if not known.issuperset(record):
            names.extend([key for key in record if key not in known])
            known.update(record)
        yield number, tuple(map(record.get, names))


@contextmanager
def open_parquet(path: Path) -> Iterator["pyarrow.parquet.ParquetFile"]:
    import pyarrow.parquet

    try:
        with reading(path), path.open("rb") as file:
            # Buffered, so that a row group larger than memory is still read piece by piece.
            yield pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    except pyarrow.ArrowException as error:
        raise InvalidInputError(f"{path} is not a readable Parquet file: {error}") from None
