"""Export all pictures but those that may show some concepts, in their own folders."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from rarefind.errors import ConflictError
from rarefind.exchange.exports.pictures import NO_FILE, Mirror, Pictures
from rarefind.exchange.exports.table import image_parts
from rarefind.exchange.exports.target import TABLE_FORMATS, Export, ExportReport, table_export
from rarefind.exchange.formats.pictures_export import copy_in
from rarefind.results.exclusion import Exclusion, LeftOut
from rarefind.results.searcher import Searcher

FORMATS = (*TABLE_FORMATS, "zip", "copies", "links")


@dataclass(frozen=True)
class AllButReport(ExportReport):
    left_out: list[LeftOut] = field(default_factory=list)


def all_but_export(
    searcher: Searcher, exclusion: Exclusion, folder: str | None, format: str
) -> Export[AllButReport]:
    """Every file of each image is exported, or every one in `folder`. A table names the first."""
    store, rows = searcher.store, exclusion.kept
    paths = store.files.paths(rows, folder)
    table = partial(image_parts, store, searcher.events, rows)
    report = AllButReport(len(rows), format, left_out=exclusion.concepts)
    if format in TABLE_FORMATS:
        return table_export(report, partial(table, paths))
    mirror, pictures = Mirror(store), Pictures(store)
    for file in store.files.of_images(rows):
        if not file.missing and file.path.startswith(folder or ""):
            pictures.add_file(file, mirror.folder(file.path))
    for image in store.images.ids(rows[[path is None for path in paths]]):
        pictures.skip(image, NO_FILE)
    report = replace(report, count=len(pictures.found), skipped=list(pictures.skipped))
    export = pictures.export(report, lambda: table([p and str(mirror.path(p)) for p in paths]))
    if (fill := export.to_folder) is None:
        return export

    def fill_unless_spoiled(target: Path) -> int:
        """An earlier export may have put in a picture that is now known to show the concept."""
        for file in store.files.of_images(exclusion.excluded):
            if earlier := copy_in(target / mirror.folder(file.path), file.path):
                raise ConflictError(
                    f"{earlier} is a picture that must be left out, so nothing was written. "
                    "Export to a new folder."
                )
        return fill(target)

    return replace(export, to_folder=fill_unless_spoiled)
