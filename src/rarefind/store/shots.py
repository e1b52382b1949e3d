"""What the catalog knows of images, in the shapes that grouping them into events needs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rarefind.common.arrays import Doubles, Rows, RowsLike
from rarefind.store.database import Database
from rarefind.store.images import as_json

_IS_STILL = "present AND sketch IS NOT NULL AND page IS NULL AND seconds IS NULL"


class Stills(NamedTuple):
    """Those of some rows that are in the collection, and are files of one picture."""

    rows: Rows
    ranks: Rows
    """In the order of their ids."""
    times: Doubles
    """Seconds since 1970, or NaN."""
    sketches: NDArray[np.uint8]


def stamps(database: Database) -> Rows:
    """For each row, a number that changes with its files and its date."""
    return database.integers("SELECT stamp FROM images ORDER BY row")


def stills(database: Database, rows: RowsLike) -> Stills:
    found = database.rows(
        f"""SELECT row, substr(images.id, 1, 15), strftime('%s', taken) + 0, sketch
            FROM json_each(?) CROSS JOIN images ON row = value WHERE {_IS_STILL}""",
        as_json(rows),
    )
    numbers, ids, times, sketches = zip(*found, strict=True) if found else ((),) * 4
    return Stills(
        np.array(numbers, np.int64),
        np.array([int(start, 16) for start in ids], np.int64),
        np.array(times, float),
        _as_rows(sketches),
    )


def sketches(database: Database, rows: RowsLike) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The colour and the detail sketch of each still. One that lacks the second has zeros."""
    sql = "SELECT sketch, detail FROM json_each(?) CROSS JOIN images ON row = value"
    colours, details = zip(*database.rows(sql, as_json(rows)), strict=True)
    blank = bytes(len(next(filter(None, details), b"\0\0")))
    return _as_rows(colours), _as_rows(tuple(detail or blank for detail in details))


def sites(database: Database, rows: RowsLike) -> tuple[Rows, Rows]:
    """Pairs of a row and a number for a camera and a directory; one for each of its files."""
    found = database.rows(
        """SELECT DISTINCT row, directory, camera FROM json_each(?) CROSS JOIN images ON row = value
           JOIN files ON image = row AND NOT missing""",
        as_json(rows),
    )
    numbers: dict[tuple[object, ...], int] = {}
    site = [numbers.setdefault(each[1:], len(numbers)) for each in found]
    return np.array([each[0] for each in found], np.int64), np.array(site, np.int64)


def later_frames(database: Database) -> tuple[Rows, Rows, Rows]:
    """The row of each clip's later frames, that of its first, and their whole seconds into it."""
    sql = """SELECT {} FROM images INDEXED BY images_by_first
             WHERE first IS NOT NULL AND seconds IS NOT NULL AND present ORDER BY first, row"""
    columns = "row", "first", "CAST(seconds AS INTEGER)"
    rows, firsts, seconds = (database.integers(sql.format(column)) for column in columns)
    return rows, firsts, seconds


def _as_rows(blobs: tuple[bytes, ...]) -> NDArray[np.uint8]:
    width = len(blobs[0]) if blobs else 0
    return np.frombuffer(b"".join(blobs), np.uint8).reshape(len(blobs), width)
