"""Take concepts' matches, the log and the vectors out of a collection, for other tools."""

from rarefind.exchange.exports.concepts import Choice, export, table
from rarefind.exchange.exports.target import ExportReport, Target
from rarefind.exchange.exports.whole import export_log, export_vectors

__all__ = ["Choice", "ExportReport", "Target", "export", "export_log", "export_vectors", "table"]
