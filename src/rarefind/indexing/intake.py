"""Read the backlog's files, encode the new images and commit them as they come."""

import functools
import time
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from rarefind.catalog.records import Skipped
from rarefind.indexing.backlog import Backlog
from rarefind.indexing.bursts import likeliest_first
from rarefind.indexing.jobs import Failure, identify_files
from rarefind.indexing.moves import Moves
from rarefind.indexing.pairs import identify_raws, raw_job
from rarefind.indexing.reading import Encoded, Identified, Reading, encode_files, is_read_whole
from rarefind.indexing.report import IndexReport, OnProgress, Progress
from rarefind.indexing.workers import COMMIT_SECONDS, Workers
from rarefind.media.sources import File
from rarefind.store import FileRecord, Store
from rarefind.store.views import TEXTURE, ViewRecord

_COMMIT_FILES = 8192


class Intake:
    def __init__(
        self, store: Store, moves: Moves, report: IndexReport, on_progress: OnProgress
    ) -> None:
        self._moves = moves
        self._store, self._report, self._on_progress = store, report, on_progress
        self._files_by_id: dict[str, list[File]] = {}
        """For each image on its way to the catalog, the files that hold it."""
        self._encoded: list[Reading] = []
        self._companions: set[File] = set()
        self._recognised: list[tuple[File, int]] = []
        self._failed: list[FileRecord] = []
        self._done = self._total = self._done_at_commit = 0
        self._commit_time = time.monotonic()

    def run(self, backlog: Backlog, workers: Workers) -> None:
        self._total = len(backlog)
        self._on_progress(Progress("encoding", 0, self._total))
        self._take(((file, None) for file in self._surely_new_downloads(backlog)), workers)
        files = likeliest_first(backlog, workers, self._report)
        self._take(workers.read(identify_files, files), workers)
        self._take(self._identified_raws(backlog, workers), workers)

    def _surely_new_downloads(self, backlog: Backlog) -> Iterator[File]:
        """These are hashed as they are encoded, which spares downloading them twice.

        A copy has the size of a known file, or the size and the entity tag of an earlier one.
        """
        sizes = functools.cache(self._store.files.sizes)
        for file in backlog.unlike_downloads():
            if is_read_whole(file) and file.stamp[0] not in sizes():
                backlog.rank([file], None)
                yield file

    def _identified_raws(
        self, backlog: Backlog, workers: Workers
    ) -> Iterator[tuple[File, str | Failure]]:
        """These come last, once any JPEG beside them has its id."""
        jobs = (raw_job(self._store, file) for file in backlog.files(raw=True))
        for (file, partner), image_id in workers.read(identify_raws, jobs):
            if partner and image_id == partner[1]:
                self._companions.add(file)
            yield file, image_id

    def _take(self, hashed: Iterable[tuple[File, str | Failure | None]], workers: Workers) -> None:
        try:
            for job, result in workers.encode(encode_files, self._new_images(hashed)):
                if isinstance(result, Failure):
                    for file in self._files_by_id.pop(job.id) if job.id else [job.file]:
                        self._fail(file, result)
                elif job.id or self._is_first(job.file, result.id):
                    self._encoded.append(result)
                self._advance()
        finally:
            self._commit()

    def _new_images(
        self, hashed: Iterable[tuple[File, str | Failure | None]]
    ) -> Iterator[Identified]:
        """Pass on each image that needs encoding once, however many files hold it."""
        for file, image_id in hashed:
            if isinstance(image_id, Failure):
                self._fail(file, image_id)
            elif image_id is None or self._is_first(file, image_id):
                yield Identified(file, image_id)
                continue
            self._advance()

    def _is_first(self, file: File, image_id: str) -> bool:
        """Note which image a file holds, and tell whether that is new."""
        if image_id in self._files_by_id:
            self._files_by_id[image_id].append(file)
        elif (row := self._store.images.row_of(image_id)) is not None:
            self._recognised.append((file, row))
        else:
            self._files_by_id[image_id] = [file]
            return True
        return False

    def _fail(self, file: File, failure: Failure) -> None:
        stamp = file.stamp if failure.lasting else None
        self._failed.append(FileRecord(file.path, stamp, None, failure.reason))
        self._report.skipped.append(Skipped(file.path, failure.reason))

    def _advance(self) -> None:
        self._done += 1
        is_due = time.monotonic() - self._commit_time > COMMIT_SECONDS
        if is_due or self._done - self._done_at_commit >= _COMMIT_FILES:
            self._commit()
            self._on_progress(Progress("encoding", self._done, self._total))

    def _commit(self) -> None:
        encoded, recognised, failed = self._encoded, self._recognised, self._failed
        self._encoded, self._recognised, self._failed = [], [], []
        if encoded or recognised or failed:
            vanished = self._moves.explain(recognised)
            keep_sketches(self._store, encoded)
            with self._store.database.writing():
                files, new_rows = self._add_images(encoded)
                files += [
                    FileRecord(*file, row, companion=file in self._companions)
                    for file, row in recognised
                ]
                self._companions.difference_update(file for file, _ in recognised)
                self._store.files.remove(vanished)
                pairs = self._moves.changing_pairs(files)
                replaced = self._store.files.record(files + failed)
                self._moves.carry_over(replaced + self._store.images.absent_twins(new_rows))
                self._moves.carry_between_pairs(pairs)
        self._commit_time, self._done_at_commit = time.monotonic(), self._done

    def _add_images(self, readings: list[Reading]) -> tuple[list[FileRecord], range]:
        firsts, new_rows = add_readings(self._store, readings)
        files = []
        for reading, row in zip(readings, firsts, strict=True):
            holders = self._files_by_id.pop(reading.id)
            files += [FileRecord(*file, row) for file in holders]
            self._report.added += len(reading.images)
            self._report.copies += len(holders) - 1
            if reading.problem:
                self._report.skipped += [Skipped(file.path, reading.problem) for file in holders]
        return files, new_rows


def keep_sketches(store: Store, readings: Sequence[Reading]) -> None:
    images = (image for reading in readings for image in reading.images)
    store.sketches.add({each.record.appearance: each.sketch for each in images if each.sketch})


def add_readings(store: Store, readings: Sequence[Reading]) -> tuple[list[int], range]:
    """Within a transaction. Returns the first row of each file, and the rows that are new."""
    ids = [each.record.id for reading in readings for each in reading.images]
    rows = store.images.rows_of([*ids, *(r.id for r in readings)])  # Another process may be ahead.
    start, records = len(store.images.vectors("images")), []
    new: list[Encoded] = []
    for reading in readings:
        is_resumed = reading.id in rows
        for each in reading.images:
            if each.record.id not in rows:
                records.append(each.record._replace(first=rows.get(reading.id)))
                rows[each.record.id] = start + len(new)
                new.append(each)
        if is_resumed or reading.problem or reading.state != "finished":
            store.files.readings.set(rows[reading.id], reading.state, reading.problem)
    new_rows = store.images.add(records, np.array([each.vector for each in new]))
    if textures := [each.texture for each in new if each.texture is not None]:
        store.views.add(TEXTURE, list(map(ViewRecord, new_rows)), np.array(textures))
    return [rows[reading.id] for reading in readings], new_rows
