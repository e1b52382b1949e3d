"""Export the images of one concept or of several, as a table, boxes, pictures or keywords."""

import json
from collections import defaultdict
from functools import partial
from pathlib import PurePosixPath

from rarefind.catalog.records import Skipped
from rarefind.errors import InvalidInputError, NotFoundError, UnreadableImageError
from rarefind.exchange.exports.pictures import NO_FILE, Mirror, Pictures
from rarefind.exchange.exports.table import table_parts
from rarefind.exchange.exports.target import (
    TABLE_FORMATS,
    Export,
    ExportReport,
    Target,
    chosen_format,
    table_export,
)
from rarefind.exchange.formats import xmp
from rarefind.exchange.formats.cells import NEGATIVE_PREFIX, printable
from rarefind.exchange.formats.coco_export import CocoImage, FoundBox, coco_document
from rarefind.exchange.formats.folders import class_folders
from rarefind.exchange.formats.writing import write_files
from rarefind.media.sources import open_file, reason
from rarefind.results.selection import Selection
from rarefind.store import ImageRecord, Store

_BY_CLASS = {"copies": "classes", "links": "class-links"}
FORMATS = (*TABLE_FORMATS, "coco", "zip", *_BY_CLASS, *_BY_CLASS.values(), "xmp", "xmp-short")


def export(
    selections: list[Selection], to: Target, format: str | None, overwrite: bool, *, by_class: bool
) -> ExportReport:
    """Write to a file or folder. The format defaults to what its name implies."""
    format = chosen_format(to, format, FORMATS)
    require_concepts(selections)
    return concepts_export(selections, format, by_class=by_class).write(to, overwrite)


def require_concepts(selections: list[Selection]) -> None:
    if not selections:
        raise NotFoundError("There is no concept to export. Save a search to make one.")


def concepts_export(
    selections: list[Selection], format: str, *, by_class: bool
) -> Export[ExportReport]:
    """`by_class` keeps the pictures of different concepts, or a yes and a no, from being mixed."""
    if not selections:  # A page can count it, but nobody can write it.
        return Export(ExportReport(0, format), lambda _: require_concepts(selections))
    store = selections[0].results.store
    if format in TABLE_FORMATS:
        count = sum(len(selection.scored) for selection in selections)
        return table_export(ExportReport(count, format), partial(table_parts, selections))
    if format == "coco":
        return _boxes(store, selections)
    if format.startswith("xmp"):
        return _keywords(store, selections, format)
    return _pictures(store, selections, _BY_CLASS.get(format, format) if by_class else format)


def _pictures(store: Store, selections: list[Selection], format: str) -> Export[ExportReport]:
    pictures = Pictures(store)
    names = class_folders([selection.concept for selection in selections])
    for selection, name in zip(selections, names, strict=True):
        for hit, row in zip(selection.hits, selection.scored.rows.tolist(), strict=True):
            if hit.mark is False and (hit.page, hit.time) != (None, None):
                problem = "a no on one page or frame does not speak for the whole file"
                pictures.skip(hit.path or hit.id, problem)
                continue
            own = NEGATIVE_PREFIX + name if hit.mark is False else name
            pictures.add_image(row, hit.path, PurePosixPath("" if format in _BY_CLASS else own))
    report = ExportReport(len(pictures.found), format, skipped=list(pictures.skipped))
    return pictures.export(report, partial(table_parts, selections))


def _boxes(store: Store, selections: list[Selection]) -> Export[ExportReport]:
    found: list[FoundBox] = []
    skipped = []
    for selection in selections:
        records = store.images.records(selection.scored.rows)
        for hit, record in zip(selection.hits, records, strict=True):
            if hit.path and (size := _size(record, hit.path)):
                image = CocoImage(printable(hit.path), *size, hit.page, hit.time)
                concept = None if hit.mark is False else selection.concept
                score = 1.0 if hit.mark else round(hit.probability, 6)
                found += [
                    FoundBox(image, concept, b, score, hit.by) for b in hit.boxes or [hit.box]
                ]
            else:
                skipped.append(Skipped(hit.path or hit.id, "its size in pixels is not known"))
    count = sum(len(selection.scored) for selection in selections) - len(skipped)
    document = partial(coco_document, [selection.concept for selection in selections], found)
    return Export(
        ExportReport(count, "coco", skipped=skipped),
        to_file=lambda file: file.write(json.dumps(document()).encode()),
    )


def _size(record: ImageRecord, path: str) -> tuple[int, int] | None:
    """A picture's size: from the catalog, or from its file if it came as a vector."""
    if record.width and record.height:
        return record.width, record.height
    from rarefind.media.decode import decode

    try:
        with open_file(path) as file:
            picture = decode(file, 1, preview=True)
    except OSError, UnreadableImageError:
        return None
    return picture.width, picture.height


def _keywords(store: Store, selections: list[Selection], format: str) -> Export[ExportReport]:
    short, mirror, skipped = format == "xmp-short", Mirror(store), []
    keywords: dict[str, set[str]] = defaultdict(set)
    pictures: dict[str, str] = {}
    for selection in selections:
        if any(hit.mark is False for hit in selection.hits):
            raise InvalidInputError(
                "A keyword cannot say no. Export the no marks in another format."
            )
        skipped += [Skipped(hit.id, NO_FILE) for hit in selection.hits if not hit.path]
        for file in store.files.of_images(selection.scored.rows):
            if not file.missing:
                name = xmp.sidecar_name(str(mirror.path(file.path)), short=short)
                keywords[name].add(selection.concept)
                pictures.setdefault(name, file.path)
    sidecars = {}
    for name, path in pictures.items():
        try:
            existing = xmp.existing_sidecar(path, short=short)
            sidecars[name] = xmp.with_keywords(existing, keywords[name])
        except OSError as error:
            skipped.append(Skipped(path, f"it or its sidecar {reason(error)}"))
        except InvalidInputError as error:
            skipped.append(Skipped(path, f"its sidecar {error}, and a new one would lose it"))
    return Export(
        ExportReport(len(sidecars), format, skipped=skipped),
        to_folder=partial(write_files, sidecars),
    )
