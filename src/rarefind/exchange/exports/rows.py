"""The rows of an export: which images of a concept it holds, and what it says of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.writing import text_column
from rarefind.hits import Hit

if TYPE_CHECKING:
    from rarefind.collection import Collection
    from rarefind.search import Search

ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Selection:
    """One concept's hits to export, with the no marks last."""

    concept: str
    hits: Sequence[Hit]
    rows: list[int]
    frames: list[int] | None
    """By event: how many selected images each hit stands for."""


def select(
    search: "Search",
    matches: Sequence[Hit] | None = None,
    *,
    top: int | None = None,
    marked: bool | None = None,
    negatives: bool = False,
    by_event: bool = False,
) -> Selection:
    """Apply a `Choice` to a search, whose `matches` may be known already."""
    if top is not None and marked is not None:
        raise InvalidInputError("Export either the top hits or the marked images, not both.")
    if marked is not None:
        hits = list(search.marked(marked))
    elif top is not None:
        hits = list(search.top(top))
    else:
        hits = list(search.matches() if matches is None else matches)
    if negatives and marked is not False:
        hits += search.marked(False)
    photos = search.collection
    found = photos.store.images.rows_of(sorted(hit.id for hit in hits))
    rows, frames = [found[hit.id] for hit in hits], None
    if by_event:
        is_no = np.array([hit.mark is False for hit in hits], dtype=int)
        groups = 2 * photos.events[rows] + is_no
        # A person's yes is the best evidence of an event, whatever the scores say.
        order = np.argsort([hit.mark is None for hit in hits], kind="stable")
        _, firsts, counts = np.unique(groups[order], return_index=True, return_counts=True)
        best = order[firsts]
        kept = np.argsort(best)
        hits, rows = [hits[i] for i in best[kept]], [rows[i] for i in best[kept]]
        frames = counts[kept].tolist()
    return Selection(search.name or search.text or "search", hits, rows, frames)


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
        }
    )


def table_parts(photos: "Collection", selections: Sequence[Selection]) -> Iterator[pa.Table]:
    """The exported table in parts, of which there is always one."""
    # Each image is looked up once and in the catalog's order, which is far quicker than by score.
    images = np.unique(np.concatenate([selection.rows for selection in selections]).astype(int))
    names = photos.store.metadata.columns()
    facts = pa.concat_tables(_facts(photos, images[part], names) for part in parts_of(len(images)))
    for selection in selections:
        for part in parts_of(len(selection.rows)):
            hits = hits_table(selection.hits[part])
            known = facts.take(np.searchsorted(images, selection.rows[part]))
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


def _facts(photos: "Collection", rows: NDArray[np.int64], names: list[str]) -> pa.Table:
    """The date, the event and the named metadata of some images."""
    store = photos.store
    metadata = store.metadata.of_images(rows.tolist()) if names else []
    columns = [
        text_column([image.taken for image in store.images.records(rows)]).cast(pa.timestamp("s")),
        text_column(store.images.ids(photos.events[rows])),
        *(text_column([values.get(name) for values in metadata]) for name in names),
    ]
    return pa.table(columns, names=["date", "event", *names])
