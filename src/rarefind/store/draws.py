"""The images that audits drew. An answer to one is an ordinary mark."""

import json
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rarefind.common.arrays import Doubles, Rows
from rarefind.store.database import Database


class Audit(NamedTuple):
    number: int
    rows: Rows
    """In an order that says nothing of their scores."""
    chances: Doubles
    details: dict[str, Any]
    """How things stood when it was drawn."""


class Draws:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, search: str, chances: Mapping[int, float], details: Mapping[str, Any]) -> None:
        with self._database.writing():
            sql = "INSERT INTO batches (origin, details) VALUES ('audit', ?) RETURNING batch"
            batch = self._database.value(sql, json.dumps(details))
            self._database.run_many(
                "INSERT INTO draws VALUES (?, ?, ?, ?)",
                ((search, batch, *drawn) for drawn in chances.items()),
            )

    def last_number(self, search: str) -> int:
        return int(
            self._database.value("SELECT max(batch) FROM draws WHERE search = ?", search) or 0
        )

    def audits(self, search: str) -> list[Audit]:
        """Oldest first."""
        found = self._database.rows(
            """SELECT batch, json_group_array(json_array(image, chance)), details
               FROM draws JOIN batches USING (batch) WHERE search = ? GROUP BY batch""",
            search,
        )
        audits = []
        for batch, drawn, details in found:
            shuffled = sorted(json.loads(drawn), key=lambda each: zlib.crc32(repr(each).encode()))
            rows, chances = zip(*shuffled, strict=True)
            audits.append(Audit(batch, np.array(rows), np.array(chances), json.loads(details)))
        return audits
