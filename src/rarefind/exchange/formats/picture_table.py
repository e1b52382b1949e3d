"""A table whose rows are about pictures: which columns name those, and which hold metadata."""

import re
from collections.abc import Collection, Iterator
from itertools import repeat
from typing import NamedTuple

from rarefind.exchange.formats import records
from rarefind.exchange.formats.annotations import Annotation, NamedPicture, number
from rarefind.exchange.formats.cells import composed, is_summary
from rarefind.exchange.formats.questions import Choice, ImportQuestionError
from rarefind.exchange.formats.source import Source
from rarefind.exchange.formats.table import (
    IMAGE_COLUMNS,
    KEY_COLUMNS,
    PATH_COLUMNS,
    Table,
    is_picture_name,
    plain_name,
    read_table,
)

_FOLDER_COLUMNS = ("relativepath", "folder", "directory")
_STATION = re.compile(r"(station|site|camera|deployment|location)(id|name)?")
_BINARY_SUFFIXES = (*records.PARQUET_SUFFIXES, *records.WORKBOOK_SUFFIXES)


class PictureTable(NamedTuple):
    table: Table
    pictures: list[NamedPicture]
    """One for each row."""
    keys: list[int]
    """The columns that name them."""

    @classmethod
    def read(cls, source: Source, other_columns: Collection[str]) -> PictureTable:
        path, chosen = source.path, source.options.get("image_column")
        keys, sheet = [chosen] if chosen else KEY_COLUMNS, source.options.get("sheet")
        table = read_table(path, keys, other_columns, sheet, source.leave_out)
        is_text = path.suffix.lower() not in _BINARY_SUFFIXES
        if is_text and not (encoding := records.encoding_of(path)).startswith("utf"):
            source.notes.append(
                f"Read in the Windows code page {encoding}. "
                'If accents look wrong, undo this and save the file as "CSV UTF-8".'
            )
        return cls.of(source, table)

    @classmethod
    def of(cls, source: Source, table: Table) -> PictureTable:
        chosen = source.options.get("image_column")
        keys = [table.require(chosen)] if chosen else _key_columns(table)
        *others, last = (_references(table, column, keys) for column in keys)
        names = zip(*others, *_at_stations(table, last), last, strict=True)
        pages, seconds = (
            _numbers(table, table.find("page")),
            _numbers(table, _seconds_column(table)),
        )
        rows, pictures = [], []
        for row, named, page, second in zip(table.rows, names, pages, seconds, strict=False):
            if not any(named):
                source.leave_out(row[0], "it names no picture.")
            elif is_summary(named[-1] or named[0]):
                source.leave_out(row[0], "it sums up the other rows.")
            else:
                rows.append(row)
                pictures.append(NamedPicture(tuple(filter(None, named)), page, second))
        return cls(Table(table.path, table.names, rows), pictures, keys)

    def metadata(self) -> Iterator[Annotation]:
        """Each row's cells, apart from those that name its picture."""
        table = self.table
        wanted = map(table.require, table.names_apart_from(*self.keys))
        columns = [self._cells(column) for column in wanted]
        for picture, (line, _), *values in zip(self.pictures, table.rows, *columns, strict=True):
            yield Annotation(picture, line, values=values)

    def _cells(self, column: int) -> list[tuple[str, str]]:
        name, texts = self.table.names[column], self.table.texts(column)
        cells = {text: (name, composed(text)) for text in set(texts)}
        return [cells[text] for text in texts]


def _key_columns(table: Table) -> list[int]:
    """The columns that name the pictures, the best first."""
    head = Table(table.path, table.names, table.rows[:20])
    columns = range(len(table.names))
    named = [column for column in columns if any(map(is_picture_name, head.texts(column)))]
    # Beside the column of files, one such as `absolute_path` may hold only their folder.
    paths = sorted(map(table.find, (*PATH_COLUMNS, "relativepath")), key=lambda c: c not in named)
    known = table.find(*IMAGE_COLUMNS, "id"), next((c for c in paths if c is not None), None)
    keys = [column for column in known if column is not None]
    if len(named) == 1 and named[0] not in keys and known[1] is None:
        keys += named
    if not keys:
        raise ImportQuestionError(
            f"Which column of {table.path.name} names the pictures?",
            [
                Choice("image_column", name, f"{name!r}, with {head.examples(column)}")
                for column in named or columns
                if (name := table.names[column])
            ],
        )
    return keys


def _references(table: Table, column: int, keys: list[int]) -> list[str]:
    texts = table.texts(column)
    is_id = column == table.find("id") and column != keys[-1]
    if is_id and all(text.isdigit() for text in texts if text[:1].isdigit()):
        # Beside a path, plain numbers may just count the rows.
        paths = table.texts(keys[-1])
        return ["" if p and t.isdigit() else t for t, p in zip(texts, paths, strict=True)]
    folder = table.find(*_FOLDER_COLUMNS)  # where some tools, such as Timelapse, keep the rest
    if folder in (None, column) or column != table.find("file", "filename"):
        return texts
    return [
        f"{directory}/{name}"
        if directory and name and "/" not in name and "\\" not in name
        else name
        for directory, name in zip(table.texts(folder), texts, strict=True)
    ]


def _at_stations(table: Table, names: list[str]) -> Iterator[list[str]]:
    """Cameras reuse file names, and a station is often the folder that tells them apart."""
    if not any("/" in name or "\\" in name for name in names):
        for column, title in enumerate(table.names):
            if _STATION.fullmatch(plain_name(title)):
                pairs = zip(table.texts(column), names, strict=True)
                yield [station and name and f"{station}/{name}" for station, name in pairs]


def _seconds_column(table: Table) -> int | None:
    """Exports call it `time`. In other tables that may be the time of day, written as 1430."""
    time = table.find("time") if table.find("decided_by", "mark") is not None else None
    is_seconds = time is not None and not any(":" in text for text in table.texts(time))
    return time if is_seconds else table.find("seconds")


def _numbers(table: Table, column: int | None) -> Iterator[float | None]:
    if column is None:
        return repeat(None)
    return iter(table.parsed(column, _number, lambda *_: None))


def _number(text: str) -> float:
    """Seconds may be written as a player shows them: 1:03.5."""
    parts = reversed(text.replace(",", ".").split(":"))
    return sum(number(part) * 60.0**power for power, part in enumerate(parts))
