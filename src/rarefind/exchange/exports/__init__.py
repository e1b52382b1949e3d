"""Take concepts' matches, the log and the vectors out of a collection, for other tools."""

from rarefind.exchange.exports.concepts import export
from rarefind.exchange.exports.target import ExportReport, Target
from rarefind.exchange.exports.whole import export_log, export_vectors

__all__ = ["ExportReport", "Target", "export", "export_log", "export_vectors"]
