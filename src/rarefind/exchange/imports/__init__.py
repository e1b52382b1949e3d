"""Bring other tools' labels, logs, vectors, boxes and metadata into a collection.

Every import is all or nothing, and repeating one changes nothing.
"""

from rarefind.exchange.imports.boxes import import_boxes
from rarefind.exchange.imports.concept import import_concept
from rarefind.exchange.imports.labels import import_labels
from rarefind.exchange.imports.log import import_log
from rarefind.exchange.imports.metadata import import_metadata
from rarefind.exchange.imports.report import ImportReport
from rarefind.exchange.imports.vectors import import_vectors

__all__ = [
    "ImportReport",
    "import_boxes",
    "import_concept",
    "import_labels",
    "import_log",
    "import_metadata",
    "import_vectors",
]
