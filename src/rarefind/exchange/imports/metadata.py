"""Attach a table's columns, such as site or licence, to the images that its rows name."""

from collections.abc import Sequence
from pathlib import Path

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.cells import composed
from rarefind.exchange.formats.table import Table
from rarefind.exchange.imports.references import find_images, read_image_table
from rarefind.exchange.imports.report import ImportReport, allowed_unknown, importing
from rarefind.media.sources import PathLike
from rarefind.store import Store

_IMAGES_AT_ONCE = 20_000


def import_metadata(
    store: Store,
    source: PathLike,
    columns: Sequence[str] | None,
    image_column: str | None,
    skip_unknown: bool,
    preview: bool,
) -> ImportReport:
    """Store text under lower-case names. An empty cell leaves an earlier value as it is."""
    source = Path(source).expanduser()
    table, keys = read_image_table(source, image_column, columns or ())
    wanted = {table.require(name) for name in columns or table.names_apart_from(*keys)}
    if not wanted:
        raise InvalidInputError(f"{source} has no column beside the one that names the images.")
    images, unknown = find_images(store, table, keys, range(len(table.rows)))
    any_known = any(image is not None for image in images)
    passed_over = allowed_unknown(source, unknown, any_known=any_known, skip=skip_unknown)
    values = {
        composed(table.names[column]).lower(): _values(table, column, images)
        for column in sorted(wanted)
    }

    rows = sorted({image for image in images if image is not None})
    added = replaced = 0
    with importing(store, preview):
        for start in range(0, len(rows), _IMAGES_AT_ONCE):
            part = rows[start : start + _IMAGES_AT_ONCE]
            before = dict(zip(part, store.metadata.of_images(part), strict=True))
            cells = [
                (row, name, value)
                for row in part
                for name, column in values.items()
                if (value := column.get(row)) and value != before[row].get(name)
            ]
            if cells:
                store.metadata.set(cells)
            added += len(cells)
            replaced += sum(name in before[row] for row, name, _ in cells)
    return ImportReport(
        added,
        sum(map(len, values.values())) - added,
        replaced,
        unknown=passed_over,
        ignored_columns=table.names_apart_from(*keys, *wanted),
    )


def _values(table: Table, column: int, images: list[int | None]) -> dict[int, str]:
    values: dict[int, str] = {}
    texts = table.parsed(column, composed)
    for position, (image, text) in enumerate(zip(images, texts, strict=True)):
        if image is not None and text and values.setdefault(image, text) != text:
            first = next(i for i, other in enumerate(images) if other == image and texts[i])
            raise table.problem(
                position,
                f"{table.names[column]!r} is {text!r}, but {table.place(first)} gives the same "
                f"picture {values[image]!r}. Keep one of them.",
            )
    return values
