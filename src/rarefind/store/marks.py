"""The log: every mark ever made, in order, and the batch that it came in. Rows are only added."""

import functools
import itertools
import json
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from rarefind.common.arrays import Floats, Rows
from rarefind.store.database import Database
from rarefind.store.images import Box
from rarefind.store.vectors import from_blob, to_blob

Origin = Literal["results", "suggestions", "audit", "rest", "stack", "import", "log", "unknown"]
"""How the images of a batch were chosen: see docs/reference/storage.md."""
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
    version: str | None = None
    """Tells it from the image's other marks: its batch's key, or else that batch's number."""


class Marks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, marks: Iterable[Mark]) -> None:
        """Store the marks of one action. The new ones of each origin make a batch."""
        new_batch = functools.cache(self._new_batch)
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

    def append_once(self, key: str, marks: Sequence[Mark], seen: Mapping[int, str] | None) -> None:
        """Store the marks of the action `key`, which share an origin, only once.

        `seen` has the version of each mark that its user saw, if they are of one search. An image
        that has changed since keeps its mark, and is recorded for `left_by`.
        """
        with self._database.writing():
            if self._batch(key) is not None:
                return
            unseen = {} if seen is None else self._unseen(marks, seen)
            batch, taken = self._new_batch(marks[0].origin, key, left=unseen), []
            for mark in (mark._replace(batch=batch) for mark in marks):
                if (other := unseen.get(mark.image)) is None:
                    taken.append(mark)
                elif other.relevant == mark.relevant:
                    # It goes beneath the other, whose undo must not take both answers away.
                    taken += mark, other._replace(time=mark.time)
            self.append(taken)

    def undo(self, searches: Container[str], key: str, undo_key: str, time: str) -> None:
        """Take back the action `key` where nobody has answered since, as the action `undo_key`.

        What it replaced comes back in its own batch, and so with its author and origin.
        """
        with self._database.writing():
            undone = self._batch(key)
            made = self._marks("batch = ? AND batch", undone)  # The second test finds the index.
            own = {mark[:2]: mark for mark in made if mark.search in searches}
            if not own or self._batch(undo_key) is not None:
                return
            histories = {place: self._history(*place) for place in sorted(own)}
            left = {each[-1].image for each in histories.values() if each[-1].batch != undone}
            batch = self._new_batch("results", undo_key, undoes=undone, left=left)
            gone = set(self._database.integers("SELECT undoes FROM batches WHERE undoes").tolist())

            def before(place: tuple[str, int]) -> Mark:
                earlier = [mark for mark in histories[place] if mark.batch not in gone]
                withdrawal = Mark(*place, None, own[place].author, time, batch=batch)
                return earlier[-1]._replace(time=time) if earlier else withdrawal

            self.append(before(place) for place in histories if place[1] not in left)

    def left_by(self, key: str) -> list[int]:
        """The images that an action did not change, because someone else had."""
        details = self._database.value("SELECT details FROM batches WHERE key = ?", key)
        return list(json.loads(details)["left"]) if details else []

    def current(self, search: str) -> list[Mark]:
        """The marks that count in one search, oldest first."""
        return self._current("search = ?", search)

    def answers(self, search: str) -> tuple[Rows, Rows]:
        """The images that are marked yes in one search, and no: far quicker than `current`."""
        coded = self._database.integers(
            """SELECT 2 * image + relevant FROM
                   (SELECT image, relevant, max(number) FROM marks WHERE search = ? GROUP BY image)
               WHERE relevant IS NOT NULL""",
            search,
        )
        return coded[coded % 2 == 1] // 2, coded[coded % 2 == 0] // 2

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

    def first_finds(self, count: int) -> dict[str, list[int]]:
        """A few of the images that are marked yes in each search."""
        found = self._database.rows(
            """SELECT search, json_group_array(image) FROM (
                   SELECT search, image, row_number() OVER (PARTITION BY search ORDER BY last) AS n
                   FROM (SELECT search, image, relevant, max(number) AS last
                         FROM marks GROUP BY search, image)
                   WHERE relevant
               ) WHERE n <= ? GROUP BY search""",
            count,
        )
        return {search: json.loads(images) for search, images in found}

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

    def _batch(self, key: str) -> int | None:
        batch: int | None = self._database.value("SELECT batch FROM batches WHERE key = ?", key)
        return batch

    def _new_batch(
        self,
        origin: Origin,
        key: str | None = None,
        undoes: int | None = None,
        left: Iterable[int] = (),
    ) -> int:
        details = json.dumps({"left": sorted(left)}) if left else None
        sql = "INSERT INTO batches VALUES (NULL, ?, ?, ?, ?)"
        self._database.rows(sql, origin, key, undoes, details)
        return int(self._database.value("SELECT last_insert_rowid()"))

    def _unseen(self, marks: Sequence[Mark], seen: Mapping[int, str]) -> dict[int, Mark]:
        """The marks that these would replace, but whose versions are not those `seen`."""
        latest = (last for mark in marks for last in self._history(*mark[:2])[-1:])
        standing = (mark for mark in latest if mark.relevant is not None)
        return {mark.image: mark for mark in standing if mark.version != seen.get(mark.image)}

    def _history(self, search: str, image: int) -> list[Mark]:
        return self._marks("search = ? AND image = ?", search, image)

    def _current(self, condition: str, parameter: object) -> list[Mark]:
        latest = f"SELECT max(number) FROM marks WHERE {condition} GROUP BY search, image"
        return self._marks(f"number IN ({latest}) AND relevant IS NOT NULL", parameter)

    def _marks(self, condition: str, *parameters: object) -> list[Mark]:
        found = self._database.rows(
            f"""SELECT search, image, relevant, author, time, origin, box, vector, batch, key
                FROM marks JOIN batches USING (batch) WHERE {condition} ORDER BY number""",
            *parameters,
        )
        return [
            Mark(search, image, yes if yes is None else bool(yes), author, time, origin,
                 *(_drawn(box, vector) if box else ((), None)), batch, key or str(batch))
            for search, image, yes, author, time, origin, box, vector, batch, key in found
        ]  # fmt: skip


def _drawn(edges: str, vectors: bytes | None) -> tuple[tuple[Box, ...], Floats | None]:
    boxes = tuple(map(tuple, np.reshape(json.loads(edges), (-1, 4)).tolist()))
    return boxes, None if vectors is None else from_blob(vectors).reshape(len(boxes), -1)
