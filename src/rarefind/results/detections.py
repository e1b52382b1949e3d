"""Independent records of a concept at a station: the table that a survey's analysis starts from."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Literal, TypedDict

from rarefind.catalog.folders import directory_of
from rarefind.catalog.records import describe
from rarefind.catalog.stations import Stations
from rarefind.errors import InvalidInputError
from rarefind.results.results import Hit
from rarefind.results.selection import Selection
from rarefind.store import Store

GAP_MINUTES = 30


class Grouping(TypedDict, total=False):
    gap: float
    """A new detection starts when more minutes than this have passed since the last frame."""
    station: str | int | None
    """A metadata column, or a level below the indexed folder. The default is `station`, or 1."""
    undated: Literal["event", "folder"]
    """What makes one detection of frames that have no date. The default is an event."""


@dataclass(frozen=True)
class Detection:
    station: str | None
    concept: str
    start: datetime | None
    """When its first frame was taken. None if its frames have no date."""
    end: datetime | None
    frames: list[Hit]
    """Oldest first."""

    @property
    def best(self) -> Hit:
        """A frame that a person marked, if there is one."""
        return max(self.frames, key=lambda hit: (bool(hit.mark), hit.score))


def find_detections(
    store: Store,
    selections: Sequence[Selection],
    *,
    gap: float = GAP_MINUTES,
    station: str | int | None = None,
    undated: str = "event",
) -> list[Detection]:
    """By station, concept and time, with the undated last."""
    if not 0 <= gap < math.inf:
        raise InvalidInputError(f"The gap must be a number of minutes from 0, not {gap}.")
    if undated not in ("event", "folder"):
        raise InvalidInputError(f"Undated frames are joined by event or folder, not {undated!r}.")
    stations = Stations(store, station)
    found = [
        detection
        for selection in selections
        for detection in _detections(selection, stations, gap, undated == "folder")
    ]
    return sorted(found, key=_order)


def _order(each: Detection) -> tuple[object, ...]:
    return each.station or "", each.concept, each.start or datetime.max, _place(each.frames[0])


def _place(hit: Hit) -> tuple[str, float]:
    return hit.path or hit.id, hit.page or hit.time or 0


def _detections(
    selection: Selection, stations: Stations, gap: float, by_folder: bool
) -> Iterator[Detection]:
    results = selection.results
    images = describe(results.store, results.events, selection.scored.rows)
    dated: dict[tuple[str | None, str], list[tuple[datetime, Hit]]] = defaultdict(list)
    undated: dict[tuple[str | None, str], list[Hit]] = defaultdict(list)
    for hit, image, (station, path) in zip(
        selection.hits, images, stations.of(images), strict=True
    ):
        frame = replace(hit, path=path)
        if image.taken:
            # Without a station, only an event shows that two frames are of one place.
            dated[station, "" if station else image.event].append((image.taken, frame))
        else:
            group = directory_of(path) if by_folder and path else image.event
            undated[station, group].append(frame)
    for (station, _), timed in dated.items():
        timed.sort(key=lambda each: (each[0], _place(each[1])))
        for run in _runs(timed, gap):
            times, frames = zip(*run, strict=True)
            yield Detection(station, selection.concept, times[0], times[-1], list(frames))
    for (station, _), hits in undated.items():
        yield Detection(station, selection.concept, None, None, sorted(hits, key=_place))


def _runs(timed: list[tuple[datetime, Hit]], gap: float) -> list[list[tuple[datetime, Hit]]]:
    runs = [timed[:1]]
    for before, frame in pairwise(timed):
        if (frame[0] - before[0]).total_seconds() / 60 > gap:
            runs.append([])
        runs[-1].append(frame)
    return runs
