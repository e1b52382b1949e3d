"""A table as people save it: find its header, name its columns, and blame the right line."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats import records
from rarefind.exchange.formats.cells import PADDING, as_text, folded, unescape_formula
from rarefind.exchange.formats.records import Row

T = TypeVar("T")

MAX_TABLE_BYTES = 2 * 10**9
MAX_PARQUET_ROWS = 20_000_000
HEADER_SEARCH_LINES = 50
_NAMES_COMPARED = 200  # at each end of a line, which may hold thousands of numbers
_ANY_DELIMITER = re.compile(f"[{records.DELIMITERS}]")

# Column names in `plain_name` form, the best first.
IMAGE_COLUMNS = ("image", "imageid", "img", "photo", "picture")
PATH_COLUMNS = ("path", "filepath", "imagepath", "fullpath", "file", "filename", "imagename")
FOLDER_COLUMNS = ("relativepath", "folder", "directory")
KEY_COLUMNS = (*IMAGE_COLUMNS, "id", *PATH_COLUMNS, "relativepath")


def plain_name(name: str) -> str:
    """A column's name without case, spaces or punctuation: `File Name` is `filename`."""
    return re.sub(r"[\W_]", "", folded(name))


def some(names: Sequence[str], most: int = 8) -> str:
    """The start of a list, for a message."""
    shown = ", ".join(repr(name[:200]) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


@dataclass(frozen=True)
class Table:
    """Named columns over rows that remember their lines. Columns are taken by position."""

    path: Path
    names: list[str]
    rows: list[Row]

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(plain_name(name), []).append(position)
        return positions

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the table has."""
        for name in names:
            match self._positions.get(plain_name(name)):
                case [position]:
                    return position
                case [position, *_]:
                    raise InvalidInputError(
                        f"{self.path} has two columns named {self.names[position]!r}. Rename one."
                    )
        return None

    def require(self, *names: str) -> int:
        position = self.find(*names)
        if position is None:
            raise InvalidInputError(
                f"{self.path} has no column named {names[0]!r}. Its columns are {some(self.names)}."
            )
        return position

    @property
    def is_typed(self) -> bool:
        """Whether its format has numbers and nulls of its own, so that text is only ever text."""
        return self.path.suffix.lower() in records.PARQUET_SUFFIXES + records.JSON_SUFFIXES

    def names_apart_from(self, *columns: int) -> list[str]:
        return [name for column, name in enumerate(self.names) if name and column not in columns]

    def cells(self, column: int) -> list[Any]:
        return [cells[column] if column < len(cells) else None for _, cells in self.rows]

    def texts(self, column: int | None) -> list[str]:
        """A column as trimmed text. One that the table lacks is all empty."""
        if column is None:
            return [""] * len(self.rows)
        if self.is_typed:
            return list(map(as_text, self.cells(column)))
        texts = (cell.strip(PADDING) if cell else "" for cell in self.cells(column))
        return [unescape_formula(text) if "'" in text else text for text in texts]

    def parsed(self, column: int | None, parse: Callable[[str], T]) -> list[T]:
        """A column through `parse`, which is called once for each distinct text."""
        texts = self.texts(column)
        values: dict[str, T] = {}
        for text in dict.fromkeys(texts):
            try:
                values[text] = parse(text)
            except ValueError as error:
                name = "" if column is None else self.names[column]
                problem = f"{text[:200]!r} in column {name!r} {error}"
                raise self.problem(texts.index(text), problem) from None
        return [values[text] for text in texts]

    def line(self, index: int) -> int:
        return self.rows[index][0]

    def place(self, index: int) -> str:
        return f"{records.position_word(self.path)} {self.line(index)}"

    def problem(self, index: int, problem: str) -> InvalidInputError:
        return records.problem_at(self.path, self.line(index), problem)


def read_table(path: Path, keys: Collection[str], others: Collection[str] = ()) -> Table:
    """Read a whole table. Its header names one of `keys`, and perhaps some of `others`."""
    records.refuse_larger_than(path, MAX_TABLE_BYTES)
    names: list[str] = []
    if path.suffix.lower() in records.PARQUET_SUFFIXES:
        names, rows = _parquet_rows(path)
    elif path.suffix.lower() in records.JSON_SUFFIXES:
        rows = records.json_rows(path, names)
    else:
        header, rows = split_header(path, keys, others)
        if header is None:
            line, cells = next(rows, (1, ()))
            raise records.problem_at(
                path,
                line,
                f"expected a header with a column named {next(iter(keys))!r}, "
                f"but found {some(cells) or 'nothing'}.",
            )
        names = header
    table = Table(path, names, list(rows))
    if not table.rows:
        raise InvalidInputError(f"{path} has no rows of data.")
    return table


def split_header(
    path: Path, keys: Collection[str], others: Collection[str] = (), delimiter: str = ","
) -> tuple[list[str] | None, Iterator[Row]]:
    """The header of delimited text and the rows below it; or None and all rows, if it has none.

    Titles may come first, so the header is the early line that names one of `keys` and has the
    most known names. `delimiter` is for text that shows no other.
    """
    key_names, known = set(map(plain_name, keys)), set(map(plain_name, (*keys, *others)))

    def likeness(numbered_line: tuple[int, str]) -> tuple[bool, int, int]:
        cells = [cell for cell in _ANY_DELIMITER.split(numbered_line[1]) if cell.strip()]
        names = set(map(plain_name, cells[:_NAMES_COMPARED] + cells[-_NAMES_COMPARED:]))
        return bool(names & key_names), len(names & known), len(cells)

    start = list(islice(enumerate(records.lines(path), 1), HEADER_SEARCH_LINES))
    best = max(start, key=likeness, default=(1, ""))
    if not likeness(best)[0]:
        longest = max((line for _, line in start), key=len, default="")
        return None, records.delimited_rows(path, records.delimiter_of(longest, delimiter), 1)
    rows = records.delimited_rows(path, records.delimiter_of(best[1], delimiter), best[0])
    _, header = next(rows)
    return [unescape_formula(as_text(cell)) for cell in header], _rows_under(path, header, rows)


def _rows_under(path: Path, header: tuple[str, ...], rows: Iterator[Row]) -> Iterator[Row]:
    width = len(header)
    for row in rows:
        line, cells = row
        if len(cells) > width and "".join(cells[width:]).strip():
            raise records.problem_at(
                path,
                line,
                f"{len(cells)} cells under a header of {width}. "
                "Put quotes around any value that holds the delimiter.",
            )
        if cells != header:  # files that were joined end to end repeat it
            yield row


def _holds_cells(field: Any) -> bool:
    """Vectors and embedded pictures would only fill the memory, and pandas' index is no data."""
    import pyarrow as pa

    is_vector = pa.types.is_floating(getattr(field.type, "value_type", pa.null()))
    return field.name == "box" or not (
        is_vector or pa.types.is_struct(field.type) or field.name.startswith("__index_level_")
    )


def _parquet_rows(path: Path) -> tuple[list[str], Iterator[Row]]:
    with records.open_parquet(path) as file:
        if file.metadata.num_rows > MAX_PARQUET_ROWS:
            raise InvalidInputError(
                f"{path} has more than the limit of {MAX_PARQUET_ROWS:,} rows. "
                "Split it and import the parts one by one."
            )
        names = [field.name for field in file.schema_arrow if _holds_cells(field)]
        columns = [column.to_pylist() for column in file.read(names).columns]
    return names, enumerate(zip(*columns, strict=True), 1)
