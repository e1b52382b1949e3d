"""One run of `index`: scan, encode what is new, update views, and tile where tiles are wanted."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from rarefind.catalog.records import Skipped
from rarefind.common.arrays import Rows
from rarefind.encoders import Encoder, is_pretrained
from rarefind.errors import InvalidInputError, NotFoundError
from rarefind.indexing.backfill import Backfill
from rarefind.indexing.backlog import Backlog
from rarefind.indexing.catch_up import read_unfinished, reread_outdated
from rarefind.indexing.close_ups import CloseUps
from rarefind.indexing.intake import Intake
from rarefind.indexing.moves import Moves
from rarefind.indexing.regions import add_tiles, due_for_tiles
from rarefind.indexing.report import IndexReport, OnProgress
from rarefind.indexing.scan import Scan
from rarefind.indexing.views import update_views
from rarefind.indexing.workers import Workers
from rarefind.media.formats import IMAGE_SUFFIXES, UNSUPPORTED, suffix_of
from rarefind.media.sources import File, PathLike, file_paths, folder_path, is_folder, stamp_of
from rarefind.store import Store

OFFLINE = "the folder is offline or gone"


@dataclass(frozen=True)
class Sources:
    folders: Sequence[str]
    files: Sequence[str]

    @classmethod
    def find(cls, paths: Iterable[PathLike]) -> Sources:
        """Tell folders from files. A missing file is only skipped if it is one of several."""
        paths = list(paths)
        folders, files = [], []
        for path, file in zip(paths, file_paths(paths), strict=True):
            suffix = suffix_of(file)
            is_picture = suffix in IMAGE_SUFFIXES or suffix in UNSUPPORTED
            if is_folder(file):
                folders.append(folder_path(path))
            elif is_picture and (len(paths) > 1 or stamp_of(file)):
                files.append(file)
            elif stamp_of(file):
                raise InvalidInputError(
                    f"{path} is neither a folder nor a picture, clip or document."
                )
            else:
                raise NotFoundError(f"There is no folder or file at {path}.")
        return cls(folders, files)


class Run:
    """`take_in` brings some files up to date, and `complete` or `complete_from` does the rest."""

    def __init__(
        self,
        store: Store,
        encoder: Callable[[], Encoder],
        workers: Workers,
        on_progress: OnProgress,
        is_ready: Callable[[File], bool] = lambda file: True,
    ) -> None:
        self._store, self._encoder, self._workers = store, encoder, workers
        self._on_progress, self._is_ready = on_progress, is_ready
        self._has_views = is_pretrained(store.settings.get("encoder")["name"])
        self.report = IndexReport()
        self.moves = Moves(store, self.report)

    def index(self, sources: Sources | None, *, tiles: bool) -> None:
        """All steps, for `sources` or with None for every folder so far that is online."""
        store, skipped = self._store, self.report.skipped
        if sources is None:
            known = store.folders.all("indexed")
            sources = Sources([folder for folder in known if is_folder(folder)], [])
            offline = (folder for folder in known if folder not in sources.folders)
            skipped += [Skipped(folder, OFFLINE) for folder in offline]

        def look(scan: Scan) -> None:
            for folder in sources.folders:
                store.folders.include(folder, tiles=tiles)
                scan.folder(folder)
            skipped.extend(Skipped(path, "no such file") for path in scan.files(sources.files))

        self.take_in(look)
        self.complete()
        if tiles and sources.files:
            listed = [row for row in store.files.images_at(sources.files) if row is not None]
            self._tile(np.intersect1d(store.images.untiled(), store.images.with_later(listed)))
        skipped.sort()

    def take_in(self, look: Callable[[Scan], object]) -> None:
        """Encode what is new among the files that `look` has a scan compare."""
        store, workers, moves, report = self._store, self._workers, self.moves, self.report
        with closing(Backlog()) as backlog:
            look(scan := Scan(store, backlog, report, self._on_progress, self._is_ready))
            if backlog:
                Intake(store, moves, report, self._on_progress).run(backlog, workers)
                for folder in moves.follow_folders():
                    scan.folder(folder)
                    store.folders.remove("indexed", folder)
        reread_outdated(store, workers, report, self._on_progress)
        read_unfinished(store, workers, moves, report, self._on_progress)
        store.files.sidecars.correct_times()
        lost_a_file = store.images.with_later(list(scan.images_that_lost_a_file)).tolist()
        if lost := list(set(lost_a_file) - moves.replaced_images):
            report.missing = int((~store.images.snapshot().present[lost]).sum())

    def complete(self, largest_group: float = math.inf) -> None:
        """Give images the views and tiles that a fresh index would. A larger group must wait."""
        if self._has_views:
            details = self._workers, self.report, self._on_progress, largest_group
            update_views(self._store, self._encoder, *details)
        self._tile(due_for_tiles(self._store, 0))

    def complete_from(self, start: int) -> None:
        """Give views and tiles to the images from a row on, in a time that only those decide."""
        store = self._store
        if len(rows := np.arange(start, len(store.images.vectors("images")))):
            if self._has_views:
                details = self._workers, Backfill(store, self.report), self._on_progress
                self.report.close_ups += CloseUps(store, self._encoder, *details).add(rows)
            self._tile(due_for_tiles(store, start))

    def _tile(self, rows: Rows) -> None:
        if len(rows):
            add_tiles(self._store, rows, self._workers, self.report, self._on_progress)
