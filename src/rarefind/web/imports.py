"""An import as the page asks for it. The server previews it, and a child process does it."""

from typing import Literal, TypedDict

from rarefind import Collection, ImportReport
from rarefind.indexing.report import OnProgress, ignore_progress

Kind = Literal["labels", "metadata", "boxes", "log", "vectors", "concept"]


class Import(TypedDict):
    kind: Kind
    path: str
    concept: str | None
    column: str | None
    image_column: str | None
    ids: str | None
    by: str | None


def run_import(
    photos: Collection, wanted: Import, *, preview: bool, progress: OnProgress = ignore_progress
) -> ImportReport:
    """Unknown images are passed over, since the preview has listed them."""
    path, images = wanted["path"], wanted["image_column"]
    match wanted["kind"]:
        case "labels":
            return photos.import_labels(
                path,
                concept=wanted["concept"],
                column=wanted["column"],
                image_column=images,
                by=wanted["by"],
                skip_unknown=True,
                preview=preview,
            )
        case "metadata":
            return photos.import_metadata(
                path, image_column=images, skip_unknown=True, preview=preview
            )
        case "log":
            return photos.import_log(path, image_column=images, skip_unknown=True, preview=preview)
        case "boxes":
            return photos.import_boxes(path, skip_unknown=True, preview=preview, progress=progress)
        case "vectors":
            return photos.import_vectors(
                path, ids=wanted["ids"], preview=preview, progress=progress
            )
        case "concept":
            return photos.import_concept(path, concept=wanted["concept"], preview=preview)
