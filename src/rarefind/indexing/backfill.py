"""Work on the files of images that are indexed already, which may be offline by now."""

import functools
import os
from collections.abc import Iterable, Iterator

from rarefind.catalog.folders import directory_of
from rarefind.catalog.lookup import intact_file
from rarefind.catalog.records import Skipped
from rarefind.errors import RarefindError
from rarefind.indexing.jobs import ChangeJob, Failure, RegionJob, SketchJob
from rarefind.indexing.report import IndexReport
from rarefind.indexing.workers import in_commits
from rarefind.media.sources import File, is_folder, is_placeholder, is_url
from rarefind.store import Store


def is_online(directory: str) -> bool:
    try:
        return is_folder(directory)
    except RarefindError:  # A bucket that cannot be reached.
        return False


def _is_in_the_cloud(path: str) -> bool:
    try:
        return is_placeholder(os.stat(path))
    except OSError:
        return False


class Backfill:
    """Finds the files, and notes which must wait for a later run."""

    def __init__(self, store: Store, report: IndexReport) -> None:
        self._store, self._report = store, report
        self._is_online = functools.cache(is_online)
        self.waiting_rows: set[int] = set()
        self.waiting_directories: set[str] = set()

    def file(self, row: int) -> File | None:
        for path, stamp, *_, missing, _ in self._store.files.of_images([row]):
            if missing or not stamp or not self._is_online(directory_of(path)):
                continue
            if is_url(path):  # Workers check its stamp themselves, which spares a request here.
                return File(path, stamp)
            if (file := intact_file(self._store, row)) and not _is_in_the_cloud(file.path):
                return file
        self.wait(row)
        return None

    def files(self, rows: Iterable[int]) -> Iterator[tuple[File, int]]:
        return ((file, row) for row in rows if (file := self.file(row)))

    def commits[Job: (RegionJob, SketchJob, ChangeJob), Result](
        self, results: Iterable[tuple[Job, Result | Failure]]
    ) -> Iterator[list[tuple[Job, Result]]]:
        """The jobs that succeeded, in batches to commit."""
        for batch in in_commits(results):
            for job, result in batch:
                if isinstance(result, Failure) and result.lasting:
                    self._report.skipped.append(Skipped(job.file.path, result.reason))
                elif isinstance(result, Failure):
                    self.wait(job.image)
            yield [(job, result) for job, result in batch if not isinstance(result, Failure)]

    def wait(self, row: int) -> None:
        self.waiting_rows.add(row)
        files = self._store.files.of_images([row])
        self.waiting_directories.update(directory_of(f.path) for f in files if not f.missing)
