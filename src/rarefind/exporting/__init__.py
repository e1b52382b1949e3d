"""Take concepts' matches, the log and the vectors out of a collection, for other tools."""

from rarefind.exporting.concepts import Choice, export, table
from rarefind.exporting.target import ExportReport, Target
from rarefind.exporting.whole import export_log, export_vectors

__all__ = ["Choice", "ExportReport", "Target", "export", "export_log", "export_vectors", "table"]
