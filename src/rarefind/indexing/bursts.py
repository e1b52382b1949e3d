"""Encode first the frames of a survey that are likeliest to show something.

Those are the most changed frame of each burst, plainest change first. Only the order is at stake,
so a file that cannot be glimpsed just keeps its place.
"""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rarefind.catalog.links import BURST_GAP_SECONDS
from rarefind.indexing.backlog import Backlog
from rarefind.indexing.report import IndexReport
from rarefind.indexing.workers import Workers
from rarefind.media.glimpse import Shot, glimpse, shot_of
from rarefind.media.sources import File

FEWEST_FILES = 100
"""Fewer are soon done in any order."""
LONGEST_BURST = 10
FIRST_FRAME_WEIGHT = 1.5
"""It was the trigger, so it shows the animal even when a later frame differs by lacking it."""
AT_ONCE_SHARE = 0.4
"""So many of the bursts give their frame without waiting until all have been glimpsed."""


class Stretch(NamedTuple):
    """Files of one directory, in the order of their names."""

    files: Sequence[File]

    @property
    def file(self) -> File:
        return self.files[0]


class Burst(NamedTuple):
    strength: float
    files: list[File]
    """The most changed is first."""


def likeliest_first(backlog: Backlog, workers: Workers, report: IndexReport) -> Iterator[File]:
    """All files but RAW ones. Glimpsing stops if most are in no burst, or were indexed before."""
    strengths: list[float] = []
    glimpsed = in_bursts = 0
    stretches = map(Stretch, backlog.stretches()) if len(backlog) >= FEWEST_FILES else ()
    for stretch, bursts in workers.read(find_bursts, stretches, alone=True):
        for strength, (first, *others) in bursts:
            bisect.insort(strengths, strength)
            backlog.rank(others, 1 / (1 + strength))
            if strength >= strengths[int((1 - AT_ONCE_SHARE) * len(strengths))]:
                backlog.rank([first], None)
                yield first
            else:
                backlog.rank([first], -strength)
            in_bursts += 1 + len(others)
        glimpsed += len(stretch.files)
        known = report.moved + report.copies
        if (glimpsed >= FEWEST_FILES and 2 * in_bursts < glimpsed) or known > FEWEST_FILES:
            break
    yield from backlog.files(raw=False)


def find_bursts(stretches: Sequence[Stretch]) -> list[list[Burst]]:
    return [[*filter(None, map(_judged, _by_time(each.files)))] for each in stretches]


def _by_time(files: Sequence[File]) -> Iterator[tuple[File, ...]]:
    shots = [*map(shot_of, files)]
    numbers = itertools.accumulate((not _follows(*p) for p in itertools.pairwise(shots)), initial=0)
    for _, burst in itertools.groupby(zip(numbers, files, strict=True), lambda each: each[0]):
        yield from itertools.batched((file for _, file in burst), LONGEST_BURST, strict=False)


def _follows(earlier: Shot | None, later: Shot | None) -> bool:
    if not (earlier and later and earlier.camera == later.camera):
        return False
    return abs((later.taken - earlier.taken).total_seconds()) <= BURST_GAP_SECONDS


def _judged(files: Sequence[File]) -> Burst | None:
    greys = {f: grey for f in files if len(files) > 1 and (grey := glimpse(f)) is not None}
    if len(greys) < 2:
        return None
    from rarefind.descriptors.changes import burst_changes

    changes = burst_changes(np.stack([*greys.values()]))
    strength, changes[0] = float(changes.max()), FIRST_FRAME_WEIGHT * changes[0]
    return Burst(strength, [[*greys][place] for place in np.argsort(-changes, kind="stable")])
