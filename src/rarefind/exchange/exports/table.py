"""The table of an export: a row for each image of each concept."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarefind.catalog.events import Events
from rarefind.common.arrays import Rows
from rarefind.exchange.formats.writing import text_column
from rarefind.results.results import Hit
from rarefind.results.selection import Selection
from rarefind.store import Box, Store

ROWS_AT_ONCE = 50_000

Columns = dict[str, pa.Array]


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
            **place_columns([(hit.page, hit.time) for hit in hits]),
        }
    )


def place_columns(places: Sequence[tuple[int | None, float | None]]) -> dict[str, pa.Array]:
    return {
        "page": pa.array([page for page, _ in places], pa.int64()),
        "time": pa.array([time for _, time in places], pa.float64()),
    }


def boxes_column(boxes: Iterable[tuple[Box, ...]]) -> pa.Array:
    """Four numbers for each box, in one flat list."""
    return pa.array([sum(own, ()) or None for own in boxes], pa.list_(pa.float64()))


def whole_table(selections: Sequence[Selection]) -> pa.Table:
    return pa.concat_tables(table_parts(selections))


def table_parts(selections: Sequence[Selection]) -> Iterator[pa.Table]:
    """The exported table in parts, of which there is always one."""
    # Each image is looked up once and in the catalog's order, which is far quicker than by score.
    images = np.unique(np.concatenate([selection.scored.rows for selection in selections]))
    facts = _Facts(selections[0].results.store, selections[0].results.events, images)
    for selection in selections:
        for part in parts_of(len(selection.scored.rows)):
            hits = hits_table(selection.results.hits(selection.scored[part]))
            own, metadata = facts.of(selection.scored.rows[part])
            columns = {
                "id": hits["id"],
                "path": hits["path"],
                "concept": pa.repeat(selection.concept, len(hits)),
                "score": pc.round(hits["score"], 6),
                "probability": pc.round(hits["probability"], 6),
                "decided_by": pc.if_else(hits["mark"].is_null(), "model", "person"),
                "mark": hits["mark"],
                "box": hits["box"],
                "date": own.pop("date"),
                "folder": _folders(hits["path"]),
                "event": own.pop("event"),
                "by": hits["by"],
                "boxes": hits["boxes"],
                **own,
            }
            if selection.frames is not None:
                columns["frames"] = pa.array(selection.frames[part], pa.int64())
            yield _with_metadata(columns, metadata)


def image_parts(
    store: Store,
    events: Events,
    rows: Rows,
    paths: Sequence[str | None],
    more: Columns | None = None,
) -> Iterator[pa.Table]:
    """A table of images apart from any concept. `rows` are in rising order, as are `more`."""
    facts = _Facts(store, events, rows)
    for part in parts_of(len(rows)):
        own, metadata = facts.of(rows[part])
        names = {"id": text_column(store.images.ids(rows[part])), "path": text_column(paths[part])}
        names |= {name: column[part] for name, column in (more or {}).items()}
        yield _with_metadata(names | {"folder": _folders(names["path"])} | own, metadata)


def parts_of(count: int, size: int = ROWS_AT_ONCE) -> list[slice]:
    """Slices that cover `count` rows: at least one, so that an empty table has its header."""
    return [slice(start, start + size) for start in range(0, count or 1, size)]


def _folders(paths: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(paths, r"[/\\][^/\\]*$", "")


def _with_metadata(columns: Columns, metadata: Columns) -> pa.Table:
    for name, values in metadata.items():
        while name in columns:
            name = f"metadata_{name}"
        columns[name] = values
    return pa.table(columns)


class _Facts:
    """The date, event, place and metadata of some images. A place that none has is no column."""

    def __init__(self, store: Store, events: Events, rows: Rows) -> None:
        self._rows, names, own, metadata = rows, store.metadata.columns(), [], []
        for part in (rows[part] for part in parts_of(len(rows))):
            dates = text_column([image.taken for image in store.images.records(part)])
            leaders = text_column(store.images.ids(events.of(part)))
            columns = {"date": dates.cast(pa.timestamp("s")), "event": leaders}
            own.append(pa.table(columns | place_columns(store.images.places(part))))
            cells = store.metadata.of_images(part.tolist()) if names else []
            metadata.append(pa.table({n: text_column([c.get(n) for c in cells]) for n in names}))
        table = pa.concat_tables(own)
        unused = [name for name in ("page", "time") if table[name].null_count == len(rows)]
        self._tables = table.drop_columns(unused), pa.concat_tables(metadata)

    def of(self, rows: Rows) -> list[Columns]:
        """rarefind's own columns, and the metadata."""
        at = np.searchsorted(self._rows, rows)
        return [{name: each[name].take(at) for name in each.column_names} for each in self._tables]
