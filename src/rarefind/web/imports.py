"""An import as the page asks for it. The server previews it, and a child process does it."""

from typing import Literal, TypedDict

from rarefind import Collection, ImportReport
from rarefind.exchange.imports import ImportOptions
from rarefind.indexing.report import OnProgress, ignore_progress

Kind = Literal["labels", "metadata", "boxes", "log", "vectors", "concept"]


class Import(TypedDict):
    kind: Kind
    path: str
    ids: str | None
    by: str | None
    min_confidence: float | None
    start_concepts: bool
    options: ImportOptions


def run_import(
    photos: Collection, wanted: Import, *, preview: bool, progress: OnProgress = ignore_progress
) -> ImportReport:
    """Unknown images are passed over, since the preview has listed them."""
    path, options = wanted["path"], wanted["options"]
    match wanted["kind"]:
        case "labels":
            return photos.import_labels(
                path, by=wanted["by"], skip_unknown=True, preview=preview, **options
            )
        case "metadata":
            return photos.import_metadata(path, skip_unknown=True, preview=preview, **options)
        case "log":
            return photos.import_log(path, skip_unknown=True, preview=preview, **options)
        case "boxes":
            return photos.import_boxes(
                path,
                min_confidence=wanted["min_confidence"],
                start_concepts=wanted["start_concepts"],
                skip_unknown=True,
                preview=preview,
                progress=progress,
                **options,
            )
        case "vectors":
            return photos.import_vectors(
                path, ids=wanted["ids"], preview=preview, progress=progress
            )
        case "concept":
            return photos.import_concept(path, concept=options.get("concept"), preview=preview)
