"""Export detections as a table, in rarefind's own columns or as camtrapR's record table."""

import os
from dataclasses import dataclass, field
from datetime import datetime

import pyarrow as pa

from rarefind.catalog.records import Skipped
from rarefind.exchange.exports.table import hits_table
from rarefind.exchange.exports.target import TABLE_FORMATS, Export, ExportReport, table_export
from rarefind.exchange.formats.cells import printable
from rarefind.exchange.formats.writing import text_column, write_table
from rarefind.results.detections import Detection

FORMATS = (*TABLE_FORMATS, "camtrapr", "camtrap-dp")

_RECORD_COLUMNS = (
    *("Station", "Species", "DateTimeOriginal", "Date", "Time"),
    *(f"delta.time.{unit}" for unit in ("secs", "mins", "hours", "days")),
    *("Directory", "FileName", "n_images"),
)


@dataclass(frozen=True)
class DetectionsReport(ExportReport):
    stations: list[str] = field(default_factory=list)
    unchecked: int = 0
    """Detections in which no person has marked a frame."""
    undated: int = 0
    """Detections with no start or end, since their frames have no date."""


def report_on(found: list[Detection], format: str, skipped: list[Skipped]) -> DetectionsReport:
    return DetectionsReport(
        len(found),
        format,
        skipped=skipped,
        stations=sorted({each.station for each in found if each.station}),
        unchecked=sum(not each.best.mark for each in found),
        undated=sum(each.start is None for each in found),
    )


def why_unplaced(station: str | None, taken: datetime | None) -> str | None:
    """What keeps a frame out of the formats that need to know where and when."""
    return "it has no date" if not taken else "it has no station" if not station else None


def detections_export(found: list[Detection], format: str) -> Export[DetectionsReport]:
    if format in TABLE_FORMATS:
        return table_export(report_on(found, format, []), lambda: [_table(found)])
    placed, skipped = [], []
    for each in found:
        if problem := why_unplaced(each.station, each.start):
            skipped += [Skipped(hit.path or hit.id, problem) for hit in each.frames]
        else:
            placed.append(each)
    return Export(
        report_on(placed, format, list(dict.fromkeys(skipped))),
        to_file=lambda file: write_table([_record_table(placed)], file, "csv"),
    )


def _table(found: list[Detection]) -> pa.Table:
    best = hits_table([each.best for each in found])
    marked = [sum(hit.mark is True for hit in each.frames) for each in found]
    chances = [round(each.best.probability, 6) for each in found]
    return pa.table(
        {
            "station": text_column([each.station for each in found]),
            "concept": text_column([each.concept for each in found]),
            "start": pa.array([each.start for each in found], pa.timestamp("s")),
            "end": pa.array([each.end for each in found], pa.timestamp("s")),
            "frames": pa.array([len(each.frames) for each in found], pa.int64()),
            "marked": pa.array(marked, pa.int64()),
            "decided_by": text_column(["person" if count else "model" for count in marked]),
            "probability": pa.array(chances, pa.float64()),
            **{name: best[name] for name in ("id", "path", "page", "time")},
        }
    )


def _record_table(found: list[Detection]) -> pa.Table:
    """As camtrapR's `recordTable` gives it with `deltaTimeComparedTo = "lastRecord"`.

    The delta is the time since the species' last frame at the station, or 0 for its first. Each
    unit is rounded from the one before, as there.
    """
    last_seen: dict[tuple[str | None, str], datetime] = {}
    rows = []
    for each in found:
        if each.start and each.end:
            before = last_seen.get((each.station, each.concept), each.start)
            last_seen[each.station, each.concept] = each.end
            seconds = round((each.start - before).total_seconds())
            minutes = round(seconds / 60, 1)
            hours = round(minutes / 60, 1)
            times = str(each.start), str(each.start.date()), str(each.start.time())
            deltas = seconds, minutes, hours, round(hours / 24, 1)
            file = os.path.split(printable(each.frames[0].path or ""))
            station = printable(each.station or "")
            rows.append((station, each.concept, *times, *deltas, *file, len(each.frames)))
    return pa.table({name: [row[at] for row in rows] for at, name in enumerate(_RECORD_COLUMNS)})
