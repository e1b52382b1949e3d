"""Read on in files that are indexed in part: long ones, and those from an earlier release."""

import numpy as np

from rarefind.catalog.lookup import place_of
from rarefind.catalog.records import Skipped
from rarefind.indexing.backfill import Backfill
from rarefind.indexing.intake import add_readings, keep_sketches
from rarefind.indexing.jobs import Failure
from rarefind.indexing.moves import Moves
from rarefind.indexing.reading import Identified, Reread, RereadJob, encode_files, reread_files
from rarefind.indexing.report import IndexReport, OnProgress, Progress
from rarefind.indexing.workers import Workers, in_commits
from rarefind.store import Store
from rarefind.store.views import TEXTURE, ViewRecord


def reread_outdated(
    store: Store, workers: Workers, report: IndexReport, on_progress: OnProgress
) -> None:
    """Take each picture's tags afresh. It is encoded again only if it was misread."""
    rows, done = store.files.readings.images("outdated").tolist(), 0
    files = Backfill(store, report).files(rows)
    jobs = (RereadJob(file, row, *store.images.records([row])) for file, row in files)
    for batch in in_commits(workers.encode(reread_files, jobs)):
        with store.database.writing():
            for job, result in batch:
                if not isinstance(result, Failure):
                    _revise(store, job.image, result)
                elif result.lasting:
                    store.files.readings.set(job.image, "finished")
        done += len(batch)
        on_progress(Progress("upgrading", done, len(rows)))


def _revise(store: Store, row: int, reread: Reread) -> None:
    store.images.revise(row, reread.record)
    store.files.sidecars.forget_correction(row)
    store.files.readings.set(row, "unfinished" if reread.record.page else "finished")
    if reread.vectors:
        vector, texture = reread.vectors
        store.images.rewrite("images", row, vector)
        store.images.set_tiled([row], False)
        if texture is not None:
            store.views.add(TEXTURE, [ViewRecord(row)], np.array([texture]))


def read_unfinished(
    store: Store, workers: Workers, moves: Moves, report: IndexReport, on_progress: OnProgress
) -> None:
    """In rounds of one stretch from each file, which bounds memory and lets a run resume."""
    backfill, images = Backfill(store, report), store.images
    while rows := {*store.files.readings.images("unfinished").tolist()} - backfill.waiting_rows:
        jobs = (
            Identified(file, images.ids([row])[0], place_of(store, int(images.parts(row)[-1])))
            for file, row in backfill.files(sorted(rows))
        )
        for batch in in_commits(workers.encode(encode_files, jobs, alone=True)):
            readings = []
            for job, result in batch:
                if isinstance(result, Failure):
                    backfill.waiting_rows.update(images.rows_of([job.id or ""]).values())
                else:
                    readings.append(result)
                if problem := result.reason if isinstance(result, Failure) else result.problem:
                    report.skipped.append(Skipped(job.file.path, problem))
            keep_sketches(store, readings)
            with store.database.writing():
                firsts, new_rows = add_readings(store, readings)
                store.files.update_presence(firsts)
                moves.carry_over(images.absent_twins(new_rows))
            report.added += len(new_rows)
            on_progress(Progress("encoding", report.added, None))
