"""Keep up with folders: a run for each few files that arrive, which touches no others."""

import itertools
import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import NamedTuple

from rarefind.catalog.folders import directory_of
from rarefind.catalog.records import Skipped
from rarefind.encoders import Encoder
from rarefind.indexing.backfill import is_online
from rarefind.indexing.indexers import announced
from rarefind.indexing.notices import FolderWatch, Notice
from rarefind.indexing.report import IndexReport, OnProgress, Progress
from rarefind.indexing.run import OFFLINE, Run, Sources
from rarefind.indexing.scan import Scan, unwanted
from rarefind.indexing.settling import Settling
from rarefind.indexing.workers import Workers
from rarefind.media.sources import is_url
from rarefind.store import Store

TIDY_AFTER_SECONDS = 30.0
LARGEST_GROUP_TIDIED = 5000
"""Finding the references of more frames would keep a new file waiting for seconds."""
_IDLE_SECONDS = 0.25
_MOST_RETRIES = 10
"""Each waits twice as long as the last, which makes over half an hour."""
_ROWS_AT_ONCE = 512

Arrival = tuple[int, str]
"""The row of an image, and the path of a new file that holds it."""


class Step(NamedTuple):
    report: IndexReport
    arrivals: Iterator[list[Arrival]]
    """A few at a time. A copy is among them, and a moved file is not."""


class _MoreToDoError(Exception):
    """Stops tidying, which keeps what it has finished."""


class Watch:
    """`sources` are those to watch, or None for all that are indexed at each moment."""

    def __init__(
        self,
        store: Store,
        sources: Sources | None,
        encoder: Callable[[], Encoder],
        workers: Workers,
        on_progress: OnProgress,
    ) -> None:
        self._store, self._sources, self._on_progress = store, sources, on_progress
        self._settling, self._notices = Settling(), SimpleQueue[Notice]()
        self._new_run = partial(Run, store, encoder, workers, is_ready=self._settling.is_ready)
        self._watches: dict[str, FolderWatch] = {}
        self._is_unwanted = unwanted(store)
        self._next_row = len(store.images.vectors("images"))
        """Images from here on are new, even if another process has indexed them."""
        self._untidy: set[str] = set()
        """The directories that have changed since the last tidying."""
        self._retries = Counter[str]()
        self._told: dict[str, str] = {}
        """Why each file or folder was skipped."""

    def steps(self, stop: threading.Event, finish: Callable[[], None]) -> Generator[Step | None]:
        """Catch up as `index` does, and then keep up. Each idle moment gives None.

        `finish` is called after catching up and after tidying.
        """
        try:
            for folder in self._sources.folders if self._sources else ():
                self._store.folders.include(folder, tiles=False)
            self._follow_folders()
            with announced(self._store):
                (run := self._new_run(self._on_progress)).index(self._sources, tiles=False)
                finish()
            yield self._ended(run)
            last_run = time.monotonic()
            while not stop.is_set():
                directories, files = self._due()
                is_quiet = time.monotonic() - last_run > TIDY_AFTER_SECONDS
                if directories or files:
                    yield self._take_in(directories, files)
                elif self._untidy and is_quiet:
                    yield self._tidy(finish)
                else:
                    yield None
                    continue
                last_run = time.monotonic()
        finally:
            for watch in self._watches.values():
                watch.stop()

    def _follow_folders(self) -> list[str]:
        """Watch those that are wanted now, since any process may add or drop one. Lists the new."""
        folders, self._is_unwanted = self._store.folders, unwanted(self._store)
        indexed = folders.all("indexed")
        named = indexed if self._sources is None else self._sources.folders
        wanted = {f for f in named if f.startswith((*indexed,))} - {*folders.all("dropped")}
        for folder in self._watches.keys() - wanted:
            self._watches.pop(folder).stop()
        added = [folder for folder in wanted - self._watches.keys() if not is_url(folder)]
        for folder in added:
            self._watches[folder] = FolderWatch(
                folder, lambda directory: self._is_unwanted(directory), self._notices.put
            )
        for folder in added:
            self._watches[folder].has_begun.wait()
        return added

    def _due(self) -> tuple[list[Notice], list[str]]:
        """Wait a moment for the directories and the files that are to be compared."""
        notices = set()
        with suppress(Empty):
            notices.add(self._notices.get(timeout=self._settling.seconds_to_wait(_IDLE_SECONDS)))
        notices |= {self._notices.get() for _ in range(self._notices.qsize())}
        notices |= {Notice(folder, folder, is_deep=True) for folder in self._follow_folders()}
        directories = []
        for notice in sorted(notices):
            if notice.path != directory_of(notice.path):
                self._settling.note(notice.path)
                self._told.pop(notice.path, None)
            elif is_online(notice.path) or self._store.files.has_files_in(notice.path):
                directories.append(notice)
        return directories, self._settling.released()

    def _online(self) -> tuple[str, ...]:
        return tuple(folder for folder, watch in self._watches.items() if watch.is_online())

    def _take_in(self, directories: list[Notice], files: list[str]) -> Step:
        online, run = self._online(), self._new_run(self._on_progress)
        run.report.skipped += [Skipped(f, OFFLINE) for f in self._watches if f not in online]
        for folder in online:
            self._told.pop(folder, None)
        files = [path for path in files if path.startswith(online)]
        directories = [notice for notice in directories if notice.folder in online]
        self._untidy.update(map(directory_of, [*files, *(each.path for each in directories)]))

        def look(scan: Scan) -> None:
            for _, directory, is_deep in directories:
                (scan.folder if is_deep else scan.directory)(directory)
            scan.files(files)

        with announced(self._store):
            run.take_in(look)
            run.complete_from(self._next_row)
        for path in {path for path, _ in run.report.skipped}.intersection(files):
            self._retry(path)
        return self._ended(run)

    def _retry(self, path: str) -> None:
        """A file that could not be opened may be locked by a copy that takes long."""
        record = self._store.files.at(path)
        if record and record.stamp is None and self._retries[path] < _MOST_RETRIES:
            self._retries[path] += 1
            self._settling.note(path, 2.0 ** self._retries[path])

    def _tidy(self, finish: Callable[[], None]) -> Step:
        """Unless more arrives. It lists directories again, as a flood of changes can lose some."""

        def give_way(progress: Progress) -> None:
            if not self._notices.empty():
                raise _MoreToDoError
            self._on_progress(progress)

        run, online = self._new_run(give_way), self._online()
        directories = sorted(each for each in self._untidy if each.startswith(online))
        with announced(self._store):
            with suppress(_MoreToDoError):
                run.take_in(lambda scan: [*map(scan.directory, directories)])
                run.complete(LARGEST_GROUP_TIDIED)
                give_way(Progress("finishing", 0, None))
                finish()
                self._untidy.clear()
            self._new_run(self._on_progress).complete_from(self._next_row)
        return self._ended(run)

    def _ended(self, run: Run) -> Step:
        """Each skipped file is told of once."""
        report, rows = run.report, range(self._next_row, len(self._store.images.vectors("images")))
        report.skipped = sorted({s for s in report.skipped if self._told.get(s.path) != s.reason})
        self._told.update(report.skipped)
        self._next_row = rows.stop
        return Step(report, self._arrivals(rows, run.moves.copies))

    def _arrivals(self, rows: range, copies: list[str]) -> Iterator[list[Arrival]]:
        store, sources = self._store, self._sources
        places = (*sources.folders, *sources.files) if sources else ("",)
        for some in itertools.batched(rows, _ROWS_AT_ONCE, strict=False):
            files = (f for f in store.files.of_images(some) if not (f.missing or f.companion))
            yield sorted((f.image or 0, f.path) for f in files if f.path.startswith(places))
        for file in filter(None, map(store.files.at, copies)):
            if file.image is not None and file.image < rows.start and not file.companion:
                yield [(row, file.path) for row in store.images.with_later([file.image]).tolist()]
