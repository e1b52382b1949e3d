"""Export the images of one concept or of several, as a table, boxes, pictures or keywords."""

import json
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from rarefind.catalog.folders import picture_roots
from rarefind.catalog.lookup import intact_file
from rarefind.catalog.records import Skipped
from rarefind.errors import InvalidInputError, NotFoundError, UnreadableImageError
from rarefind.exchange.exports.table import table_parts
from rarefind.exchange.exports.target import (
    FOLDER_FORMATS,
    FORMATS,
    TABLE_FORMATS,
    ExportReport,
    Target,
    chosen_format,
    local_path,
    opened,
)
from rarefind.exchange.formats.boxes import FoundBox, coco_document
from rarefind.exchange.formats.cells import NEGATIVE_PREFIX, printable
from rarefind.exchange.formats.folders import PictureArchive, class_folders, place, zip_entry
from rarefind.exchange.formats.writing import write_table, writing
from rarefind.exchange.formats.xmp import write_sidecars
from rarefind.media.sources import File, is_url, open_file, reason
from rarefind.results.selection import Selection
from rarefind.store import ImageRecord, Store


def export(
    selections: list[Selection], to: Target, format: str | None, overwrite: bool, *, by_class: bool
) -> ExportReport:
    """Write to a file or folder. The format defaults to what its name implies.

    `overwrite` lets a single file be replaced. Nothing in a folder ever is. `by_class` keeps the
    pictures of different concepts, or a yes and a no, from ending up mixed.
    """
    format = chosen_format(to, format, FORMATS)
    if not selections:
        raise NotFoundError("There is no concept to export. Save a search to make one.")
    store = selections[0].results.store
    if format.startswith("xmp"):
        return _write_keywords(store, selections, local_path(to), format)
    if format in FOLDER_FORMATS:
        if by_class:
            format = {"copies": "classes", "links": "class-links"}.get(format, format)
        return _write_pictures(store, selections, local_path(to), format)
    with opened(to, overwrite) as file:
        if format in TABLE_FORMATS:
            return ExportReport(write_table(table_parts(selections), file, format), format)
        return (_write_zip if format == "zip" else _write_coco)(store, selections, file)


def would_skip(selections: list[Selection], format: str) -> list[Skipped]:
    """The images that `export` would leave out, since their files cannot be had."""
    skipped: list[Skipped] = []
    if selections and format not in TABLE_FORMATS:
        is_xmp = format.startswith("xmp")
        gather = _keywords if is_xmp else _found_boxes if format == "coco" else _pictures
        list(gather(selections[0].results.store, selections, skipped))
    return skipped


def _pictures(
    store: Store, selections: list[Selection], skipped: list[Skipped]
) -> Iterator[tuple[File, str]]:
    """Each readable picture with the name of its class folder. The others go to `skipped`."""
    names = class_folders([selection.concept for selection in selections])
    for selection, name in zip(selections, names, strict=True):
        for hit, row in zip(selection.hits, selection.scored.rows.tolist(), strict=True):
            file = intact_file(store, row)
            problem = _why_unreadable(file) if hit.path else "it has no picture file"
            if file and not problem:
                yield file, NEGATIVE_PREFIX + name if hit.mark is False else name
            else:
                skipped.append(Skipped(hit.path or hit.id, problem))


def _why_unreadable(file: File | None) -> str:
    if file is None:
        return "it is offline, gone or edited since it was indexed"
    try:
        if not is_url(file.path):
            with open_file(file.path):
                pass
    except OSError as error:
        return f"it {reason(error)}"
    return ""


def _require_some(count: int, skipped: list[Skipped]) -> None:
    if skipped and not count:
        path, problem = skipped[0]
        raise NotFoundError(f"No picture could be exported. The first is {path}: {problem}.")


def _write_pictures(
    store: Store, selections: list[Selection], folder: Path, format: str
) -> ExportReport:
    by_class = format.startswith("class")
    skipped: list[Skipped] = []
    pictures = list(_pictures(store, selections, skipped))
    _require_some(len(pictures), skipped)
    with writing(folder):
        for name in {name if by_class else "" for _, name in pictures} | {""}:
            (folder / name).mkdir(parents=True, exist_ok=True)
    placed = [
        place(file, folder / name if by_class else folder, link=format.endswith("links"))
        for file, name in pictures
    ]
    return ExportReport(len(placed), format, placed.count(False), skipped)


def _write_zip(store: Store, selections: list[Selection], file: BinaryIO) -> ExportReport:
    skipped: list[Skipped] = []
    pictures = list(_pictures(store, selections, skipped))
    _require_some(len(pictures), skipped)
    with zipfile.ZipFile(file, "w") as archive:
        with archive.open(zip_entry("images.csv"), "w", force_zip64=True) as member:
            write_table(table_parts(selections), member, "csv")
        members = PictureArchive(archive)
        for picture, name in pictures:
            members.add(picture, name)
        if skipped:  # whoever downloads the archive sees no report
            lines = "".join(f"{path}: {problem}\n" for path, problem in skipped)
            archive.writestr("skipped.txt", printable(lines))
    return ExportReport(len(pictures), "zip", skipped=skipped)


def _found_boxes(
    store: Store, selections: list[Selection], skipped: list[Skipped]
) -> Iterator[list[FoundBox]]:
    """The boxes of each picture whose size is known. The others go to `skipped`."""
    for selection in selections:
        records = store.images.records(selection.scored.rows)
        for hit, record in zip(selection.hits, records, strict=True):
            if size := _size(record, hit.path):
                path = printable(hit.path or "")
                concept = None if hit.mark is False else selection.concept
                score = 1.0 if hit.mark else round(hit.probability, 6)
                boxes = hit.boxes or [hit.box]
                yield [FoundBox(path, *size, concept, box, score, hit.by) for box in boxes]
            else:
                skipped.append(Skipped(hit.path or hit.id, "its size in pixels is not known"))


def _write_coco(store: Store, selections: list[Selection], file: BinaryIO) -> ExportReport:
    skipped: list[Skipped] = []
    found = list(_found_boxes(store, selections, skipped))
    _require_some(len(found), skipped)
    document = coco_document([selection.concept for selection in selections], chain(*found))
    file.write(json.dumps(document).encode())
    return ExportReport(len(found), "coco", skipped=skipped)


def _size(record: ImageRecord, path: str | None) -> tuple[int, int] | None:
    """A picture's size: from the catalog, or from its file if it came as a vector."""
    if path is None:
        return None
    if record.width and record.height:
        return record.width, record.height
    from rarefind.media.decode import decode

    try:
        with open_file(path) as file:
            picture = decode(file, 1, preview=True)
    except (OSError, UnreadableImageError):
        return None
    return picture.width, picture.height


def _keywords(
    store: Store, selections: list[Selection], skipped: list[Skipped]
) -> dict[str, set[str]]:
    """The concepts of each file. Images without one go to `skipped`."""
    keywords: dict[str, set[str]] = {}
    for selection in selections:
        if any(hit.mark is False for hit in selection.hits):
            raise InvalidInputError(
                "A keyword cannot say no. Export the no marks in another format."
            )
        skipped += [
            Skipped(hit.id, "it has no picture file") for hit in selection.hits if not hit.path
        ]
        for file in store.files.of_images(selection.scored.rows):
            if not file.missing:
                keywords.setdefault(file.path, set()).add(selection.concept)
    return keywords


def _write_keywords(
    store: Store, selections: list[Selection], folder: Path, format: str
) -> ExportReport:
    skipped: list[Skipped] = []
    keywords = _keywords(store, selections, skipped)
    _require_some(len(keywords), skipped)
    count, new = write_sidecars(
        keywords, picture_roots(store, keywords), folder, short_names=format == "xmp-short"
    )
    return ExportReport(count, format, count - new, skipped)
