"""Read a log of searches, before anything is known of its images."""

import json
import re
from collections.abc import Container
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from rarefind.exchange.formats.cells import (
    CLEARED,
    MISSING,
    as_text,
    composed,
    day_comes_first,
    folded,
    list_items,
    parse_answer,
    parse_time,
)
from rarefind.exchange.formats.label_columns import ANSWER_COLUMNS, VAGUE_ANSWER_COLUMNS
from rarefind.exchange.formats.table import OnProblem, Table
from rarefind.store import Box

SEARCH_COLUMNS = ("search", "searchid", "session", "sessionid", "queryid", "query", "concept")
USER_COLUMNS = ("user", "by", "author", "username", "userid", "annotator")
TIME_COLUMNS = ("time", "timestamp", "datetime", "date", "createdat")


class LogEntry(NamedTuple):
    position: int
    search: str
    relevant: bool | None
    user: str
    time: str
    boxes: tuple[Box, ...]
    origin: str


class LoggedSearch(NamedTuple):
    concept: str
    text: str
    examples: list[str]
    deleted: bool


def read_log(table: Table, on_problem: OnProblem) -> tuple[list[LogEntry], dict[str, LoggedSearch]]:
    """A log's marks in the order of their times, and its searches. An empty answer is no mark."""
    search_column = table.require(*SEARCH_COLUMNS)
    answer_column = table.require(*ANSWER_COLUMNS, *VAGUE_ANSWER_COLUMNS)
    time_column = table.find(*TIME_COLUMNS)
    read_time = partial(parse_time, day_first=day_comes_first(table.texts(time_column)))
    blanks = {""} if search_column == table.find("concept") else MISSING  # a concept may be NA
    rows = zip(
        table.parsed(search_column, partial(_search_name, blanks=blanks), on_problem),
        table.parsed(answer_column, _logged_answer, on_problem),
        table.texts(table.find(*USER_COLUMNS)),
        # Leaving out the dates that read two ways would take a log apart by the day of the month.
        table.parsed(time_column, read_time, table.refuse),
        table.parsed(table.find("box"), _boxes, on_problem),
        table.texts(table.find("origin")),
        strict=True,
    )
    entries = [
        LogEntry(
            position,
            search,
            None if answer == CLEARED else bool(answer),
            composed(user),
            time or "",
            boxes,
            origin,
        )
        for position, (search, answer, user, time, boxes, origin) in enumerate(rows)
        if search and answer is not None and boxes is not None
    ]
    if all(entry.time for entry in entries):
        entries.sort(key=lambda entry: entry.time)

    firsts = {entry.search: entry.position for entry in reversed(entries)}
    head = Table(table.path, table.names, [table.rows[position] for position in firsts.values()])
    searches = map(
        LoggedSearch,
        map(composed, head.texts(head.find("concept"))),
        head.texts(head.find("text")),
        (ids or [] for ids in head.parsed(head.find("examples"), _examples, head.refuse)),
        map(bool, head.parsed(head.find("deleted"), parse_answer, head.refuse)),
        strict=True,
    )
    return entries, dict(zip(firsts, searches, strict=True))


def _search_name(text: str, blanks: Container[str]) -> str:
    if text in blanks:
        raise ValueError("is missing. Every mark needs its search.")
    if re.fullmatch(r"\d(\.\d+)?E\+\d+", text):
        raise ValueError("is an id that a spreadsheet has rounded. Save that column as text.")
    return text.removesuffix(".0") if re.fullmatch(r"\d+\.0", text) else composed(text)


def _logged_answer(text: str) -> bool | str | None:
    return CLEARED if folded(text) == CLEARED else parse_answer(text)


def _boxes(text: str) -> tuple[Box, ...]:
    """Boxes from a flat list of four numbers for each."""
    with suppress(ValueError):
        edges = list(map(float, list_items(text)))
        boxes = tuple(zip(edges[::4], edges[1::4], edges[2::4], edges[3::4], strict=True))
        if all(
            0 <= left < right <= 1 and 0 <= top < bottom <= 1 for left, top, right, bottom in boxes
        ):
            return boxes
    raise ValueError("is not a box: left, top, right and bottom, as fractions of the picture.")


def _examples(text: str) -> list[str]:
    try:
        examples = json.loads(text or "[]")
    except ValueError:
        examples = None
    if not isinstance(examples, list):
        raise ValueError('is not a list of image ids, such as ["a", "b"].')
    return list(map(as_text, examples))
