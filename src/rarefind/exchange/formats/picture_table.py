"""A table whose rows are about pictures: which columns name those, and which hold metadata."""

import re
from collections.abc import Collection, Iterator
from itertools import repeat
from typing import NamedTuple

from rarefind.exchange.formats import records
from rarefind.exchange.formats.annotations import Annotation, NamedPicture
from rarefind.exchange.formats.cells import composed, folded
from rarefind.exchange.formats.questions import Choice, ImportQuestionError
from rarefind.exchange.formats.source import Source
from rarefind.exchange.formats.table import (
    IMAGE_COLUMNS,
    KEY_COLUMNS,
    PATH_COLUMNS,
    Table,
    is_picture_name,
    read_table,
)

_FOLDER_COLUMNS = ("relativepath", "folder", "directory")
_SUMMARY = re.compile(
    r"((grand|sub) ?)?(totale?s?|totaal|sum|summe|somme|suma|gesamt(ergebnis)?|average|mean)"
    r"( g[eé]n[eé]ral)?(\W+\d.*|\W*)"
)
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
        names = zip(*(_references(table, column, keys) for column in keys), strict=True)
        pages, seconds = _numbers(table, "page"), _numbers(table, "seconds")
        rows, pictures = [], []
        for row, named, page, second in zip(table.rows, names, pages, seconds, strict=False):
            if not any(named):
                source.leave_out(row[0], "it names no picture.")
            elif "." not in named[-1] and _SUMMARY.fullmatch(folded(named[-1] or named[0])):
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
    known = table.find(*IMAGE_COLUMNS, "id"), table.find(*PATH_COLUMNS, "relativepath")
    head = Table(table.path, table.names, table.rows[:20])
    columns = range(len(table.names))
    named = [column for column in columns if any(map(is_picture_name, head.texts(column)))]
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


def _numbers(table: Table, name: str) -> Iterator[float | None]:
    if (column := table.find(name)) is None:
        return repeat(None)
    return iter(table.parsed(column, lambda text: float(text.replace(",", ".")), lambda *_: None))
