"""Users' own columns about images, such as site or licence. Every value is text.

An image with several values in one column, such as two species, has them between bars.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence

from rarefind.common.arrays import Rows, RowsLike
from rarefind.store.database import Database
from rarefind.store.images import as_json
from rarefind.store.settings import Settings

# Not 007, which is a code, nor 1,000, which may be one or a thousand.
_NUMBER = re.compile(r"[+-]?(0|[1-9]\d*)(\.\d+|,(?!\d{3}$)\d+)?")


def joined(values: Iterable[str]) -> str:
    return " | ".join(dict.fromkeys(values))


def _parts(value: str) -> list[str]:
    return [part for part in map(str.strip, value.split("|")) if part]


def _meaning(value: str) -> str:
    """The same for North and north, and for 2 and 2.0."""
    text = " ".join(unicodedata.normalize("NFKC", value).casefold().split())
    if not _NUMBER.fullmatch(text):
        return text
    whole, _, fraction = text.removeprefix("+").replace(",", ".").partition(".")
    return f"{whole}.{fraction}".rstrip("0").removesuffix(".")


class Metadata:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    def set(self, cells: Iterable[tuple[int, str, str | None]]) -> None:
        """Store (image row, column, value) cells, replacing earlier values. None removes one."""
        cells = list(cells)
        with self._database.writing():
            filled = (cell for cell in cells if cell[2] is not None)
            self._database.run_many("REPLACE INTO metadata VALUES (?, ?, ?)", filled)
            emptied = (cell[:2] for cell in cells if cell[2] is None)
            self._database.run_many("DELETE FROM metadata WHERE image = ? AND name = ?", emptied)
            self._settings.advance_version()

    def columns(self) -> list[str]:
        return self._database.distinct("metadata", "name", start="")

    def values(self, column: str, limit: int) -> list[str]:
        """Some of a column's values, each in one of its spellings."""
        parts = sorted(part for value in self._distinct(column, limit) for part in _parts(value))
        return sorted({_meaning(part): part for part in reversed(parts)}.values())[:limit]

    def in_column(self, column: str, rows: RowsLike) -> dict[int, str]:
        # CROSS JOIN makes the rows the outer loop, so that the column's size does not count.
        sql = """SELECT image, metadata.value FROM json_each(?) AS each
                 CROSS JOIN metadata ON image = each.value AND +name = ?"""
        return dict(self._database.rows(sql, as_json(rows), column))

    def of_images(self, rows: RowsLike) -> list[dict[str, str]]:
        cells: dict[int, dict[str, str]] = {}
        for image, name, value in self._database.rows(
            "SELECT * FROM metadata WHERE image IN (SELECT value FROM json_each(?))", as_json(rows)
        ):
            cells.setdefault(image, {})[name] = value
        return [cells.get(row, {}) for row in rows]

    def images_with(self, column: str, values: Sequence[str]) -> Rows:
        """The images that have one of these values, however it is spelled."""
        wanted = set(map(_meaning, values))
        spellings = [
            value
            for value in self._distinct(column)
            if _meaning(value) in wanted
            or ("|" in value and not wanted.isdisjoint(map(_meaning, _parts(value))))
        ]
        return self._database.integers(
            """SELECT image FROM metadata
               WHERE name = ? AND value IN (SELECT each.value FROM json_each(?) AS each)""",
            column,
            json.dumps(spellings),
        )

    def _distinct(self, column: str, limit: int = -1) -> list[str]:
        """Hops from each value to the next, where DISTINCT would read every image's."""
        found = self._database.rows(
            """WITH RECURSIVE hop(at) AS (
                   SELECT min(value) FROM metadata WHERE name = ?1
                   UNION ALL
                   SELECT (SELECT min(value) FROM metadata WHERE name = ?1 AND value > at)
                   FROM hop WHERE at IS NOT NULL LIMIT ?2
               ) SELECT at FROM hop WHERE at IS NOT NULL""",
            column,
            limit,
        )
        return [value for (value,) in found]
