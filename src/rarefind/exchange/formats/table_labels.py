"""The labels in a table's rows."""

import re
from collections.abc import Iterator

from rarefind.exchange.formats.annotations import Annotation
from rarefind.exchange.formats.cells import MISSING, listed_names, parse_answer, parse_count
from rarefind.exchange.formats.label_columns import (
    CONCEPT_LIST_COLUMNS,
    LabelColumns,
    label_columns,
)
from rarefind.exchange.formats.picture_table import PictureTable
from rarefind.exchange.formats.questions import NONE, Choice, ImportQuestionError
from rarefind.exchange.formats.source import Source
from rarefind.exchange.formats.table import Table, plain_name

_SEPARATORS = ";|,"
_UNKNOWN = MISSING | {"N/A", "n/a", "?"}


def table_labels(source: Source, rows: PictureTable) -> Iterator[Annotation]:
    layout = label_columns(rows.table, rows.keys, source.options)
    used = (column for each in layout for column in (each.names, each.answers))
    source.ignored_columns += rows.table.names_apart_from(*rows.keys, *used)
    for columns in layout:
        labels = list(_labels(source, rows, columns))
        if columns.counts:  # No males beside two females is still a yes.
            seen = {(label.picture, label.name) for label in labels if label.relevant}
            labels = [x for x in labels if x.relevant or (x.picture, x.name) not in seen]
        yield from labels


def _labels(source: Source, rows: PictureTable, columns: LabelColumns) -> Iterator[Annotation]:
    table = rows.table
    # A species that nobody counted is there all the same.
    is_count_optional = columns.counts and columns.names is not None
    uncounted = _UNKNOWN if is_count_optional and not source.options.get("answers") else ()

    def answer(text: str) -> bool | None:
        if columns.answers is None or text in uncounted:
            return True
        return parse_count(text) if columns.counts else parse_answer(text)

    answers = table.parsed(columns.answers, answer, source.leave_out)
    concepts = _concepts(source, table, columns)
    for picture, (line, _), names, relevant in zip(
        rows.pictures, table.rows, concepts, answers, strict=True
    ):
        if relevant is None or names is None:
            continue
        if not names and columns.answers is not None and not columns.counts:
            source.leave_out(line, "there is an answer but no concept.")
        for name in names:
            yield Annotation(picture, line, name, relevant)


def _concepts(source: Source, table: Table, columns: LabelColumns) -> list[list[str] | None]:
    if columns.names is None:
        return [[columns.concept]] * len(table.rows)
    is_answered = columns.answers is not None and not columns.counts
    # rarefind writes its own tables like this, and there a name is whatever its user chose.
    is_literal = is_answered and columns.names == table.find("concept")
    is_named = is_answered or table.is_typed or source.options.get("concept") in MISSING
    blanks = {""} if is_named else _UNKNOWN | {"None", "null", "-"}
    separators = "" if is_literal else _separators(source, table, columns.names)

    def split(text: str) -> list[str]:
        names = None if is_literal else listed_names(text)
        if names is None:
            names = re.split(f"[{re.escape(separators)}]", text) if separators else [text]
        return [name for name in map(str.strip, names) if name not in blanks]

    return table.parsed(columns.names, split, source.leave_out)


def _separators(source: Source, table: Table, column: int) -> str:
    """What divides a cell. In a column with a singular name, a comma may be part of a name."""
    if chosen := source.options.get("separator"):
        return "" if chosen == NONE else chosen
    if plain_name(table.names[column]) in CONCEPT_LIST_COLUMNS:
        return _SEPARATORS
    texts = {text for text in table.texts(column) if text[-1:] not in ("]", "}", ")")}
    found = [mark for mark in _SEPARATORS if any(mark in text for text in texts)]
    for mark in found:
        for text in sorted(text for text in texts if mark in text):
            if not all(part.strip() in texts for part in text.split(mark)):
                raise ImportQuestionError(
                    f"Is {text[:200]!r} in column {table.names[column]!r} one concept or several?",
                    [
                        Choice("separator", "".join(found), f"Several, divided at {mark!r}"),
                        Choice("separator", NONE, "One"),
                    ],
                )
    return "".join(found)
