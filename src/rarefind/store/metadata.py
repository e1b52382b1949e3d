"""Users' own columns about images, such as site or licence. Every value is text."""

import json
from collections.abc import Iterable, Sequence

from rarefind.common.arrays import Rows, RowsLike
from rarefind.store.database import Database
from rarefind.store.images import as_json
from rarefind.store.settings import Settings


class Metadata:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    def set(self, cells: Iterable[tuple[int, str, str]]) -> None:
        """Store (image row, column, value) cells, replacing earlier values."""
        with self._database.writing():
            self._database.run_many("REPLACE INTO metadata VALUES (?, ?, ?)", cells)
            self._settings.advance_version()

    def columns(self) -> list[str]:
        return self._database.distinct("metadata", "name", start="")

    def values(self, column: str, limit: int) -> list[str]:
        found = self._database.rows(
            "SELECT DISTINCT value FROM metadata WHERE name = ? ORDER BY value LIMIT ?",
            column,
            limit,
        )
        return [value for (value,) in found]

    def of_images(self, rows: RowsLike) -> list[dict[str, str]]:
        cells: dict[int, dict[str, str]] = {}
        for image, name, value in self._database.rows(
            "SELECT * FROM metadata WHERE image IN (SELECT value FROM json_each(?))", as_json(rows)
        ):
            cells.setdefault(image, {})[name] = value
        return [cells.get(row, {}) for row in rows]

    def images_with(self, column: str, values: Sequence[str]) -> Rows:
        return self._database.integers(
            """SELECT image FROM metadata
               WHERE name = ? AND value IN (SELECT each.value FROM json_each(?) AS each)""",
            column,
            json.dumps(values),
        )
