"""The files to read, on disk since they may be many millions."""

import itertools
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from rarefind.media.formats import RAW_SUFFIXES, suffix_of
from rarefind.media.sources import File, is_url

_STRETCH_FILES = 30


class Backlog:
    """Files of one rank come out taking turns among their directories, and shuffled within each,
    so that the start of a long run is a fair sample of the whole. So do stretches."""

    def __init__(self) -> None:
        self._connection = sqlite3.connect("")
        self._connection.execute(
            """CREATE TABLE backlog (
                   is_raw, turn, stretch, rank, path PRIMARY KEY, size, modified, changed)"""
        )
        self._count = 0

    def add_directory(self, files: list[File]) -> None:
        files = sorted(files, key=lambda file: file.path)
        turns = _turns(files)
        stretch_turns = _turns(files[::_STRETCH_FILES])
        added = self._connection.executemany(
            "INSERT OR IGNORE INTO backlog VALUES (?, ?, ?, 0, ?, ?, ?, ?)",
            (
                (
                    suffix_of(path) in RAW_SUFFIXES,
                    turns[place],
                    None if is_url(path) else stretch_turns[place // _STRETCH_FILES],
                    os.fsencode(path),
                    *stamp,
                )
                for place, (path, stamp) in enumerate(files)
            ),
        )
        self._count += added.rowcount

    def __len__(self) -> int:
        return self._count

    def files(self, *, raw: bool) -> Iterator[File]:
        sql = """SELECT path, size, modified, changed FROM backlog
                 WHERE is_raw = ? AND rank IS NOT NULL ORDER BY rank, turn, rowid"""
        return map(_file, self._connection.execute(sql, [raw]))

    def stretches(self) -> Iterator[list[File]]:
        """Local files that follow one another by name, as the frames of a burst do."""
        sql = """SELECT stretch, path, size, modified, changed FROM backlog
                 WHERE NOT is_raw AND stretch IS NOT NULL ORDER BY stretch, rowid"""
        rows = self._connection.execute(sql)
        for _, stretch in itertools.groupby(rows, lambda row: (row[0], os.path.dirname(row[1]))):
            yield [_file(row[1:]) for row in stretch]

    def unlike_downloads(self) -> Iterator[File]:
        """Of the files behind URLs that have one stamp, the first."""
        sql = """SELECT path, size, modified, changed, min(turn) AS first FROM backlog
                 WHERE stretch IS NULL GROUP BY size, modified ORDER BY first, rowid"""
        return (_file(row[:-1]) for row in self._connection.execute(sql))

    def rank(self, files: Iterable[File], rank: float | None) -> None:
        """Lower ones come out sooner, and all begin at 0. None takes the files out."""
        sql = "UPDATE backlog SET rank = ? WHERE path = ?"
        self._connection.executemany(sql, ((rank, os.fsencode(file.path)) for file in files))

    def close(self) -> None:
        self._connection.close()


def _turns(files: list[File]) -> dict[int, int]:
    """For each place in the list. Names decide it, so that every run shuffles alike."""
    draws = [zlib.crc32(os.fsencode(os.path.basename(file.path))) for file in files]
    order = sorted(range(len(files)), key=draws.__getitem__)
    return {place: turn for turn, place in enumerate(order)}


def _file(row: tuple[Any, ...]) -> File:
    return File(os.fsdecode(row[0]), row[1:])
