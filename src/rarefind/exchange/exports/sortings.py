"""Export a sorting: every image with its class, as a table or as a folder for each class."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from rarefind.exchange.exports.pictures import Pictures
from rarefind.exchange.exports.table import image_parts
from rarefind.exchange.exports.target import TABLE_FORMATS, Export, ExportReport, table_export
from rarefind.exchange.formats.folders import class_folders
from rarefind.exchange.formats.writing import text_column
from rarefind.results.sorted import NONE, Sorted

FORMATS = (*TABLE_FORMATS, "zip", "copies", "links")
UNSORTED_FOLDER = "_unsorted"


def sorting_export(found: Sorted, format: str, *, unsorted: bool) -> Export[ExportReport]:
    """An image in several classes has a row, or a file, for each."""
    store, judged = found.store, found.everything(NONE if unsorted else None)
    images, places = np.nonzero(judged.members)
    rows, names = judged.rows[images], [each.name or "" for each in found.ranking.classes]
    paths = store.files.paths(rows, found.folder)

    def table() -> Iterator[pa.Table]:
        is_named = np.isin(rows, found.ranking.named)
        columns = {
            "concept": text_column([*names, None]).take(places),
            "probability": pa.array(judged.sureness[images].round(3)),
            "decided_by": pa.array(np.where(is_named, "person", "model"), pa.string()),
            # So that an import of this table takes no guess for an answer.
            "mark": pa.array(is_named, mask=~is_named | (places == len(names))),
        }
        return image_parts(store, found.events, rows, paths, columns)

    report = ExportReport(len(rows), format)
    if format in TABLE_FORMATS:
        return table_export(report, table)
    folders, pictures = [*class_folders(names), UNSORTED_FOLDER], Pictures(store)
    for row, path, place in zip(rows.tolist(), paths, places.tolist(), strict=True):
        pictures.add_image(row, path, PurePosixPath(folders[place]))
    report = replace(report, count=len(pictures.found), skipped=list(pictures.skipped))
    return pictures.export(report, table)
