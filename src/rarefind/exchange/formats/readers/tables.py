"""Any other file, as a table with a row for each picture or label."""

from collections.abc import Iterable

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats import records
from rarefind.exchange.formats.annotations import Annotation
from rarefind.exchange.formats.label_columns import KNOWN_COLUMNS
from rarefind.exchange.formats.picture_table import PictureTable
from rarefind.exchange.formats.source import Source
from rarefind.exchange.formats.table_labels import table_labels


def recognises(source: Source) -> bool:
    return True


def read(source: Source) -> Iterable[Annotation]:
    if source.purpose == "boxes":
        with records.reading(source.path):
            raise InvalidInputError(f"{source.path} is in none of the known formats of boxes.")
    rows = PictureTable.read(source, KNOWN_COLUMNS)
    return table_labels(source, rows) if source.purpose == "labels" else rows.metadata()
