"""Bring other tools' labels, logs, vectors, boxes and metadata into a collection.

Every import is all or nothing, and repeating one changes nothing.
"""

from rarefind.importing.boxes import import_boxes
from rarefind.importing.labels import import_labels
from rarefind.importing.log import import_log
from rarefind.importing.metadata import import_metadata
from rarefind.importing.report import ImportReport
from rarefind.importing.vectors import import_vectors

__all__ = [
    "ImportReport",
    "import_boxes",
    "import_labels",
    "import_log",
    "import_metadata",
    "import_vectors",
]
