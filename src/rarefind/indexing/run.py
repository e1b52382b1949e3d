"""One run of `index`: scan, encode what is new, update views, and tile where tiles are wanted."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from rarefind.catalog.records import Skipped
from rarefind.encoders import Encoder, is_pretrained
from rarefind.errors import InvalidInputError, NotFoundError
from rarefind.indexing.catch_up import read_unfinished, reread_outdated
from rarefind.indexing.intake import Intake
from rarefind.indexing.moves import Moves
from rarefind.indexing.regions import add_tiles, untiled_rows
from rarefind.indexing.report import IndexReport, OnProgress
from rarefind.indexing.scan import Backlog, Scan
from rarefind.indexing.views import update_views
from rarefind.indexing.workers import Workers
from rarefind.media.formats import IMAGE_SUFFIXES, UNSUPPORTED, suffix_of
from rarefind.media.sources import PathLike, file_paths, folder_path, is_folder, stamp_of
from rarefind.store import Store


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


def index(
    store: Store,
    sources: Sources | None,
    encoder: Callable[[], Encoder],
    workers: Workers,
    on_progress: OnProgress,
    *,
    tiles: bool,
) -> IndexReport:
    """Index `sources`, or with None every folder indexed so far that is online."""
    report = IndexReport()
    if sources is None:
        known = store.folders.all("indexed")
        sources = Sources([folder for folder in known if is_folder(folder)], [])
        offline = (folder for folder in known if folder not in sources.folders)
        report.skipped += [Skipped(folder, "the folder is offline or gone") for folder in offline]

    with closing(Backlog()) as backlog:
        scan, moves = Scan(store, backlog, report, on_progress), Moves(store, report)
        for folder in sources.folders:
            store.folders.include(folder, tiles=tiles)
            scan.folder(folder)
        scan.files(sources.files)
        if backlog:
            Intake(store, moves, report, on_progress).run(backlog, workers)
            for folder in moves.follow_folders():
                scan.folder(folder)
                store.folders.remove("indexed", folder)
    reread_outdated(store, workers, report, on_progress)
    read_unfinished(store, workers, moves, report, on_progress)
    store.files.sidecars.correct_times()
    lost_a_file = store.images.with_later(list(scan.images_that_lost_a_file)).tolist()
    if lost := list(set(lost_a_file) - moves.replaced_images):
        report.missing = int((~store.images.snapshot().present[lost]).sum())
    if is_pretrained(store.settings.get("encoder")["name"]):
        update_views(store, encoder, workers, report, on_progress)

    rows = untiled_rows(store, None if store.settings.get("tiles") else store.folders.all("tiled"))
    if tiles and sources.files:
        listed = [row for row in store.files.images_at(sources.files) if row is not None]
        wanted = np.intersect1d(untiled_rows(store, None), store.images.with_later(listed))
        rows = np.union1d(rows, wanted).astype(np.int64)
    if len(rows):
        add_tiles(store, rows, workers, report, on_progress)
    report.skipped.sort()
    return report
