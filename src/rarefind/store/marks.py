"""The log: every mark ever made, in order. Rows are only added."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rarefind.store.database import Database
from rarefind.store.images import Box
from rarefind.store.searches import from_blob, to_blob

_LOG_PAGE = 50_000


class Mark(NamedTuple):
    search: str
    image: int
    relevant: bool | None
    """None withdraws the image's earlier mark."""
    author: str
    time: str
    box: Box | None = None
    vector: NDArray[np.float32] | None = None
    """The vector of `box`, when a yes is about part of the picture."""


class Marks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, marks: Iterable[Mark]) -> None:
        with self._database.writing():
            self._database.run_many(
                "INSERT INTO marks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                ((*m[:5], m.box and json.dumps(m.box), to_blob(m.vector)) for m in marks),
            )

    def current(self, search: str) -> list[Mark]:
        """The marks that count in one search, oldest first."""
        return [mark for mark in self._latest("search = ?", search) if mark.relevant is not None]

    def last_number(self, search: str | None = None) -> int:
        """Rises with every mark in the log, or in one search."""
        if search is None:
            return int(self._database.value("SELECT max(number) FROM marks") or 0)
        sql = "SELECT max(number) FROM marks WHERE search = ?"
        return int(self._database.value(sql, search) or 0)

    def counts(self) -> dict[str, tuple[int, int]]:
        """How many yes and no marks count in each search."""
        found = self._database.rows(
            """SELECT search, sum(relevant IS 1), sum(relevant IS 0)
               FROM (SELECT search, relevant, max(number) FROM marks GROUP BY search, image)
               GROUP BY search"""
        )
        return {search: (yes, no) for search, yes, no in found}

    def log(self) -> Iterator[Mark]:
        """Every mark, replaced and withdrawn ones too, oldest first."""
        last = self.last_number()
        for start in range(0, last, _LOG_PAGE):
            stop = min(start + _LOG_PAGE, last)
            yield from self._marks("number > ? AND number <= ?", start, stop)

    def carry(self, old: int, new: int, *, withdraw: bool, keep_boxes: bool) -> None:
        """Give image `new` the marks of image `old`, and perhaps withdraw them there."""
        with self._database.writing():
            marks = [mark for mark in self._latest("image = ?", old) if mark.relevant is not None]
            if not keep_boxes:
                marks = [mark._replace(box=None, vector=None) for mark in marks]
            own = {
                m.search: m.time for m in self._latest("image = ?", new) if m.relevant is not None
            }
            self.append(m._replace(image=new) for m in marks if m.time > own.get(m.search, ""))
            if withdraw:
                self.append(Mark(m.search, old, None, m.author, m.time) for m in marks)

    def _latest(self, condition: str, parameter: object) -> list[Mark]:
        return self._marks(
            f"number IN (SELECT max(number) FROM marks WHERE {condition} GROUP BY search, image)",
            parameter,
        )

    def _marks(self, condition: str, *parameters: object) -> list[Mark]:
        found = self._database.rows(
            f"SELECT * FROM marks WHERE {condition} ORDER BY number", *parameters
        )
        return [
            Mark(
                search,
                image,
                None if relevant is None else bool(relevant),
                author,
                time,
                box and tuple(json.loads(box)),
                from_blob(vector),
            )
            for _, search, image, relevant, author, time, box, vector in found
        ]
