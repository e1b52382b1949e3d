"""Bring the views of a collection's images up to date, once its files are."""

from collections.abc import Callable

import numpy as np

from rarefind.catalog.lookup import place_of
from rarefind.encoders import Encoder
from rarefind.indexing.backfill import Backfill, is_online
from rarefind.indexing.close_ups import CloseUps
from rarefind.indexing.jobs import RegionJob, encode_regions
from rarefind.indexing.report import IndexReport, OnProgress, Progress
from rarefind.indexing.workers import Workers
from rarefind.store import Store
from rarefind.store.images import WHOLE_BOX
from rarefind.store.views import TEXTURE, ViewRecord


def update_views(
    store: Store,
    encoder: Callable[[], Encoder],
    workers: Workers,
    report: IndexReport,
    on_progress: OnProgress,
    largest_group: float,
) -> None:
    """Does nothing unless files have changed, or some that it had to wait for are back."""
    change, last = store.files.last_change(), store.settings.get("views")
    if last and last["change"] == change and not any(map(is_online, last["waiting"])):
        return
    backfill = Backfill(store, report)
    present, textured = store.images.snapshot().present, (last or {}).get("textured")
    lacking = store.views.lacking(TEXTURE, textured or 0)
    rows = lacking[np.isin(lacking, np.flatnonzero(present))] if len(lacking) else lacking
    if len(rows) and encoder().has_texture:
        jobs = (
            RegionJob(file, row, [WHOLE_BOX], place=place_of(store, row))
            for file, row in backfill.files(rows.tolist())
        )
        on_progress(Progress("upgrading", 0, len(rows)))
        for batch in backfill.commits(workers.encode(encode_regions, jobs)):
            textures = np.array([regions[0].texture for _, regions in batch])
            store.views.add(TEXTURE, [ViewRecord(job.image) for job, _ in batch], textures)
            report.upgraded += len(batch)
            on_progress(Progress("upgrading", report.upgraded, len(rows)))
    close_ups = CloseUps(store, encoder, workers, backfill, on_progress)
    report.close_ups = close_ups.update(largest_group, whole=textured is None)
    waiting, textured = sorted(backfill.waiting_directories), int(lacking.min(initial=len(present)))
    store.settings.set("views", {"change": change, "waiting": waiting, "textured": textured})
