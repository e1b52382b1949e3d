"""Add the boxes that a detector or a person drew, to be searched as regions."""

from collections import defaultdict
from functools import partial

from rarefind.catalog.lookup import intact_file
from rarefind.exchange.formats.source import Source
from rarefind.exchange.imports.findings import Findings
from rarefind.exchange.imports.labels import concept_key
from rarefind.exchange.imports.metadata import ANNOTATED, as_columns, store_values
from rarefind.exchange.imports.outlines import as_fractions, clipped
from rarefind.exchange.imports.report import ImportReport, importing, nothing_to_import
from rarefind.indexing.examples import indexed_example
from rarefind.indexing.report import OnProgress
from rarefind.indexing.workers import Workers
from rarefind.media.sources import open_file
from rarefind.store import Box, SearchRecord, Store

_ROUNDING = 0.02  # of the picture's side; tools round, and detectors overshoot a little
_EXAMPLES = 5


def import_boxes(
    store: Store,
    workers: Workers,
    source: Source,
    min_confidence: float | None,
    start_concepts: bool,
    skip_unknown: bool,
    progress: OnProgress,
    preview: bool,
) -> ImportReport:
    """Check every box against its picture, and only then encode them."""
    from rarefind.indexing.regions import add_boxes

    findings = Findings.read(store, source, skip_unknown, min_confidence)
    boxes, detected = _boxes(store, source, findings), findings.detected(source)
    if not boxes and not detected:
        raise nothing_to_import(source, "boxes")
    columns = as_columns([*detected, *findings.names_as(ANNOTATED, findings.of_people(), source)])
    if preview:
        known = (store.images.boxes(store.images.regions_of(row)) for row in boxes)
        added = sum(len({*new} - {*old}) for new, old in zip(boxes.values(), known, strict=True))
    else:
        added = add_boxes(store, boxes, workers, progress)
    with importing(store, "boxes", source.path, preview) as changes:
        store_values(store, columns, changes)
        concepts = _start_concepts(store, findings) if start_concepts else []
        changes.added = added
    unchanged = sum(map(len, boxes.values())) - added
    report = ImportReport(added, unchanged, concepts=concepts, number=changes.number)
    return report.with_remarks(source)


def _boxes(store: Store, source: Source, findings: Findings) -> dict[int, list[Box]]:
    drawn = [(each, each.outline) for each in findings.annotations if each.outline]
    rows = list({findings.images[each.picture][0] for each, _ in drawn})
    records = dict(zip(rows, store.images.records(rows), strict=True))
    at_hand = {row for row in rows if intact_file(store, row)}
    boxes: dict[int, list[Box]] = defaultdict(list)
    overhanging = 0
    for each, outline in drawn:
        row = findings.images[each.picture][0]
        width, height = records[row].width, records[row].height
        try:
            if row not in at_hand:
                raise ValueError("cannot be cut out, since that file is missing or has changed.")
            size = (width, height) if width and height else None
            box = as_fractions(outline, size, partial(_orientation, store, row))
            boxes[row] += [inside] if (inside := clipped(box)) not in boxes[row] else []
            overhanging += min(box) < -_ROUNDING or max(box) > 1 + _ROUNDING
        except ValueError as error:
            source.leave_out(each.place, f"the box in {each.picture.name!r} {error}")
    if overhanging:
        source.notes.append(f"Boxes that were cut at their picture's edge: {overhanging:,}.")
    return {row: own for row, own in boxes.items() if own}


def _orientation(store: Store, row: int) -> int | None:
    from PIL import ExifTags, Image

    if (file := intact_file(store, row)) is None:
        return None
    try:
        with open_file(file.path) as stream, Image.open(stream) as image:
            return image.getexif().get(ExifTags.Base.Orientation)
    except OSError:
        return None


def _start_concepts(store: Store, findings: Findings) -> list[str]:
    """A new concept for each detected name, with its surest pictures as examples and no marks."""
    detected = [each for each in findings.annotations if each.confidence and each.name]
    surest: dict[str, dict[int, None]] = defaultdict(dict)
    for each in sorted(detected, key=lambda each: -(each.confidence or 0)):
        if len(surest[each.name]) < _EXAMPLES:
            surest[each.name][findings.images[each.picture][0]] = None
    taken = {(concept.name or "").casefold() for concept in store.searches.concepts()}
    names = sorted(name for name in surest if name.casefold() not in taken)
    for name in names:
        examples = [indexed_example(store, row) for row in surest[name]]
        concept_key(store, name, SearchRecord(new_examples=examples))
    return names
