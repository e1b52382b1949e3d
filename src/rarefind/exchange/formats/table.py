"""A table as people save it: find its header, name its columns, and blame the right line."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, NoReturn

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats import records
from rarefind.exchange.formats.cells import PADDING, as_text, folded, unescape_formula
from rarefind.exchange.formats.questions import Choice, ImportQuestionError
from rarefind.exchange.formats.records import Row
from rarefind.media.formats import IMAGE_SUFFIXES

OnProblem = Callable[[int, str], None]
"""Hears the line of a row that is left out, and why."""

MAX_PARQUET_ROWS = 20_000_000
HEADER_SEARCH_LINES = 50
_NAMES_COMPARED = 200  # at each end of a line, which may hold thousands of numbers
_ANY_DELIMITER = re.compile(f"[{records.DELIMITERS}]")

# Column names in `plain_name` form, the best first.
IMAGE_COLUMNS = ("image", "imageid", "img", "photo", "picture")
PATH_COLUMNS = (
    *("path", "filepath", "imagepath", "fullpath", "absolutepath", "fullname", "sourcefile"),
    *("file", "filename", "imagename"),
)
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

    def names_apart_from(self, *columns: int | None) -> list[str]:
        return [name for column, name in enumerate(self.names) if name and column not in columns]

    def cells(self, column: int) -> list[Any]:
        return [cells[column] if column < len(cells) else None for _, cells in self.rows]

    def texts(self, column: int | None) -> list[str]:
        """A column as trimmed text. One that the table lacks is all empty."""
        if column is None:
            return [""] * len(self.rows)
        if self.is_typed:
            return list(map(_typed_text, self.cells(column)))
        texts = (cell.strip(PADDING) if cell else "" for cell in self.cells(column))
        return [unescape_formula(text) if "'" in text else text for text in texts]

    def parsed[T](
        self, column: int | None, parse: Callable[[str], T], on_problem: OnProblem
    ) -> list[T | None]:
        """A column through `parse`, once for each distinct text. None for a cell that it fails."""
        texts = self.texts(column)
        values: dict[str, T] = {}
        faults: dict[str, str] = {}
        for text in dict.fromkeys(texts):
            try:
                values[text] = parse(text)
            except ValueError as error:
                name = "" if column is None else self.names[column]
                faults[text] = f"{text[:200]!r} in column {name!r} {error}"
        for (line, _), text in zip(self.rows, texts, strict=True) if faults else ():
            if text in faults:
                on_problem(line, faults[text])
        return list(map(values.get, texts))

    def examples(self, column: int) -> str:
        return some(list(dict.fromkeys(filter(None, self.texts(column)))), 3)

    def dicts(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line, and its text by column."""
        rows = zip(*map(self.texts, range(len(self.names))), strict=True)
        for (line, _), texts in zip(self.rows, rows, strict=True):
            yield line, dict(zip(self.names, texts, strict=True))

    def refuse(self, line: int, problem: str) -> NoReturn:
        raise records.problem_at(self.path, line, problem)


def _typed_text(cell: object) -> str:
    return json.dumps(cell, default=str) if isinstance(cell, list | dict) else as_text(cell)


def read_table(
    path: Path,
    keys: Collection[str],
    others: Collection[str] = (),
    sheet: str | None = None,
    on_problem: OnProblem | None = None,
) -> Table:
    """Read a whole table. Its header is likely to name one of `keys`, and some of `others`."""
    records.refuse_oversized(path)
    names: list[str] = []
    if path.suffix.lower() in records.PARQUET_SUFFIXES:
        names, rows = _parquet_rows(path)
    elif path.suffix.lower() in records.JSON_SUFFIXES:
        rows = records.json_rows(path, names)
    elif path.suffix.lower() in records.WORKBOOK_SUFFIXES:
        names, rows = _sheet_rows(path, _Likeness(keys, others), sheet)
    else:
        header, rows = split_header(path, keys, others, on_problem=on_problem)
        names, rows = _widest_as_header(path, rows, on_problem) if not header else (header, rows)
    table = Table(path, names, list(rows))
    if not table.rows:
        raise InvalidInputError(f"{path} has no rows of data.")
    return table


class _Likeness:
    """Ranks rows as headers: first those that name one of `keys`, then by their known names."""

    def __init__(self, keys: Collection[str], others: Collection[str]) -> None:
        self._keys = set(map(plain_name, keys))
        self._known = self._keys | set(map(plain_name, others))

    def __call__(self, row: Iterable[str]) -> tuple[bool, int, int]:
        cells = [cell for cell in row if cell.strip()]
        names = set(map(plain_name, cells[:_NAMES_COMPARED] + cells[-_NAMES_COMPARED:]))
        return bool(names & self._keys), len(names & self._known), len(cells)


def split_header(
    path: Path,
    keys: Collection[str],
    others: Collection[str] = (),
    delimiter: str = ",",
    on_problem: OnProblem | None = None,
) -> tuple[list[str] | None, Iterator[Row]]:
    """The header of delimited text and the rows below it; or None and all rows, if it has none.

    Titles may come first, so the header is the early line that is most like one. `delimiter` is
    for text that shows no other.
    """
    likeness = _Likeness(keys, others)
    start = list(islice(enumerate(records.lines(path), 1), HEADER_SEARCH_LINES))
    number, line = max(
        start, key=lambda each: likeness(_ANY_DELIMITER.split(each[1])), default=(1, "")
    )
    if not likeness(_ANY_DELIMITER.split(line))[0]:
        longest = max((line for _, line in start), key=len, default="")
        return None, records.delimited_rows(path, records.delimiter_of(longest, delimiter), 1)
    rows = records.delimited_rows(path, records.delimiter_of(line, delimiter), number)
    return _under_header(path, rows, on_problem)


def _widest_as_header(
    path: Path, rows: Iterator[Row], on_problem: OnProblem | None
) -> tuple[list[str], Iterator[Row]]:
    """For a header of unusual names. Rows that start with no header get numbered columns."""
    start = list(islice(rows, HEADER_SEARCH_LINES))
    if not start:
        return [], rows
    widest = max(start, key=lambda row: sum(map(bool, row[1])))
    if any(map(is_picture_name, widest[1])):
        names = [f"column {number}" for number in range(1, len(widest[1]) + 1)]
        return names, chain(start, rows)
    return _under_header(path, chain(start[start.index(widest) :], rows), on_problem)


def _under_header(
    path: Path, rows: Iterator[Row], on_problem: OnProblem | None
) -> tuple[list[str], Iterator[Row]]:
    _, header = next(rows)
    names = [unescape_formula(as_text(cell)) for cell in header]
    width, complain = len(names), on_problem or Table(path, names, []).refuse

    def below() -> Iterator[Row]:
        for line, cells in rows:
            if len(cells) > width and "".join(cells[width:]).strip():
                advice = "Put quotes around any value that holds the delimiter."
                complain(line, f"{len(cells)} cells under a header of {width}. {advice}")
            elif cells != header:  # files that were joined end to end repeat it
                yield line, cells

    return names, below()


def _sheet_rows(
    path: Path, likeness: _Likeness, chosen: str | None
) -> tuple[list[str], Iterator[Row]]:
    sheets = {name: rows for name, rows in records.sheets(path).items() if len(rows) > 1}
    headers = {
        name: max(rows[:HEADER_SEARCH_LINES], key=lambda row: likeness(row[1]))
        for name, rows in sheets.items()
    }
    likely = [name for name, (_, cells) in headers.items() if likeness(cells)[0]] or list(sheets)
    if not likely:
        return [], iter(())
    if chosen not in sheets and (chosen or len(likely) > 1):
        raise ImportQuestionError(
            f"Which sheet of {path.name} is to be imported?",
            [Choice("sheet", name, f"{name!r}, with {some(headers[name][1])}") for name in sheets],
        )
    name = chosen or likely[0]
    rows = sheets[name]
    if not likeness(headers[name][1])[0]:
        return _widest_as_header(path, iter(rows), None)
    return _under_header(path, iter(rows[rows.index(headers[name]) :]), None)


def is_picture_name(text: str) -> bool:
    return text[text.rfind(".") :].rstrip().lower() in IMAGE_SUFFIXES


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
