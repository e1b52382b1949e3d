"""Camtrap DP: observations that name their pictures through media.csv, with deployments.

https://camtrap-dp.tdwg.org/data/
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice, product
from operator import itemgetter
from pathlib import Path

from rarefind.errors import InvalidInputError, RarefindError
from rarefind.exchange.formats import records
from rarefind.exchange.formats.annotations import (
    FRACTIONS,
    Annotation,
    NamedPicture,
    Outline,
    number,
)
from rarefind.exchange.formats.cells import MISSING, parse_time
from rarefind.exchange.formats.source import Source
from rarefind.exchange.formats.table import read_table, some

Row = dict[str, str]

_DESCRIPTOR = "datapackage.json"
_TABLES = ("deployments", "media", "observations")
_SUBJECTS = ("animal", "human", "vehicle")
_BOX = ("bboxX", "bboxY", "bboxWidth", "bboxHeight")
_NO_METADATA = ("filePath", "fileName", "exifData", "observationID", *_BOX)


def recognises(source: Source) -> bool:
    paths = _paths(source)
    is_part = source.path.is_dir() or source.path.name == _DESCRIPTOR
    if not (is_part or source.path in paths.values()) or not paths["media"].is_file():
        return False
    header = "".join(islice(records.lines(paths["media"]), 1))
    return "mediaID" in header and "filePath" in header


def _paths(source: Source) -> dict[str, Path]:
    folder = source.path if source.path.is_dir() else source.path.parent
    paths = {name: folder / f"{name}.csv" for name in _TABLES}
    with suppress(RarefindError):  # Without a descriptor, the tables have their usual names.
        match records.json_document(folder / _DESCRIPTOR):
            case {"resources": list(resources)}:
                for resource in resources:
                    match resource:
                        case {"name": str(name), "path": str(path)} if name in paths:
                            paths[name] = folder / path
    return paths


def read(source: Source) -> Iterator[Annotation]:
    tables = {name: _rows(source, path) for name, path in _paths(source).items()}
    media = {row.get("mediaID", ""): row for row in tables["media"].values()}
    names = Counter(row.get("fileName") for row in media.values())
    pictures = {key: _picture(row, names[row.get("fileName")] == 1) for key, row in media.items()}
    if source.purpose == "metadata":
        deployments = {row.get("deploymentID"): row for row in tables["deployments"].values()}
        for place, row in tables["media"].items():
            site = deployments.get(row.get("deploymentID"), {})
            station = site.get("locationName") or site.get("locationID") or ""
            values = [*_values(site | row), ("station", station)]
            yield Annotation(pictures[row.get("mediaID", "")], place, values=values)

    observations, events = tables["observations"], _Events(media)
    columns = _columns(source, observations)
    # What was said of a picture itself goes before what the same kind of judge said of its event.
    judged = {(row.get("mediaID"), _is_machine(row)) for row in observations.values()}
    for place, row in observations.items():
        with source.entry(place, "a listed mediaID or an event's times, and numbers in any box"):
            if "mediaID" in row:
                keys, is_shared = [row["mediaID"]], False
            else:
                burst = events.media_of(row)
                keys = [key for key in burst if (key, _is_machine(row)) not in judged]
                is_shared = len(burst) > 1
            for key, name in product(keys, _subjects(row, columns)):
                picture = pictures[key]._replace(seconds=_seconds_into(media[key], row))
                yield _observed(Annotation(picture, place, name, of_sequence=is_shared), row)


def _rows(source: Source, path: Path) -> dict[str, Row]:
    """Each row's filled cells, by its place."""
    if not path.is_file() or len(list(islice(records.lines(path), 2))) < 2:
        return {}

    def leave_out(line: int, reason: str) -> None:
        source.leave_out(f"{path.name}, line {line}", reason)

    return {
        f"{path.name}, line {line}": {key: text for key, text in row.items() if text not in MISSING}
        for line, row in read_table(path, ["deploymentID"], on_problem=leave_out).dicts()
    }


def _picture(row: Row, has_own_name: bool) -> NamedPicture:
    """`filePath` may be a URL that ends in no name. Cameras reuse names, so one may not do."""
    name = row.get("fileName")
    in_deployment = name and f"{row.get('deploymentID')}/{name}"
    return NamedPicture.named(row.get("filePath"), in_deployment, name if has_own_name else None)


def _seconds_into(medium: Row, observation: Row) -> float | None:
    """Where in a clip an observation starts, unless it is of the whole."""
    with suppress(KeyError, ValueError):
        lead = (_time(observation["eventStart"]) - _time(medium["timestamp"])).total_seconds()
        return lead if lead > 0 else None
    return None


def _columns(source: Source, observations: dict[str, Row]) -> list[str]:
    chosen = source.options.get("column") or []
    columns = [chosen] if isinstance(chosen, str) else list(chosen)
    known = list(dict.fromkeys(name for row in observations.values() for name in row))
    if missing := [column for column in columns if column not in known]:
        raise InvalidInputError(f"No observation has {missing[0]!r}. They have {some(known, 30)}.")
    return columns


def _subjects(row: Row, columns: list[str]) -> list[str]:
    """One nameless subject for an observation of nothing, which still has metadata."""
    kind = row.get("observationType", "animal")
    if columns:
        return [row.get(column, "") for column in columns]
    return [row.get("scientificName", kind) if kind in _SUBJECTS else ""]


def _is_machine(row: Row) -> bool:
    return row.get("classificationMethod") == "machine"


def _observed(blank: Annotation, row: Row) -> Annotation:
    return blank._replace(
        relevant=number(row.get("count", 1)) > 0,
        outline=Outline.of_extent(map(row.get, _BOX), FRACTIONS) if _BOX[0] in row else None,
        confidence=number(row.get("classificationProbability", 1)) if _is_machine(row) else None,
        values=() if _is_machine(row) else _values(row),
    )


def _values(row: Row) -> list[tuple[str, str]]:
    return [(name, text) for name, text in row.items() if name not in _NO_METADATA]


class _Events:
    """The media of an event are those of its deployment between its start and its end."""

    def __init__(self, media: dict[str, Row]) -> None:
        self._timelines: dict[str | None, list[tuple[datetime, str]]] = defaultdict(list)
        for key, row in media.items():
            with suppress(KeyError, ValueError):
                self._timelines[row.get("deploymentID")].append((_time(row["timestamp"]), key))
        for timeline in self._timelines.values():
            timeline.sort()

    def media_of(self, observation: Row) -> list[str]:
        timeline = self._timelines[observation.get("deploymentID")]
        start = bisect_left(timeline, _time(observation["eventStart"]), key=itemgetter(0))
        stop = bisect_right(timeline, _time(observation["eventEnd"]), key=itemgetter(0))
        return [key for _, key in timeline[start:stop]]


def _time(text: str) -> datetime:
    return datetime.fromisoformat(parse_time(text, day_first=None))
