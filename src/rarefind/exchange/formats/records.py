"""Stream the rows of delimited text, JSON, workbooks and Parquet, each with its line number."""

import codecs
import csv
import json
import locale
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rarefind.errors import InvalidInputError, NotFoundError
from rarefind.exchange.formats.cells import as_text

if TYPE_CHECKING:
    import pyarrow.parquet

PARQUET_SUFFIXES = (".parquet", ".pq")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
DELIMITERS = "\t;,|"
"""The likeliest first, for a line with several: numbers between semicolons may hold commas."""
MAX_LINE_CHARACTERS = 10_000_000
MAX_FILE_BYTES = 2 * 10**9
"""For a file that is read whole."""

_SNIFFED_CHARACTERS = 2000
_BLOCK_BYTES = 1 << 16
_LETTERS = re.compile(rb"[\0\x40-\xff]+")
_WORDS_SAMPLED = 500
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp874", "cp932", "cp949", "gb18030", "big5"),
)
_OWN_CODE_PAGE = locale.getencoding() if sys.platform == "win32" else "cp1252"
# A table has few words. On one word of cp1252, chardet scored another page up to twice as high.
_OWN_CODE_PAGE_WEIGHT = 2

Row = tuple[int, tuple[Any, ...]]
"""A line number and that line's cells."""


def position_word(path: Path) -> str:
    has_rows = (*PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES, ".json", ".npy", ".npz")
    return "row" if path.suffix.lower() in has_rows else "line"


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
        yield
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror or error}") from error


def refuse_oversized(path: Path) -> None:
    with reading(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InvalidInputError(
                f"{path} is larger than the limit of {MAX_FILE_BYTES / 1e9:g} GB. "
                "Split it and import the parts one by one."
            )


def encoding_of(path: Path) -> str:
    """Unicode or a Windows code page, going by the first words of a file that are not ASCII."""
    import chardet

    def likelihood(found: Any) -> float:
        is_own = codecs.lookup(found["encoding"]).name == _OWN_CODE_PAGE
        return float(found["confidence"]) * (_OWN_CODE_PAGE_WEIGHT if is_own else 1)

    with reading(path), path.open("rb") as file:
        blocks = iter(lambda: file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES), b"")
        runs = (run for block in blocks if not block.isascii() for run in _LETTERS.findall(block))
        sample = b" ".join(islice((run for run in runs if not run.isascii()), _WORDS_SAMPLED))
    found = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS)
    best = max((each for each in found if each["encoding"]), key=likelihood, default=None)
    return codecs.lookup((best and best["encoding"]) or "utf-8").name


def lines(path: Path) -> Iterator[str]:
    """The lines of a text file, with their ends."""
    with reading(path), path.open(encoding=encoding_of(path), newline="") as file:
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


def json_document(path: Path) -> Any:
    """The content of a file of JSON; None if it holds JSON Lines."""
    with reading(path), path.open(encoding=encoding_of(path), errors="replace") as file:
        start = iter(lambda: file.readline(MAX_LINE_CHARACTERS), "")
        first = next(filter(None, map(str.strip, start)), "")
        if first[:1] + first[-1:] == "{}" and file.read(_BLOCK_BYTES).lstrip().startswith("{"):
            return None
        refuse_oversized(path)
        file.seek(0)
        try:
            return json.load(file)
        except json.JSONDecodeError as error:
            problem = f"line {error.lineno}: not valid JSON ({error.msg})."
            raise InvalidInputError(f"{path}, {problem}") from None
        except RecursionError, ValueError:
            raise InvalidInputError(f"{path} is nested too deep or has a vast number.") from None


def json_rows(path: Path, names: list[str]) -> Iterator[Row]:
    """JSON objects as rows. `names` grows to list the keys met so far."""
    document, known = json_document(path), set(names)
    for number, record in _json_lines(path) if document is None else _json_records(document):
        if not isinstance(record, dict):
            raise problem_at(path, number, "a table in JSON needs an object, {...}, for each row.")
        if not known.issuperset(record):
            names.extend([key for key in record if key not in known])
            known.update(record)
        yield number, tuple(map(record.get, names))


def _json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines(path), 1):
        try:
            if not line.isspace():
                yield number, json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            problem = f"not valid JSON Lines ({cause}), which has one whole object on each line."
            raise problem_at(path, number, problem) from None


def _json_records(document: Any) -> Iterator[tuple[int, Any]]:
    """A list of records, perhaps wrapped in an object; or an object with a key for each file."""
    if isinstance(document, dict):
        lists = [each for each in document.values() if isinstance(each, list) and each]
        tables = [each for each in lists if isinstance(each[0], dict)]
        if all("." in key for key in document):
            document = [
                {"path": key} | (value if isinstance(value, dict) else {"label": value})
                for key, value in document.items()
            ]
        elif len(tables) == 1:
            document = tables[0]
    return enumerate(document if isinstance(document, list) else [document], 1)


def sheets(path: Path) -> dict[str, list[Row]]:
    """The rows that hold anything in each visible sheet of a workbook, as text."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    def rows(book: Any, name: str) -> list[Row]:
        tells_merges = path.suffix.lower() != ".ods"
        sheet = book.get_sheet_by_name(name, load_merged_cells=tells_merges)
        cells = sheet.to_python(skip_empty_area=False)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges if tells_merges else ():
            for row in cells[top + 1 : bottom + 1]:  # A cell merged downwards speaks for each row.
                row[left : left + 1] = cells[top][left : left + 1]
        texts = (tuple(map(as_text, row)) for row in cells)
        return [(number, row) for number, row in enumerate(texts, 1) if any(row)]

    try:
        with reading(path), CalamineWorkbook.from_path(path) as book:
            return {
                sheet.name: rows(book, sheet.name)
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible
            }
    except CalamineError as error:
        raise InvalidInputError(f"{path} is not a readable workbook: {error}") from None


@contextmanager
def open_parquet(path: Path) -> Iterator[pyarrow.parquet.ParquetFile]:
    import pyarrow.parquet

    try:
        with reading(path), path.open("rb") as file:
            # Buffered, so that a row group larger than memory is still read piece by piece.
            yield pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    except pyarrow.ArrowException as error:
        raise InvalidInputError(f"{path} is not a readable Parquet file: {error}") from None
