"""Bring other tools' labels, logs, vectors, boxes and metadata into a collection.

An import is one transaction, which can be previewed and undone. Repeating it changes nothing.
"""

from rarefind.exchange.formats.questions import ImportOptions, ImportQuestionError, Question
from rarefind.exchange.formats.source import Source
from rarefind.exchange.imports.boxes import import_boxes
from rarefind.exchange.imports.concept import import_concept
from rarefind.exchange.imports.labels import import_labels
from rarefind.exchange.imports.log import import_log
from rarefind.exchange.imports.metadata import import_metadata
from rarefind.exchange.imports.report import ImportReport
from rarefind.exchange.imports.undo import ImportInfo, UndoReport, list_imports, undo_import
from rarefind.exchange.imports.vectors import import_vectors

__all__ = [
    "ImportInfo",
    "ImportOptions",
    "ImportQuestionError",
    "ImportReport",
    "Question",
    "Source",
    "UndoReport",
    "import_boxes",
    "import_concept",
    "import_labels",
    "import_log",
    "import_metadata",
    "import_vectors",
    "list_imports",
    "undo_import",
]
