"""Read tables of labels and logs of searches, before anything is known of their images."""

import json
import re
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from rarefind.errors import InvalidInputError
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
from rarefind.exchange.formats.table import Table, some
from rarefind.store import Box
from rarefind.store.searches import MAX_NAME_LENGTH, concept_name

CONCEPT_COLUMNS = (
    "concept",
    "label",
    "class",
    "classname",
    "category",
    "species",
    "tag",
    "keyword",
)
CONCEPT_LIST_COLUMNS = ("concepts", "labels", "classes", "categories", "tags", "keywords")
ANSWER_COLUMNS = ("relevant", "mark", "relevance", "answer", "match", "judgement", "judgment")
_VAGUE_ANSWER_COLUMNS = ("label", "value", "present", "target", "y")
SEARCH_COLUMNS = ("search", "searchid", "session", "sessionid", "queryid", "query", "concept")
USER_COLUMNS = ("user", "by", "author", "username", "userid", "annotator")
TIME_COLUMNS = ("time", "timestamp", "datetime", "date", "createdat")
KNOWN_COLUMNS = (*CONCEPT_COLUMNS, *CONCEPT_LIST_COLUMNS, *ANSWER_COLUMNS, *SEARCH_COLUMNS)


class Label(NamedTuple):
    position: int
    """Of its row in the table."""
    concept: str
    relevant: bool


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


def read_labels(
    table: Table, keys: list[int], concept: str | None, column: str | None
) -> tuple[list[Label], list[int]]:
    """A table's labels, and the columns that they came from. An empty cell is no label.

    A row names its concept in a column, or takes `concept`, and is a yes unless a column of
    answers says otherwise. Failing those, each column of answers is a concept of its own.
    """
    names, answers = _label_columns(table, column)
    if answers is None and column is None:
        others = (c for c, name in enumerate(table.names) if name and c not in (*keys, names))
        if spare := [
            c for c in others if _holds_answers(table, c, unless_counting=names is not None)
        ]:
            if names is not None:
                raise InvalidInputError(
                    f"{table.path}: column {table.names[spare[0]]!r} holds yes and no. If those "
                    "answer for the concept, rename it to 'relevant'. If every row is a yes, "
                    f"say so with --column {table.names[names]!r}."
                )
            columns = spare if concept is None else [table.require(concept)]
            return list(_labels_by_column(table, columns)), columns
    if names is None and concept is None:
        raise InvalidInputError(
            f"{table.path} does not say what its labels are of: its columns are "
            f"{some(table.names)}. Name the concept (--concept) or its column (--column)."
        )

    verdicts = [True] * len(table.rows) if answers is None else table.parsed(answers, parse_answer)
    if names is None:
        concepts = [[concept or ""]] * len(table.rows)
    elif answers is not None or table.is_typed or concept in MISSING:
        concepts = _concepts(table, names, blanks={""})  # NA is a name like any other
    else:
        concepts = _concepts(table, names, blanks=MISSING)
    labels = []
    for position, (named, verdict) in enumerate(zip(concepts, verdicts, strict=True)):
        if verdict is not None:
            if not named and answers is not None:
                raise table.problem(position, "there is an answer but no concept.")
            labels += [Label(position, name, verdict) for name in named]
    if concept is not None and names is not None:
        labels = _only(table, labels, concept)
    return labels, [c for c in (names, answers) if c is not None]


def _label_columns(table: Table, chosen: str | None) -> tuple[int | None, int | None]:
    """The column of concepts and the column of answers. One named `label` may be either."""
    names = None if chosen is None else table.require(chosen)
    answers = table.find(*ANSWER_COLUMNS)
    if answers is None:
        vague = [c for c in map(table.find, _VAGUE_ANSWER_COLUMNS) if c is not None and c != names]
        answers = next((c for c in vague if _holds_answers(table, c, unless_counting=True)), None)
    if names is None:
        found = map(table.find, (*CONCEPT_COLUMNS, *CONCEPT_LIST_COLUMNS))
        names = next((c for c in found if c is not None and c != answers), None)
    return names, answers


def _holds_answers(table: Table, column: int, *, unless_counting: bool) -> bool:
    """Whether a column is meant as yes and no. A few other values in it are slips to report.

    With `unless_counting`, any other whole number makes it a column of classes or of counts.
    """
    counts = Counter(table.texts(column))
    others = Counter[str]()
    for text, count in counts.items():
        try:
            parse_answer(text)
        except ValueError:
            others[text] = count
    if unless_counting and any(text.isdigit() for text in others):
        return False
    return 2 * others.total() < sum(n for text, n in counts.items() if text not in MISSING)


def _labels_by_column(table: Table, columns: list[int]) -> Iterator[Label]:
    for column in columns:
        concept = composed(table.names[column])
        for position, verdict in enumerate(table.parsed(column, parse_answer)):
            if verdict is not None:
                yield Label(position, concept, verdict)


def _concepts(table: Table, column: int, blanks: Container[str]) -> list[list[str]]:
    """Each row's concepts. A column with a plural name may hold several in one cell."""
    is_plural = column == table.find(*CONCEPT_LIST_COLUMNS)

    def split(text: str) -> list[str]:
        parts = re.split(r"[;|,]", text) if is_plural else [text]
        return [_concept(part) for part in map(str.strip, parts) if part not in blanks]

    cells = table.cells(column)
    if list not in set(map(type, cells)):
        return table.parsed(column, split)
    listed = (cell if isinstance(cell, list) else [cell] for cell in cells)
    return [[composed(text) for text in map(as_text, names) if text] for names in listed]


def _concept(text: str) -> str:
    try:
        return concept_name(text)
    except InvalidInputError:
        raise ValueError(
            f"is no concept's name: one line of up to {MAX_NAME_LENGTH} characters."
        ) from None


def _only(table: Table, labels: list[Label], concept: str) -> list[Label]:
    named = sorted({label.concept for label in labels})
    wanted = {name for name in named if folded(name) == folded(concept)}
    if not wanted:
        raise InvalidInputError(f"{table.path} has labels of {some(named)}, but not {concept!r}.")
    return [label for label in labels if label.concept in wanted]


def read_log(table: Table) -> tuple[list[LogEntry], dict[str, LoggedSearch]]:
    """A log's marks in the order of their times, and its searches. An empty answer is no mark."""
    search_column = table.require(*SEARCH_COLUMNS)
    answer_column = table.require(*ANSWER_COLUMNS, *_VAGUE_ANSWER_COLUMNS)
    time_column = table.find(*TIME_COLUMNS)
    times = table.parsed(
        time_column, partial(parse_time, day_first=day_comes_first(table.texts(time_column)))
    )
    blanks = {""} if search_column == table.find("concept") else MISSING  # a concept may be NA
    rows = zip(
        table.parsed(search_column, partial(_search_name, blanks=blanks)),
        table.parsed(answer_column, _logged_answer),
        table.parsed(table.find(*USER_COLUMNS), composed),
        times,
        table.parsed(table.find("box"), _boxes),
        table.texts(table.find("origin")),
        strict=True,
    )
    entries = [
        LogEntry(
            position, search, None if answer == CLEARED else bool(answer), user, time, boxes, origin
        )
        for position, (search, answer, user, time, boxes, origin) in enumerate(rows)
        if answer is not None
    ]
    if all(entry.time for entry in entries):
        entries.sort(key=lambda entry: entry.time)

    firsts = {entry.search: entry.position for entry in reversed(entries)}
    head = Table(table.path, table.names, [table.rows[position] for position in firsts.values()])
    searches = map(
        LoggedSearch,
        head.parsed(head.find("concept"), lambda text: text and _concept(text)),
        head.texts(head.find("text")),
        head.parsed(head.find("examples"), _examples),
        map(bool, head.parsed(head.find("deleted"), parse_answer)),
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
