"""The log: every mark ever made, in order, and the batch that it came in. Rows are only added."""

import functools
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, get_args

import numpy as np

from rarefind.common.arrays import Floats
from rarefind.store.database import Database
from rarefind.store.images import Box
from rarefind.store.vectors import from_blob, to_blob

Origin = Literal["results", "suggestions", "audit", "rest", "stack", "import", "log", "unknown"]
"""How the images of a batch were chosen: see docs/storage.md."""
ORIGINS: tuple[Origin, ...] = get_args(Origin)

_LOG_PAGE = 50_000


class Mark(NamedTuple):
    search: str
    image: int
    relevant: bool | None
    """None withdraws the image's earlier mark."""
    author: str
    time: str
    origin: Origin = "results"
    boxes: tuple[Box, ...] = ()
    """The parts of the picture that a yes is about."""
    vectors: Floats | None = None
    """A row for each of `boxes`, unless they were imported."""
    batch: int | None = None
    """None until it is stored."""


class Marks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, marks: Iterable[Mark]) -> None:
        """Store the marks of one action. The new ones of each origin make a batch."""

        @functools.cache
        def new_batch(origin: Origin) -> int:
            self._database.rows("INSERT INTO batches (origin) VALUES (?)", origin)
            return int(self._database.value("SELECT last_insert_rowid()"))

        with self._database.writing():
            self._database.run_many(
                "INSERT INTO marks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    (
                        *mark[:5],
                        json.dumps([*itertools.chain(*mark.boxes)]) if mark.boxes else None,
                        to_blob(mark.vectors),
                        new_batch(mark.origin) if mark.batch is None else mark.batch,
                    )
                    for mark in marks
                ),
            )

    def current(self, search: str) -> list[Mark]:
        """The marks that count in one search, oldest first."""
        return self._current("search = ?", search)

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
            marks = self._current("image = ?", old)
            bare = [mark._replace(boxes=(), vectors=None) for mark in marks]
            own = {mark.search: mark.time for mark in self._current("image = ?", new)}
            self.append(
                mark._replace(image=new)
                for mark in (marks if keep_boxes else bare)
                if mark.time > own.get(mark.search, "")
            )
            if withdraw:
                self.append(mark._replace(relevant=None) for mark in bare)

    def _current(self, condition: str, parameter: object) -> list[Mark]:
        latest = f"SELECT max(number) FROM marks WHERE {condition} GROUP BY search, image"
        return self._marks(f"number IN ({latest}) AND relevant IS NOT NULL", parameter)

    def _marks(self, condition: str, *parameters: object) -> list[Mark]:
        found = self._database.rows(
            f"""SELECT search, image, relevant, author, time, origin, box, vector, batch
                FROM marks JOIN batches USING (batch) WHERE {condition} ORDER BY number""",
            *parameters,
        )
        return [
            Mark(search, image, yes if yes is None else bool(yes), author, time, origin,
                 *(_drawn(box, vector) if box else ((), None)), batch)
            for search, image, yes, author, time, origin, box, vector, batch in found
        ]  # fmt: skip


def _drawn(edges: str, vectors: bytes | None) -> tuple[tuple[Box, ...], Floats | None]:
    boxes = tuple(map(tuple, np.reshape(json.loads(edges), (-1, 4)).tolist()))
    return boxes, None if vectors is None else from_blob(vectors).reshape(len(boxes), -1)
