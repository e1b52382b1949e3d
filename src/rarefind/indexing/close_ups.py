"""Give each frame of a fixed camera a close-up of what changed in it.

A close-up follows from a frame and its references, and those from the pictures in its group, so
the order in which pictures came and went does not matter. A frame goes by its `appearance`, which
makes it no reference for a copy with other tags.
"""

import zlib
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from rarefind.catalog.lookup import place_of
from rarefind.common.arrays import Rows
from rarefind.encoders import Encoder
from rarefind.indexing.backfill import Backfill
from rarefind.indexing.groups import ChangedGroups, frame_groups, with_neighbours
from rarefind.indexing.jobs import Change, ChangeJob, SketchJob, encode_changes, sketch_files
from rarefind.indexing.report import OnProgress, Progress
from rarefind.indexing.workers import Workers
from rarefind.media.sketches import COLOUR_SIDE, grey_levels
from rarefind.store import Store
from rarefind.store.views import CLOSE_UP, LatestView, ViewRecord

_SKETCHES_AT_ONCE = 1024


class CloseUps:
    def __init__(
        self,
        store: Store,
        encoder: Callable[[], Encoder],
        workers: Workers,
        backfill: Backfill,
        on_progress: OnProgress,
    ) -> None:
        self._store, self._encoder, self._workers = store, encoder, workers
        self._backfill, self._on_progress = backfill, on_progress
        self._done = self._total = 0
        self._ordinary: list[str] = []
        """The pictures that need no grey sketch."""

    def update(self, largest_group: float, *, whole: bool) -> int:
        """Compare the groups that have changed, and count the close-ups that were encoded."""
        groups, due = ChangedGroups(self._store, whole=whole), []
        for rows in groups.due:
            if len(rows) > largest_group:
                self._backfill.wait(rows[0])
            else:
                due.append(rows)
        self._total = sum(map(len, due))
        encoded = self._compare(job for rows in due for job in self._jobs(rows, set(rows)))
        self._store.sketches.discard(self._ordinary)
        groups.settle(self._backfill.waiting_rows, self._backfill.waiting_directories)
        return encoded

    def add(self, rows: Rows) -> int:
        """Compare just some new images with their neighbours, however large their groups are.

        That gives them close-ups to go on with, until the next `update`.
        """
        store = self._store
        wanted = set(rows.tolist()) - store.views.latest(CLOSE_UP, rows).keys()
        groups = frame_groups(
            store.images.by_folder_and_kind(with_neighbours(store, rows))
        ).values()
        due = (group for group in groups if not wanted.isdisjoint(group))
        self._total = len(wanted)
        return self._compare(job for group in due for job in self._jobs(group, wanted))

    def _compare(self, jobs: Iterable[ChangeJob]) -> int:
        encoded = 0
        for batch in self._backfill.commits(self._workers.encode(encode_changes, jobs)):
            self._commit(batch)
            encoded += sum(change.vector is not None for _, change in batch)
            self._tell_progress()
        return encoded

    def _jobs(self, group: list[int], wanted: Container[int]) -> Iterator[ChangeJob]:
        """One for each wanted image whose references are not those that it last had."""
        store = self._store
        images = dict(zip(group, store.images.records(group), strict=True))
        by_time = sorted(filter(wanted.__contains__, group), key=lambda r: images[r].taken or "")
        frames = {row: images[row].appearance for row in by_time}
        rows = dict(sorted((image.appearance, row) for row, image in images.items()))
        references = self._references(rows, set(frames.values()))
        known, no_longer_fixed = store.views.latest(CLOSE_UP, list(frames)), []
        for row, frame in frames.items():
            self._done += 1
            before = known.get(row)
            if not (others := references.get(frame)):
                was_fixed = before and before.strength is not None
                if was_fixed and row not in self._backfill.waiting_rows:
                    no_longer_fixed.append(ViewRecord(row))
                continue
            basis = zlib.crc32("".join(others).encode())
            if not (before and before.basis == basis) and (file := self._backfill.file(row)):
                sketches = store.sketches.of([frame, *others])
                if len(sketches) > len(others):
                    greys, place = list(sketches.values()), place_of(store, row)
                    yield ChangeJob(file, row, basis, greys, self._sound(before), place)
                else:  # Another process has discarded some.
                    self._backfill.wait(row)
        store.views.add(CLOSE_UP, no_longer_fixed, self._zeros(len(no_longer_fixed)))
        self._tell_progress()

    def _sound(self, view: LatestView | None) -> LatestView | None:
        """Without its box if its vector is damaged, so that this is encoded and not copied."""
        if view and len(self._store.images.damaged(CLOSE_UP, view.row, view.row + 1)):
            return view._replace(box=None)
        return view

    def _references(self, rows: Mapping[str, int], wanted: set[str]) -> dict[str, list[str]]:
        """For the frames that may be from a fixed camera, those that show their background."""
        frames = np.array(list(rows), object)
        if len(frames) < 2:
            self._ordinary += list(frames)
            return {}
        from rarefind.descriptors import changes

        colours = b"".join(i.sketch or b"" for i in self._store.images.records([*rows.values()]))
        sketches = np.frombuffer(colours, np.uint8).reshape(-1, COLOUR_SIDE, COLOUR_SIDE, 3)
        similar = changes.similar_frames(sketches)
        may_be_fixed = changes.may_be_fixed(sketches, similar)
        self._ordinary += list(frames[~may_be_fixed])
        due = np.flatnonzero(may_be_fixed & [frame in wanted for frame in frames])
        needed = np.union1d(due, similar[due])
        greys = self._grey_sketches({f: rows[f] for f in frames[needed[may_be_fixed[needed]]]})
        bits = {frame: changes.detail_bits(grey_levels(sketch)) for frame, sketch in greys}

        def references(frame: str, nearest: Rows) -> list[str]:
            others = [other for other in frames[nearest] if other in bits]
            places = changes.reference_frames(bits[frame], np.array([bits[o] for o in others]))
            return sorted(others[place] for place in places)

        pairs = zip(frames[due], similar[due], strict=True)
        return {frame: references(frame, nearest) for frame, nearest in pairs if frame in bits}

    def _grey_sketches(self, rows: Mapping[str, int]) -> Iterator[tuple[str, bytes]]:
        """Those that are kept, and then those that can be made again."""
        store, frames = self._store, list(rows)
        lacking: dict[int, str] = {}
        for start in range(0, len(frames), _SKETCHES_AT_ONCE):
            kept = store.sketches.of(part := frames[start : start + _SKETCHES_AT_ONCE])
            lacking |= {rows[frame]: frame for frame in part if frame not in kept}
            yield from kept.items()
            self._tell_progress()
        jobs = (
            SketchJob(file, row, self._encoder().side, place_of(store, row))
            for file, row in self._backfill.files(lacking)
        )
        for batch in self._backfill.commits(self._workers.read(sketch_files, jobs)):
            store.sketches.add(made := {lacking[job.image]: sketch for job, sketch in batch})
            self._tell_progress()
            yield from made.items()

    def _commit(self, batch: Sequence[tuple[ChangeJob, Change]]) -> None:
        views = self._store.views
        records: list[ViewRecord] = []
        vectors, stored = self._zeros(len(batch)), views.vectors(CLOSE_UP).stored
        for job, (box, strength, vector) in batch:
            if strength is None and job.before is None:
                continue
            if box and job.before and box == job.before.box:
                vectors[len(records)] = stored([job.before.row])
            elif box:
                vectors[len(records)] = vector
            records.append(ViewRecord(job.image, box, strength, job.basis))
        views.add(CLOSE_UP, records, vectors[: len(records)])

    def _zeros(self, count: int) -> NDArray[np.float16]:
        return np.zeros((count, self._store.settings.get("dimensions")), np.float16)

    def _tell_progress(self) -> None:
        self._on_progress(Progress("comparing", self._done, self._total))
