"""Take matches, detections, pictures, the log and the vectors out of a collection."""

from rarefind.exchange.exports.concepts import export
from rarefind.exchange.exports.detections import DetectionsReport
from rarefind.exchange.exports.everything import AllButReport
from rarefind.exchange.exports.target import ExportReport, Target
from rarefind.exchange.exports.whole import export_log, export_vectors

__all__ = [
    "AllButReport",
    "DetectionsReport",
    "ExportReport",
    "Target",
    "export",
    "export_log",
    "export_vectors",
]
