"""Looking after a collection: moved drives, dropped folders and damaged files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rarefind.catalog.folders import indexed_folder
from rarefind.catalog.lookup import intact_file, place_of
from rarefind.common.paths import rebased
from rarefind.encoders.base import CLOSE_UP_SCALE
from rarefind.errors import InvalidInputError, NotFoundError, StorageError
from rarefind.indexing.moves import follow_folder
from rarefind.indexing.workers import Workers
from rarefind.media.sources import PathLike, Stamp, folder_path, is_folder
from rarefind.media.walk import list_directory
from rarefind.store import Box, Store
from rarefind.store.images import KINDS, WHOLE_BOX, Kind
from rarefind.store.views import CLOSE_UP, TEXTURE

_CLOCK_GRAIN_NS = 2_000_000_000  # FAT and some network drives round times to two seconds.
_ROWS_AT_ONCE = 65536


@dataclass(frozen=True)
class RelinkReport:
    relinked: int
    """Files found at the new place with the same size and time modified."""
    unconfirmed: int
    """Files that differ or are not there. The next `index` reads those that exist."""


@dataclass
class CheckReport:
    vectors: int = 0
    rebuilt: int = 0
    unrepaired: list[str] = field(default_factory=list)
    """Images with a damaged vector and no picture at hand to rebuild it from."""


def relink(store: Store, old: PathLike, new: PathLike) -> RelinkReport:
    source, target = indexed_folder(store, old), folder_path(new)
    if not is_folder(target):
        raise NotFoundError(f"There is no folder at {new}.")
    relinked = unconfirmed = 0
    with store.database.writing():
        files = store.files
        moves = [(d, rebased(d, source, target)) for d in files.directories(source)]
        if {to for _, to in moves} & {directory for directory, _ in moves}:
            raise InvalidInputError(f"{old} and {new} overlap. Index {new} instead.")
        for directory, destination in moves:
            stamps = {os.fsdecode(f[0]): f[1:] for f in list_directory(destination).files}
            before, after = files.in_directory(directory), []
            for file in before:
                name = file.path.removeprefix(directory)
                if file.image is None or files.at(destination + name):
                    continue
                if name in stamps and (stamp := _confirmed(file.stamp, stamps[name])):
                    after.append(file._replace(path=destination + name, stamp=stamp, missing=False))
                    relinked += 1
                else:
                    after.append(file._replace(path=destination + name, missing=name not in stamps))
                    unconfirmed += not file.missing
            files.record(after)
            files.remove(before)
            files.sidecars.move(directory, destination)
        if unconfirmed and not files.count_in(target):
            raise NotFoundError(f"None of the files of {old} is in {new}, so nothing was changed.")
        follow_folder(store, source, target)
    return RelinkReport(relinked, unconfirmed)


def _confirmed(known: Stamp | None, found: Stamp) -> Stamp | None:
    """The stamp to record if `found` is a copy of the `known` file, which changes its ctime."""
    if known is None:
        return (*found[:2], None)
    is_timed = isinstance(known[1], int) and isinstance(found[1], int)
    same_time = abs(known[1] - found[1]) <= _CLOCK_GRAIN_NS if is_timed else known[1] == found[1]
    if known[0] != found[0] or not same_time:
        return None
    return found if known[2] is not None else (*found[:2], None)


def drop(store: Store, folder: PathLike) -> int:
    """Forget a folder's files, and count the images that left with them."""
    is_listed = folder_path(folder) in store.folders.all("indexed")  # Though perhaps empty.
    folder = folder_path(folder) if is_listed else indexed_folder(store, folder)
    with store.database.writing():
        before = store.images.snapshot().present.sum()
        for directory in store.files.directories(folder):
            store.files.remove(store.files.in_directory(directory))
        store.folders.remove("indexed", folder)
        store.folders.remove("tiled", folder)
        if folder.startswith(tuple(store.folders.all("indexed"))):
            store.folders.add("dropped", folder)  # Or indexing its parent would bring it back.
        return int(before - store.images.snapshot().present.sum())


def check(store: Store, workers: Workers) -> CheckReport:
    """Verify the catalog and every vector, and encode damaged ones again. Marks are only read."""
    _check_catalog(store)
    report = CheckReport()
    for kind in KINDS:
        with store.database.writing():
            vectors = store.images.vectors(kind)
            vectors.restore_length()
        report.vectors += len(vectors)
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            damaged = store.images.damaged(kind, start, min(start + _ROWS_AT_ONCE, len(vectors)))
            if len(damaged):
                _rebuild(store, workers, kind, damaged.tolist(), report)
    store.files.retry_skipped()
    store.settings.advance_version(new_lineage=True)  # So that other processes start afresh too.
    store.cache.clear()
    store.sketches.clear()
    return report


def _check_catalog(store: Store) -> None:
    database = store.database
    if database.value("PRAGMA integrity_check(1)") != "ok":
        with database.writing():
            database.rows("REINDEX")
        if (fault := database.value("PRAGMA integrity_check(1)")) != "ok":
            raise StorageError(
                f"{database.path} is damaged ({' '.join(fault.split())}). "
                "Restore it from a backup, or save what is left with sqlite3's .recover command."
            )


def _rebuild(
    store: Store, workers: Workers, kind: Kind, rows: list[int], report: CheckReport
) -> None:
    """Encode damaged vectors again, or zero those whose pictures are not at hand."""
    from rarefind.indexing.jobs import Failure, RegionJob, encode_regions

    images = store.images.owners(kind, rows)
    boxes: Sequence[Box | None] = [WHOLE_BOX] * len(rows)
    scales = [1.0] * len(rows)
    if kind == "regions":
        boxes, scales = store.images.boxes(rows), store.images.scales(rows)
    elif kind == CLOSE_UP:
        boxes, scales = store.views.boxes(kind, rows), [CLOSE_UP_SCALE] * len(rows)
    can_encode = store.settings.get("encoder")["name"] != "external"
    jobs = {
        row: RegionJob(file, image, [box], scale, place_of(store, image))
        for row, image, box, scale in zip(rows, images, boxes, scales, strict=True)
        if box and can_encode and (file := intact_file(store, image))
    }
    lost = dict(zip(rows, images, strict=True))
    for row in (row for row, box in zip(rows, boxes, strict=True) if box is None):
        store.images.rewrite(kind, row, np.zeros(store.settings.get("dimensions"), np.float16))
        del lost[row]
    for row, (_, result) in zip(jobs, workers.encode(encode_regions, jobs.values()), strict=True):
        if not isinstance(result, Failure):
            store.images.rewrite(
                kind, row, result[0].texture if kind == TEXTURE else result[0].vector
            )
            del lost[row]
    for row in lost:
        store.images.rewrite(kind, row, None)
    report.rebuilt += len(rows) - len(lost)
    report.unrepaired += store.images.ids(sorted(set(lost.values())))
