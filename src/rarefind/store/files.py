"""Which file holds which image, and which files were skipped.

A file that disappears keeps its row, flagged as missing, so a drive that comes back is not read
again. An image is present while one of its files is not missing.
"""

import os
from collections.abc import Iterable, Sequence
from os import fsdecode, fsencode
from typing import Any, NamedTuple

from rarefind.common.arrays import Rows, RowsLike
from rarefind.store.database import Database
from rarefind.store.images import as_json
from rarefind.store.settings import Settings

_AT_PATH = "directory = ? AND name = ?"
_IN_FOLDER = "directory >= ? AND directory < ?"


class FileRecord(NamedTuple):
    path: str
    stamp: tuple[Any, ...] | None
    """Size, time modified and time changed. None, or no time changed, if it was never read."""
    image: int | None
    problem: str | None = None
    missing: bool = False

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


class Files:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    def directories(self, folder: str | None) -> list[str]:
        """The directories that hold a file: in `folder`, itself included, or anywhere."""
        span = (b"", None) if folder is None else folder_span(folder)
        return list(map(fsdecode, self._database.distinct("files", "directory", *span)))

    def last_change(self) -> str | None:
        """A key that is new whenever a file comes, goes or holds another image."""
        change: str | None = self._settings.get("files")
        return change

    def any_read(self) -> bool:
        """Whether any image came from a file that was read, rather than as a vector."""
        sql = "SELECT 1 FROM files WHERE image IS NOT NULL AND changed IS NOT NULL LIMIT 1"
        return bool(self._database.value(sql))

    def has_files_in(self, folder: str) -> bool:
        sql = f"SELECT 1 FROM files WHERE {_IN_FOLDER} LIMIT 1"
        return bool(self._database.value(sql, *folder_span(folder)))

    def stamps(self, directory: str) -> set[tuple[Any, ...]]:
        """Name and stamp of each indexed file in one directory. All an unchanged one needs."""
        return set(
            self._database.rows(
                """SELECT name, size, modified, changed FROM files
                   WHERE directory = ? AND NOT missing
                   AND changed IS NOT NULL AND problem IS NULL""",
                fsencode(directory),
            )
        )

    def unsettled(self, directory: str) -> list[FileRecord]:
        """The files in one directory that `stamps` leaves out."""
        return self._records(
            "directory = ? AND (missing OR changed IS NULL OR problem IS NOT NULL)",
            fsencode(directory),
        )

    def in_directory(self, directory: str) -> list[FileRecord]:
        return self._records("directory = ?", fsencode(directory))

    def at(self, path: str) -> FileRecord | None:
        return next(iter(self._records(_AT_PATH, *_split(path))), None)

    def images_at(self, paths: Iterable[str]) -> list[int | None]:
        sql = f"SELECT image FROM files WHERE {_AT_PATH}"
        return self._database.values_of(sql, map(_split, paths))

    def of_images(self, rows: RowsLike) -> list[FileRecord]:
        """The files of these images; those that are missing come last."""
        return self._records(
            "image IN (SELECT value FROM json_each(?)) ORDER BY missing, directory, name",
            as_json(rows),
        )

    def paths(self, rows: RowsLike, prefer: str | None = None) -> list[str | None]:
        """One path for each image, in the folder `prefer` if it has one there."""
        found = self._database.rows(
            """SELECT (SELECT CAST(directory || name AS BLOB) FROM files WHERE image = value
                       ORDER BY missing, substr(directory, 1, length(?2)) != ?2, directory, name)
               FROM json_each(?1)""",
            as_json(rows),
            fsencode(prefer or ""),
        )
        return [path and fsdecode(path) for (path,) in found]

    def skipped(self) -> list[FileRecord]:
        return self._records("image IS NULL AND NOT missing ORDER BY directory, name")

    def images_in(self, folder: str) -> Rows:
        """The image of each file in `folder` that is not missing."""
        return self._database.integers(
            f"SELECT image FROM files WHERE {_IN_FOLDER} AND NOT missing", *folder_span(folder)
        )

    def count_lost_images(self) -> int:
        """How many images have files, all of them missing."""
        return int(
            self._database.value(
                """SELECT count(*) FROM images WHERE NOT present
                   AND EXISTS (SELECT 1 FROM files WHERE image = row)"""
            )
        )

    def record(self, files: Sequence[FileRecord]) -> list[tuple[int, int]]:
        """Store `files`. Returns the old and new image of each path whose image changed."""
        if not files:
            return []
        with self._database.writing():
            before = self.images_at(file.path for file in files)
            self._database.run_many(
                "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    (*_split(path), *(stamp or (None,) * 3), image, problem, missing)
                    for path, stamp, image, problem, missing in files
                ),
            )
            after = [file.image for file in files]
            self._update_presence(before + after)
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
            self._database.run_many(
                f"DELETE FROM files WHERE {_AT_PATH}", (_split(file.path) for file in files)
            )
            self._update_presence(file.image for file in files)

    def retry_skipped(self) -> None:
        with self._database.writing():
            self._database.rows("UPDATE files SET size = NULL WHERE image IS NULL")

    def _update_presence(self, images: Iterable[int | None]) -> None:
        self._database.rows(
            """UPDATE images SET present = NOT present
               WHERE row IN (SELECT value FROM json_each(?))
               AND present != EXISTS (SELECT 1 FROM files WHERE image = row AND NOT missing)""",
            as_json([image for image in images if image is not None]),
        )
        self._settings.advance_version()
        self._settings.set("files", self._settings.version.change)

    def _records(self, condition: str, *parameters: object) -> list[FileRecord]:
        found = self._database.rows(f"SELECT * FROM files WHERE {condition}", *parameters)
        return [
            FileRecord(
                fsdecode(directory + name),
                None if size is None else (size, modified, changed),
                image,
                problem,
                bool(missing),
            )
            for directory, name, size, modified, changed, image, problem, missing in found
        ]
