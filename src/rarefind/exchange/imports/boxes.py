"""Add the boxes that a detector or a person drew, to be searched as regions."""

from collections import defaultdict
from pathlib import Path

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.boxes import as_fractions, read_boxes
from rarefind.exchange.imports.references import AmbiguousReferenceError, ImageFinder
from rarefind.exchange.imports.report import ImportReport, allowed_unknown
from rarefind.indexing.report import OnProgress
from rarefind.indexing.workers import Workers
from rarefind.media.sources import PathLike
from rarefind.store import Box, Store


def import_boxes(
    store: Store,
    workers: Workers,
    source: PathLike,
    min_confidence: float | None,
    skip_unknown: bool,
    progress: OnProgress,
    preview: bool,
) -> ImportReport:
    """Check every box of a file against its picture, and only then encode them."""
    from rarefind.indexing.regions import add_boxes

    source = Path(source).expanduser()
    detections = read_boxes(source, min_confidence)
    if not detections:
        raise InvalidInputError(f"{source} holds no box, or none of enough --min-confidence.")
    files = list(dict.fromkeys(detection.file for detection in detections))
    try:
        images = dict(zip(files, ImageFinder(store, source.parent).rows(files), strict=True))
    except AmbiguousReferenceError as error:
        raise InvalidInputError(f"{source}: {error}") from None
    rows = [row for row in images.values() if row is not None]
    unknown = {file: None for file, row in images.items() if row is None}
    passed_over = allowed_unknown(source, unknown, any_known=bool(rows), skip=skip_unknown)

    records = dict(zip(rows, store.images.records(rows), strict=True))
    boxes: dict[int, list[Box]] = defaultdict(list)
    for detection in detections:
        if (row := images[detection.file]) is not None:
            width, height = records[row].width, records[row].height
            size = (width, height) if width and height else None
            if box := as_fractions(source, detection, size):
                boxes[row].append(box)
    if preview:
        known = (store.images.boxes(store.images.regions_of(row)) for row in boxes)
        added = sum(len({*new} - {*old}) for new, old in zip(boxes.values(), known, strict=True))
    else:
        added = add_boxes(store, boxes, workers, progress)
    return ImportReport(added, sum(map(len, boxes.values())) - added, unknown=passed_over)
