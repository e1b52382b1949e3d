"""Add vectors that were made elsewhere."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from rarefind.catalog.encoder import require_same_encoder
from rarefind.exchange.formats.vectors import VectorBatch, read_vectors, recorded_encoder
from rarefind.exchange.imports.report import ImportReport, importing
from rarefind.indexing.report import OnProgress, Progress
from rarefind.indexing.supplied import VectorBlock, add_vectors
from rarefind.media.formats import IMAGE_SUFFIXES
from rarefind.media.sources import PathLike, is_url
from rarefind.store import Store

_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[\\/]|\\\\")


def import_vectors(
    store: Store, source: PathLike, ids: PathLike | None, progress: OnProgress, preview: bool
) -> ImportReport:
    """Stream a file of vectors into the store, in one transaction."""
    source = Path(source).expanduser()
    ids_file = None if ids is None else Path(ids).expanduser()
    theirs = recorded_encoder(source)
    if theirs and "external" not in (theirs["name"], store.settings.get("encoder")["name"]):
        require_same_encoder(store, theirs, source)
    total = 0

    def blocks() -> Iterator[VectorBlock]:
        nonlocal total
        for batch in read_vectors(source, ids_file):
            total += len(batch.vectors)
            progress(Progress("importing", total, None))
            yield batch.ids, batch.vectors, _pictures(batch, (ids_file or source).parent)

    if preview:
        added = sum(len({*names}) - len(store.images.rows_of(names)) for names, _, _ in blocks())
    else:
        added = add_vectors(store, blocks())
    with importing(store, "vectors", source, preview) as changes:
        changes.added = added
    return ImportReport(added, total - added, number=changes.number)


def _pictures(batch: VectorBatch, base: Path) -> list[str | None] | None:
    """Where each vector's picture is: at its path, or at its id if that is a picture's path."""
    written = batch.paths or batch.ids
    first = next(filter(None, written), "")
    if not batch.paths and os.path.splitext(first)[1].lower() not in IMAGE_SUFFIXES:
        return None
    bases = str(base.absolute()), os.getcwd()
    found = next((b for b in bases if os.path.isfile(_located(first, b) or "")), None)
    if found is None and not batch.paths:
        return None
    return [_located(path, found or bases[0]) for path in written]


def _located(path: str, base: str) -> str | None:
    if os.path.isabs(path) or is_url(path) or path.startswith("~"):
        return path
    if not path or _WINDOWS_ROOT.match(path):  # which cannot be opened from here
        return None
    return os.path.join(base, path.replace("\\", "/"))
