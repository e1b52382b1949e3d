"""Which file holds which image, and which files were skipped.

A file that disappears keeps its row, flagged as missing, so a drive that comes back is not read
again. An image is present while one of its files is not missing. A file's row names its first
image, and the later pages or frames go with that.
"""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from os import fsdecode, fsencode
from typing import Any, NamedTuple

from rarefind.common.arrays import Rows, RowsLike
from rarefind.store.database import Database
from rarefind.store.images import as_json
from rarefind.store.readings import Readings
from rarefind.store.settings import Settings
from rarefind.store.sidecars import Sidecars

_AT_PATH = "directory = ? AND name = ?"
_COLUMNS = "directory, name, size, modified, changed, {}, {}, missing, companion"
_WITH_IMAGES = "images JOIN files ON files.image = coalesce(first, row)"
_IN_FOLDER = "directory >= ? AND directory < ?"
_NAMES_AT_ONCE = 512
_FEW_DIRECTORIES = 50


class FileRecord(NamedTuple):
    path: str
    stamp: tuple[Any, ...] | None
    """Size, time modified and time changed. None, or no time changed, if it was never read."""
    image: int | None
    problem: str | None = None
    missing: bool = False
    companion: bool = False
    """Whether it is a RAW file that holds the same shot as the JPEG beside it."""

    def is_edited(self, stamp: tuple[Any, ...]) -> bool:
        """Whether a file that has this stamp now may hold something else than was recorded."""
        return self.stamp is not None and self.stamp[:2] != stamp[:2]


def _split(path: str) -> tuple[bytes, bytes]:
    encoded = fsencode(path)
    cut = max(encoded.rfind(b"/"), encoded.rfind(fsencode(os.sep))) + 1
    return encoded[:cut], encoded[cut:]


def folder_span(folder: str) -> tuple[bytes, bytes]:
    """The range of the directories in `folder`, which ends in a separator."""
    start = fsencode(folder)
    return start, start[:-1] + bytes([start[-1] + 1])


def _named(directory: str, names: Iterable[bytes] | None) -> Iterator[tuple[Any, ...]]:
    """Conditions, each with its parameters, for some files of a directory or for all."""
    if names is None:
        yield "directory = ?", fsencode(directory)
    for some in itertools.batched(names or (), _NAMES_AT_ONCE, strict=False):
        yield f"directory = ? AND name IN ({','.join('?' * len(some))})", fsencode(directory), *some


class Files:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self.readings = Readings(database)
        self.sidecars = Sidecars(database, settings)

    def directories(self, folder: str | None) -> list[str]:
        """The directories that hold a file: in `folder`, itself included, or anywhere."""
        span = (b"", None) if folder is None else folder_span(folder)
        return list(map(fsdecode, self._database.distinct("files", "directory", *span)))

    def last_change(self) -> str | None:
        """A key that is new whenever a file comes or goes, holds another image, or is redated."""
        change: str | None = self._settings.get("files")
        return change

    def any_read(self) -> bool:
        """Whether any image came from a file that was read, rather than as a vector."""
        sql = "SELECT 1 FROM files WHERE image IS NOT NULL AND changed IS NOT NULL LIMIT 1"
        return bool(self._database.value(sql))

    def sizes(self) -> set[int]:
        sql = "SELECT size FROM files WHERE size IS NOT NULL AND image IS NOT NULL"
        return set(self._database.integers(sql).tolist())

    def has_files_in(self, folder: str) -> bool:
        sql = f"SELECT 1 FROM files WHERE {_IN_FOLDER} LIMIT 1"
        return bool(self._database.value(sql, *folder_span(folder)))

    def stamps(self, directory: str, names: set[bytes] | None) -> set[tuple[Any, ...]]:
        """Name and stamp of each indexed file in one directory. All an unchanged one needs."""
        sql = """SELECT name, size, modified, changed FROM files
                 WHERE {} AND NOT missing AND changed IS NOT NULL AND problem IS NULL"""
        found = (self._database.rows(sql.format(c), *p) for c, *p in _named(directory, names))
        return set().union(*found)

    def unsettled(self, directory: str, names: set[bytes] | None) -> list[FileRecord]:
        """The files in one directory that `stamps` leaves out."""
        sql = "{} AND (missing OR changed IS NULL OR problem IS NOT NULL)"
        return [f for c, *p in _named(directory, names) for f in self._records(sql.format(c), *p)]

    def images_around(self, path: str, folder: str, count: int) -> Rows:
        """Those of the `count` files of `folder` on either side of a path, in order of paths."""
        sql = """SELECT image FROM files WHERE (directory, name) {0} (?, ?) AND directory {1} ?
                 AND image IS NOT NULL AND NOT missing ORDER BY directory {2}, name {2} LIMIT ?"""
        sides = sql.format("<", ">=", "DESC"), sql.format(">", "<", "ASC")
        start, stop = folder_span(folder)
        return self._database.integers(
            "SELECT * FROM ({}) UNION SELECT * FROM ({})".format(*sides),
            *(*_split(path), start, count, *_split(path), stop, count),
        )

    def in_directory(self, directory: str) -> list[FileRecord]:
        return self._records("directory = ?", fsencode(directory))

    def at(self, path: str) -> FileRecord | None:
        return next(iter(self._records(_AT_PATH, *_split(path))), None)

    def images_at(self, paths: Iterable[str]) -> list[int | None]:
        sql = f"SELECT image FROM files WHERE {_AT_PATH}"
        return self._database.values_of(sql, map(_split, paths))

    def images_named(self, name: str, directories: set[str]) -> set[int]:
        """Cameras reuse names, so a few directories are quicker to try than a name's files."""
        if len(directories) <= _FEW_DIRECTORIES:
            images = self.images_at(directory + name for directory in directories)
        else:
            sql = "SELECT directory, image FROM files WHERE name = ?"
            named = self._database.rows(sql, fsencode(name))
            images = [image for directory, image in named if fsdecode(directory) in directories]
        return {image for image in images if image is not None}

    def of_images(self, rows: RowsLike) -> list[FileRecord]:
        """The files of these images, best first. Each names the image that was asked for."""
        return self._select(
            f"""SELECT {_COLUMNS.format("row", "problem")} FROM {_WITH_IMAGES}
                WHERE row IN (SELECT value FROM json_each(?))
                ORDER BY missing, companion, directory, name""",
            as_json(rows),
        )

    def paths(self, rows: RowsLike, prefer: str | None = None) -> list[str | None]:
        """One path for each image, in the folder `prefer` if it has one there."""
        found = self._database.rows(
            f"""SELECT (SELECT CAST(directory || name AS BLOB) FROM {_WITH_IMAGES} WHERE row = value
                        ORDER BY missing, substr(directory, 1, length(?2)) != ?2, companion,
                            directory, name)
                FROM json_each(?1)""",
            as_json(rows),
            fsencode(prefer or ""),
        )
        return [path and fsdecode(path) for (path,) in found]

    def with_stem(self, stem: str) -> list[FileRecord]:
        """The files whose path is `stem`, a dot and anything more."""
        directory, name = _split(stem)
        condition = "directory = ? AND name >= ? AND name < ?"
        return self._records(condition, directory, *folder_span(fsdecode(name) + "."))

    def skipped(self) -> list[FileRecord]:
        """The files that gave no image, and those that gave only some of their pages or frames."""
        partly_read = self._select(
            f"""SELECT {_COLUMNS.format("image", "readings.problem")}
                FROM readings CROSS JOIN files USING (image)
                WHERE readings.problem IS NOT NULL AND NOT missing"""
        )
        unread = self._records("image IS NULL AND NOT missing")
        return sorted(unread + partly_read, key=lambda file: _split(file.path))

    def images_in(self, folder: str) -> Rows:
        """The images of each file in `folder` that is not missing."""
        return self._database.integers(
            f"""SELECT image FROM files WHERE {_IN_FOLDER} AND NOT missing UNION ALL
                SELECT row FROM images JOIN files ON image = first
                WHERE first IS NOT NULL AND {_IN_FOLDER} AND NOT missing""",
            *folder_span(folder) * 2,
        )

    def images_directly_in(self, directory: str) -> Rows:
        sql = "SELECT image FROM files WHERE directory = ? AND NOT missing"
        return self._database.integers(sql, fsencode(directory))

    def count_in(self, folder: str) -> int:
        """How many files in `folder` hold an image and are not missing."""
        sql = f"SELECT count(image) FROM files WHERE {_IN_FOLDER} AND NOT missing"
        return int(self._database.value(sql, *folder_span(folder)))

    def count_lost_images(self) -> int:
        """How many images have files, all of them missing."""
        return int(
            self._database.value(
                """SELECT count(*) FROM images WHERE NOT present
                   AND EXISTS (SELECT 1 FROM files WHERE image = coalesce(first, row))"""
            )
        )

    def record(self, files: Sequence[FileRecord]) -> list[tuple[int, int]]:
        """Store `files`. Returns the old and new image of each path whose image changed."""
        if not files:
            return []
        with self._database.writing():
            before = self.images_at(file.path for file in files)
            self._note_directories(before)
            self._database.run_many(
                "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                ((*_split(path), *(stamp or (None,) * 3), *rest) for path, stamp, *rest in files),
            )
            after = [file.image for file in files]
            self.update_presence(before + after)
        return [
            (old, new)
            for old, new in zip(before, after, strict=True)
            if old != new and old is not None and new is not None
        ]

    def lose(self, files: Sequence[FileRecord]) -> None:
        """Note that `files` are gone. Only those that held an image are worth remembering."""
        self.record([file._replace(missing=True) for file in files if file.image is not None])
        self.remove([file for file in files if file.image is None])

    def remove(self, files: Sequence[FileRecord]) -> None:
        """Forget `files`. Their images keep their vectors and marks."""
        if not files:
            return
        with self._database.writing():
            self._note_directories([file.image for file in files])
            self._database.run_many(
                f"DELETE FROM files WHERE {_AT_PATH}", (_split(file.path) for file in files)
            )
            self.update_presence(file.image for file in files)

    def retry_skipped(self) -> None:
        with self._database.writing():
            self._database.rows("UPDATE files SET size = NULL WHERE image IS NULL")
            self.readings.retry_stopped()

    def update_presence(self, images: Iterable[int | None]) -> None:
        """Follow a change to the files of these images, or to their later pages or frames."""
        self._note_directories(images := list(images))
        self._database.rows(
            """WITH given AS (SELECT value FROM json_each(?))
               UPDATE images SET stamp = random(), present = EXISTS (
                   SELECT 1 FROM files WHERE image = coalesce(first, row) AND NOT missing)
               WHERE row IN (
                   SELECT value FROM given UNION SELECT row FROM images WHERE first IN given)""",
            as_json([image for image in images if image is not None]),
        )
        self._settings.advance_version(of_files=True)

    def _note_directories(self, images: Sequence[int | None]) -> None:
        self._database.rows(
            """INSERT OR IGNORE INTO folders SELECT DISTINCT 'changed', directory FROM files
               WHERE image IN (SELECT value FROM json_each(?))""",
            as_json([image for image in images if image is not None]),
        )

    def _records(self, condition: str, *parameters: object) -> list[FileRecord]:
        return self._select(f"SELECT * FROM files WHERE {condition}", *parameters)

    def _select(self, sql: str, *parameters: object) -> list[FileRecord]:
        return [
            FileRecord(
                fsdecode(directory + name),
                None if stamp[0] is None else tuple(stamp),
                image,
                problem,
                bool(missing),
                bool(companion),
            )
            for directory, name, *stamp, image, problem, missing, companion in self._database.rows(
                sql, *parameters
            )
        ]
