"""Timelapse's database, TimelapseData.ddb, and the CSV that it exports."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path, PureWindowsPath

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats import records
from rarefind.exchange.formats.annotations import Annotation
from rarefind.exchange.formats.cells import as_text
from rarefind.exchange.formats.label_columns import KNOWN_COLUMNS
from rarefind.exchange.formats.picture_table import PictureTable
from rarefind.exchange.formats.source import Source
from rarefind.exchange.formats.table import HEADER_SEARCH_LINES, Table, plain_name
from rarefind.exchange.formats.table_labels import table_labels

_FLAGS = {"true", "false", ""}
_NO_LABELS = ("deleteflag", "rootfolder", "relativepath", "datetime", "imagequality")


def recognises(source: Source) -> bool:
    if source.path.is_dir() or source.path.suffix.lower() != ".csv":
        return bool(source.files(".ddb"))
    start = islice(records.lines(source.path), HEADER_SEARCH_LINES)
    return any("deleteflag" in line and "file" in line for line in map(plain_name, start))


def read(source: Source) -> Iterator[Annotation]:
    if not (databases := source.files(".ddb")):
        yield from _annotations(source, PictureTable.read(source, KNOWN_COLUMNS))
        return
    # Backups lie deeper.
    path = min(databases, key=lambda path: len(path.parts))
    yield from _annotations(source, PictureTable.of(source, _database_table(path)))


def _annotations(source: Source, rows: PictureTable) -> Iterator[Annotation]:
    if source.purpose != "labels":
        yield from rows.metadata()
        return
    if source.options.get("answers"):
        yield from table_labels(source, rows)
        return
    names = _names_for_labels(rows.table)
    pairs = zip(rows.table.names, names, strict=True)
    source.ignored_columns += [name for name, kept in pairs if name and not kept]
    table = Table(rows.table.path, names, rows.table.rows)
    labels = list(table_labels(source, rows._replace(table=table)))
    # A counter starts at 0, so beside a species that is no absence: it may not have been used.
    is_counted = any(label.relevant for label in labels)
    for label in labels:
        if label.relevant or label.name in names:
            yield label
        elif is_counted:
            source.leave_out(label.place, f"it has {label.name!r}, but a count of 0.")
        else:
            yield label._replace(relevant=True)


def _names_for_labels(table: Table) -> list[str]:
    """Blank for the program's own columns, and for flags such as Dark beside a species."""
    return [
        ""
        if plain_name(name) in _NO_LABELS
        or (_has_species(table) and {text.lower() for text in table.texts(column)} <= _FLAGS)
        else name
        for column, name in enumerate(table.names)
    ]


def _has_species(table: Table) -> bool:
    return any("species" in plain_name(name) for name in table.names)


def _database_table(path: Path) -> Table:
    """A row for each file, with the fields of the folders that it lies in."""
    try:
        with (
            records.reading(path),
            closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database,
        ):
            database.row_factory = sqlite3.Row
            files = [dict(row) for row in database.execute("SELECT * FROM DataTable")]
            tables = [row["name"] for row in database.execute("SELECT name FROM sqlite_master")]
            folders = {
                PureWindowsPath(row["FolderDataPath"] or ""): dict(row)
                for name in tables
                if re.fullmatch(r"Level\d+", name)
                for row in database.execute(f"SELECT * FROM {name}")
            }
    except (sqlite3.Error, IndexError) as error:
        raise InvalidInputError(f"{path} is not a Timelapse database: {error}") from None
    for file in files:
        folder = PureWindowsPath(file.get("RelativePath") or "")
        for level in (folder, *folder.parents):
            file.update(folders.get(level, {}) | file)
    found = dict.fromkeys(name for file in files for name in file)
    names = [name for name in found if name not in ("Id", "FolderDataPath")]
    rows = [(file.get("Id", 0), tuple(as_text(file.get(n)) for n in names)) for file in files]
    return Table(path, names, rows)
