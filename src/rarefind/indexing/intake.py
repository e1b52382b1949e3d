"""Read the backlog's files, encode the new images and commit them as they come."""

import time
from collections.abc import Iterable, Iterator

import numpy as np

from rarefind.catalog.records import Skipped
from rarefind.indexing.jobs import Encoded, Failure, Identified, encode_files, identify_files
from rarefind.indexing.moves import Moves
from rarefind.indexing.report import IndexReport, OnProgress, Progress
from rarefind.indexing.scan import Backlog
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
        self._encoded: list[Encoded] = []
        self._recognised: list[tuple[File, int]] = []
        self._failed: list[FileRecord] = []
        self._done = self._total = self._done_at_commit = 0
        self._commit_time = time.monotonic()

    def run(self, backlog: Backlog, workers: Workers) -> None:
        self._total = len(backlog)
        self._on_progress(Progress("encoding", 0, self._total))
        new_images = self._new_images(workers.read(identify_files, backlog))
        try:
            for job, result in workers.encode(encode_files, new_images):
                if isinstance(result, Failure):
                    for file in self._files_by_id.pop(job.id):
                        self._fail(file, result)
                else:
                    self._encoded.append(result)
                self._advance()
        finally:
            self._commit()

    def _new_images(self, hashed: Iterable[tuple[File, str | Failure]]) -> Iterator[Identified]:
        """Pass on each image that needs encoding once, however many files hold it."""
        for file, image_id in hashed:
            if isinstance(image_id, Failure):
                self._fail(file, image_id)
            elif image_id in self._files_by_id:
                self._files_by_id[image_id].append(file)
            elif (row := self._store.images.row_of(image_id)) is not None:
                self._recognised.append((file, row))
            else:
                self._files_by_id[image_id] = [file]
                yield Identified(file, image_id)
                continue
            self._advance()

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
            self._store.sketches.add({e.record.appearance: e.sketch for e in encoded if e.sketch})
            with self._store.database.writing():
                files, new_rows = self._add_images(encoded)
                files += [FileRecord(*file, row) for file, row in recognised]
                self._store.files.remove(vanished)
                replaced = self._store.files.record(files + failed)
                self._moves.carry_over(replaced + self._store.images.absent_twins(new_rows))
        self._commit_time, self._done_at_commit = time.monotonic(), self._done

    def _add_images(self, encoded: list[Encoded]) -> tuple[list[FileRecord], range]:
        images = self._store.images
        rows = images.rows_of(each.record.id for each in encoded)  # Another process may be ahead.
        new = [each for each in encoded if each.record.id not in rows]
        new_rows = images.add([each.record for each in new], np.array([e.vector for e in new]))
        if textures := [each.texture for each in new if each.texture is not None]:
            self._store.views.add(TEXTURE, list(map(ViewRecord, new_rows)), np.array(textures))
        rows.update(zip((each.record.id for each in new), new_rows, strict=True))
        files = [
            FileRecord(*file, rows[record.id])
            for record, *_ in encoded
            for file in self._files_by_id.pop(record.id)
        ]
        self._report.added += len(encoded)
        self._report.copies += len(files) - len(encoded)
        return files, new_rows
