"""Export the whole log, or all vectors, as a table."""

import json
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa

from rarefind.exchange.exports.table import ROWS_AT_ONCE, boxes_column, parts_of
from rarefind.exchange.exports.target import (
    STREAMED_FORMATS,
    TABLE_FORMATS,
    ExportReport,
    Target,
    chosen_format,
    opened,
)
from rarefind.exchange.formats.cells import CLEARED
from rarefind.exchange.formats.vectors import ENCODER_KEY
from rarefind.exchange.formats.writing import text_column, write_table
from rarefind.store import Mark, SearchRecord, Snapshot, Store

_VALUES_AT_ONCE = 8_000_000
_ANSWERS = {True: "yes", False: "no", None: CLEARED}


def export_log(store: Store, to: Target, format: str | None, overwrite: bool) -> ExportReport:
    """Write all marks, replaced and withdrawn ones too, each with its search's query."""
    format = chosen_format(to, format, TABLE_FORMATS)
    with opened(to, overwrite) as file, store.database.reading():
        return ExportReport(write_table(_log_parts(store), file, format), format)


def _log_parts(store: Store) -> Iterator[pa.Table]:
    searches = store.searches.logged()
    numbers = {search.key: number for number, search in enumerate(searches)}
    queries = _queries(store, searches)
    log = store.marks.log()
    while True:
        marks = list(islice(log, ROWS_AT_ONCE))
        of_marks = queries.take(pa.array([numbers[mark.search] for mark in marks], pa.int64()))
        yield pa.table(
            _mark_columns(store, marks)
            | dict(zip(of_marks.column_names, of_marks.columns, strict=True))
            | {"origin": text_column([mark.origin for mark in marks])}
        )
        if len(marks) < ROWS_AT_ONCE:
            return


def _mark_columns(store: Store, marks: list[Mark]) -> dict[str, pa.Array]:
    rows, positions = np.unique([mark.image for mark in marks], return_inverse=True)
    images = rows.astype(int).tolist()
    return {
        "search": text_column([mark.search for mark in marks]),
        "image": text_column(store.images.ids(images)).take(positions),
        "path": text_column(store.files.paths(images)).take(positions),
        "relevant": text_column([_ANSWERS[mark.relevant] for mark in marks]),
        "user": text_column([mark.author for mark in marks]),
        "time": text_column([mark.time for mark in marks]),
        "box": boxes_column(mark.boxes for mark in marks),
    }


def _queries(store: Store, searches: list[SearchRecord]) -> pa.Table:
    examples = (
        [e.image for e in store.searches.examples(search) if e.image] for search in searches
    )
    return pa.table(
        {
            "concept": text_column(
                [None if search.deleted else search.name for search in searches]
            ),
            "text": text_column([search.text for search in searches]),
            "examples": text_column([json.dumps(ids) if ids else None for ids in examples]),
            "deleted": pa.array([search.deleted for search in searches], pa.bool_()),
        }
    )


def export_vectors(
    store: Store, snapshot: Snapshot, to: Target, format: str | None, overwrite: bool
) -> ExportReport:
    """Write the vectors of the images that are present, a part at a time."""
    format = chosen_format(to, format, STREAMED_FORMATS)
    with opened(to, overwrite) as file:
        return ExportReport(write_table(_vector_parts(store, snapshot), file, format), format)


def _vector_parts(store: Store, snapshot: Snapshot) -> Iterator[pa.Table]:
    width = store.settings.get("dimensions") or 1
    for part in parts_of(len(snapshot.present_rows), min(ROWS_AT_ONCE, _VALUES_AT_ONCE // width)):
        rows = snapshot.present_rows[part]
        values = pa.array(snapshot.vectors[rows].ravel(), pa.float32())
        columns = {
            "id": text_column(store.images.ids(rows)),
            "path": text_column(store.files.paths(rows.tolist())),
            "vector": pa.FixedSizeListArray.from_arrays(values, width),
        }
        yield pa.table(columns, metadata={ENCODER_KEY: json.dumps(store.settings.get("encoder"))})
