"""The table of an export: a row for each image of each concept."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarefind.common.arrays import Rows
from rarefind.exchange.formats.writing import text_column
from rarefind.results.results import Hit, Results
from rarefind.results.selection import Selection
from rarefind.store import Box

ROWS_AT_ONCE = 50_000


def hits_table(hits: Sequence[Hit]) -> pa.Table:
    """A column for each field of a hit."""
    return pa.table(
        {
            "id": text_column([hit.id for hit in hits]),
            "path": text_column([hit.path for hit in hits]),
            "score": pa.array([hit.score for hit in hits], pa.float64()),
            "probability": pa.array([hit.probability for hit in hits], pa.float64()),
            "mark": pa.array([hit.mark for hit in hits], pa.bool_()),
            "box": pa.array([hit.box for hit in hits], pa.list_(pa.float64())),
            "boxes": boxes_column(hit.boxes for hit in hits),
            "by": text_column([hit.by for hit in hits]),
        }
    )


def boxes_column(boxes: Iterable[tuple[Box, ...]]) -> pa.Array:
    """Four numbers for each box, in one flat list."""
    return pa.array([sum(own, ()) or None for own in boxes], pa.list_(pa.float64()))


def whole_table(selections: Sequence[Selection]) -> pa.Table:
    return pa.concat_tables(table_parts(selections))


def table_parts(selections: Sequence[Selection]) -> Iterator[pa.Table]:
    """The exported table in parts, of which there is always one."""
    # Each image is looked up once and in the catalog's order, which is far quicker than by score.
    images = np.unique(np.concatenate([selection.scored.rows for selection in selections]))
    results = selections[0].results
    names = results.store.metadata.columns()
    facts = pa.concat_tables(_facts(results, images[part], names) for part in parts_of(len(images)))
    for selection in selections:
        for part in parts_of(len(selection.scored.rows)):
            hits = hits_table(selection.results.hits(selection.scored[part]))
            known = facts.take(np.searchsorted(images, selection.scored.rows[part]))
            columns = {
                "id": hits["id"],
                "path": hits["path"],
                "concept": pa.repeat(selection.concept, len(hits)),
                "score": pc.round(hits["score"], 6),
                "probability": pc.round(hits["probability"], 6),
                "decided_by": pc.if_else(hits["mark"].is_null(), "model", "person"),
                "mark": hits["mark"],
                "box": hits["box"],
                "date": known[0],
                "folder": pc.replace_substring_regex(hits["path"], r"[/\\][^/\\]*$", ""),
                "event": known[1],
                "by": hits["by"],
                "boxes": hits["boxes"],
            }
            if selection.frames is not None:
                columns["frames"] = pa.array(selection.frames[part], pa.int64())
            for name, values in zip(names, known.columns[2:], strict=True):
                while name in columns:
                    name = f"metadata_{name}"
                columns[name] = values
            yield pa.table(columns)


def parts_of(count: int, size: int = ROWS_AT_ONCE) -> list[slice]:
    """Slices that cover `count` rows: at least one, so that an empty table has its header."""
    return [slice(start, start + size) for start in range(0, count or 1, size)]


def _facts(results: Results, rows: Rows, names: list[str]) -> pa.Table:
    """The date, the event and the named metadata of some images."""
    store = results.store
    metadata = store.metadata.of_images(rows.tolist()) if names else []
    columns = [
        text_column([image.taken for image in store.images.records(rows)]).cast(pa.timestamp("s")),
        text_column(store.images.ids(results.events.of(rows))),
        *(text_column([values.get(name) for values in metadata]) for name in names),
    ]
    return pa.table(columns, names=["date", "event", *names])
