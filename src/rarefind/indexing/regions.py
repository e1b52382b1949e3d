"""Encode parts of pictures: tiles, and boxes from a detector."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rarefind.catalog.lookup import intact_file, name_of, place_of
from rarefind.catalog.records import Skipped
from rarefind.common.arrays import Rows
from rarefind.encoders.base import TILE_SCALE
from rarefind.errors import InvalidInputError
from rarefind.indexing.jobs import EncodedRegion, Failure, RegionJob, encode_regions
from rarefind.indexing.report import IndexReport, OnProgress, Progress
from rarefind.indexing.tiles import count_tiles
from rarefind.indexing.workers import Workers, in_commits
from rarefind.store import Box, Store

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class TileCost:
    """What tiling would take at most."""

    pictures: int
    tiles: int
    bytes: int
    effort: float
    """As a multiple of the time that encoding those pictures took."""


def untiled_rows(store: Store, folders: Sequence[str] | None) -> Rows:
    """The images that have not been tiled, in some folders or anywhere."""
    if folders is None:
        return store.images.untiled()
    if not folders:
        return np.empty(0, np.int64)
    inside = np.concatenate([store.files.images_in(folder) for folder in folders])
    return np.intersect1d(store.images.untiled(), inside)


def due_for_tiles(store: Store, start: int) -> Rows:
    """The images from a row on that lack tiles, and are where those are wanted."""
    if store.settings.get("tiles"):
        return store.images.untiled(start)
    if not start or not (folders := tuple(store.folders.all("tiled"))):
        return untiled_rows(store, store.folders.all("tiled"))
    files = store.files.of_images(store.images.untiled(start))
    return np.unique(np.array([f.image for f in files if f.path.startswith(folders)], np.int64))


def tile_cost(store: Store, rows: Rows, *, is_scalable: bool = True) -> TileCost:
    counts = [(count_tiles(w, h), n) for w, h, n in store.images.count_by_size(rows)]
    tiles = sum(each * pictures for each, pictures in counts)
    pictures = sum(pictures for each, pictures in counts if each)
    effort = tiles * (TILE_SCALE**2 if is_scalable else 1) / max(pictures, 1)
    return TileCost(pictures, tiles, tiles * 2 * (store.settings.get("dimensions") or 0), effort)


def add_tiles(
    store: Store,
    rows: Rows,
    workers: Workers,
    report: IndexReport,
    on_progress: OnProgress,
) -> None:
    """Tile these images. An interrupted run keeps the pictures that it finished."""

    def jobs() -> Iterator[RegionJob]:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[start : start + _ROWS_AT_ONCE].tolist()
            small = {
                row
                for row, image in zip(part, store.images.records(part), strict=True)
                if image.width and image.height and not count_tiles(image.width, image.height)
            }
            store.images.set_tiled(list(small))
            large = dict.fromkeys(row for row in part if row not in small)
            yield from (job._replace(scale=TILE_SCALE) for job in region_jobs(store, large, report))

    done, total = 0, tile_cost(store, rows).pictures
    on_progress(Progress("tiling", 0, total))
    for batch in in_commits(workers.encode(encode_regions, jobs(), alone=True)):
        finished = []
        for job, result in batch:
            if isinstance(result, Failure):
                report.skipped.append(Skipped(job.file.path, result.reason))
            else:
                finished.append((job.image, result))
        with store.database.writing():
            report.regions += _store_regions(store, finished, TILE_SCALE)
            store.images.set_tiled([row for row, _ in finished])
        done += len(batch)
        on_progress(Progress("tiling", done, max(done, total)))


def add_boxes(
    store: Store, boxes: Mapping[int, Sequence[Box]], workers: Workers, on_progress: OnProgress
) -> int:
    """Encode the boxes that each image does not have yet, and store all of them or none."""
    wanted = {row: new for row, given in boxes.items() if (new := _new_boxes(store, row, given))}
    report = IndexReport()
    jobs = list(region_jobs(store, wanted, report))
    if report.skipped:
        raise _cannot_crop(*report.skipped[0])
    finished = []
    for job, result in workers.encode(encode_regions, jobs):
        if isinstance(result, Failure):
            raise _cannot_crop(job.file.path, result.reason)
        finished.append((job.image, result))
        on_progress(Progress("tiling", len(finished), len(jobs)))
    with store.database.writing():
        return _store_regions(store, finished)


def region_jobs(
    store: Store, boxes: Mapping[int, Sequence[Box] | None], report: IndexReport
) -> Iterator[RegionJob]:
    for row, wanted in boxes.items():
        if file := intact_file(store, row):
            yield RegionJob(file, row, wanted, place=place_of(store, row))
        else:
            report.skipped.append(
                Skipped(name_of(store, row), "its file is missing or has changed")
            )


def _new_boxes(store: Store, row: int, boxes: Sequence[Box]) -> list[Box]:
    known = set(store.images.boxes(store.images.regions_of(row)))
    return [box for box in dict.fromkeys(boxes) if box not in known]


def _store_regions(
    store: Store, finished: Sequence[tuple[int, list[EncodedRegion]]], scale: float = 1
) -> int:
    regions, vectors = [], []
    for row, encoded in finished:
        by_box = {region.box: region.vector for region in encoded}
        for box in _new_boxes(store, row, list(by_box)):  # Another process may be ahead.
            regions.append((row, box))
            vectors.append(by_box[box])
    store.images.add_regions(regions, np.array(vectors), scale)
    return len(regions)


def _cannot_crop(path: str, reason: str) -> InvalidInputError:
    return InvalidInputError(f"No box was added, because of {path}: {reason}.")
