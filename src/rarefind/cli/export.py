"""The command that writes matches, detections, pictures, the log or the vectors for other tools."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from rarefind.cli.common import (
    CollectionOption,
    JsonOption,
    SchedulerOption,
    cluster_client,
    counted,
    open_collection,
    print_json,
    say,
)
from rarefind.cli.filters import with_filters
from rarefind.errors import InvalidInputError

if TYPE_CHECKING:
    from rarefind import ExportReport
    from rarefind.catalog.filters import Filters
    from rarefind.exchange.exports import AllButReport, DetectionsReport
    from rarefind.results.selection import Choice

_SHOWN = 10
_CHOICES = {"--top", "--marked", "--negatives", "--by-event", "a filter"}
_OPTIONS_OF = {
    "a CONCEPT": _CHOICES,
    "--tags": {*_CHOICES, "--scheduler"},
    "--detections": {"--marked", "--gap", "--station", "--undated", "--survey", "a filter"},
    "--all": {"a filter"},
    "--all-but": {"--doubt", "a filter"},
    "--log": set(),
    "--vectors": set(),
}
_NOUNS = {"--log": "mark", "--vectors": "vector", "--tags": "tag", "--detections": "detection"}


def _option(panel: str, help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **more)


_what = partial(_option, "In the place of a concept's matches")
_grouping = partial(_option, "With --detections")


@with_filters
def export(
    to: Annotated[
        str,
        typer.Option(
            metavar="PATH",
            help="A .csv, .xlsx, .tsv, .jsonl, .parquet, .json (COCO) or .zip file, a folder for "
            "copies, or - for standard output.",
        ),
    ],
    concept: Annotated[str | None, typer.Argument(help="The concept's name.")] = None,
    tags: Annotated[bool, _what("Export every concept.", "--tags")] = False,
    detections: Annotated[
        bool, _what("A row for each visit to a station, by CONCEPT or by any.", "--detections")
    ] = False,
    everything: Annotated[bool, _what("Export every picture.", "--all")] = False,
    all_but: Annotated[
        list[str] | None, _what("Every picture that does not show this concept.", metavar="NAME")
    ] = None,
    log: Annotated[bool, _what("Export every mark ever made.", "--log")] = False,
    vectors: Annotated[bool, _what("Export every vector.", "--vectors")] = False,
    top: Annotated[
        int | None, typer.Option("--top", "-n", min=1, help="The best hits, not the matches.")
    ] = None,
    marked: Annotated[
        Literal["yes", "no"] | None, typer.Option(help="Only what people marked so.")
    ] = None,
    negatives: Annotated[bool, typer.Option("--negatives", help="Add the no marks.")] = False,
    by_event: Annotated[
        bool, typer.Option("--by-event", help="One image a burst. To count visits: --detections.")
    ] = False,
    gap: Annotated[
        float | None,
        _grouping("A longer pause starts a new one. The default is 30.", metavar="MINUTES"),
    ] = None,
    station: Annotated[
        str | None,
        _grouping(
            "A metadata column, or a level below the indexed folder. The default is the column "
            "station, or else 1.",
            metavar="COLUMN|LEVEL",
        ),
    ] = None,
    undated: Annotated[
        Literal["event", "folder"] | None,
        _grouping("What makes one row of frames without a date. The default is event."),
    ] = None,
    survey: Annotated[
        Path | None,
        _grouping(
            "Write Camtrap DP with the details in this file. If it is new, it gets a form.",
            metavar="FILE",
        ),
    ] = None,
    doubt: Annotated[
        float | None,
        typer.Option(
            metavar="CHANCE",
            help="With --all-but: leave out from this chance. The default is 0.02.",
        ),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(
            help="If the name does not say: csv, xlsx, tsv, jsonl, parquet, coco or zip; for a "
            "folder copies, links, classes, class-links, xmp or xmp-short; for detections "
            "camtrapr or camtrap-dp."
        ),
    ] = None,
    links: Annotated[bool, typer.Option("--links", help="Short for --format links.")] = False,
    xmp: Annotated[bool, typer.Option("--xmp", help="Short for --format xmp.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the file. Never applies in a folder.")
    ] = False,
    *,
    filters: Filters,
    scheduler: SchedulerOption = None,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write matches, detections, all pictures but some concepts, the log or the vectors."""
    grouping = _given(gap=gap, station=station, undated=undated)
    subject = _subject(
        {"a CONCEPT": None if detections else concept, "--tags": tags, "--detections": detections}
        | {"--all": everything, "--all-but": all_but or None, "--log": log, "--vectors": vectors},
        {"--top": top, "--marked": marked, "--negatives": negatives, "--by-event": by_event}
        | {"--survey": survey, "--doubt": doubt, "--scheduler": scheduler}
        | {"a filter": filters or None, **{f"--{name}": True for name in grouping}},
    )
    if detections and marked == "no":
        raise InvalidInputError("A no is not a detection. Give --marked yes, or leave it out.")
    if bool(format) + links + xmp > 1:
        raise InvalidInputError("Give only one of --format, --links and --xmp.")
    if as_json and to == "-":
        raise InvalidInputError("--json and --to - would both write to standard output.")
    if station and station.isdecimal():
        grouping["station"] = int(station)
    target = sys.stdout.buffer if to == "-" else to
    how = _given(format="links" if links else "xmp" if xmp else format, overwrite=overwrite)
    answer = None if marked is None else marked == "yes"
    choice: Choice = {"top": top, "marked": answer, "negatives": negatives, "by_event": by_event}

    with open_collection(collection) as photos, cluster_client(scheduler) as client:
        report: ExportReport
        notes = []
        if log or vectors:
            report = (photos.export_log if log else photos.export_vectors)(target, **how)
        elif detections:
            if survey and not survey.exists():
                where = grouping.get("station")
                photos.write_survey_form(survey, concept, station=where, filters=filters)
                raise InvalidInputError(
                    f"Camtrap DP needs what only you know. Fill in {survey}, and run this again."
                )
            how |= grouping | {"survey": survey, "only_marked": bool(marked)}
            report = photos.export_detections(target, concept, filters=filters, **how)
            notes = _on_detections(report)
        elif everything or all_but:
            how |= _given(but=all_but, doubt=doubt)
            report = photos.export_all(target, filters=filters, **how)
            notes = _on_left_out(report)
        elif concept is None:
            report = photos.export_tags(target, client=client, filters=filters, **how, **choice)
        else:
            report = photos.concept(concept).narrowed(**filters).export(target, **how, **choice)
    if as_json:
        print_json(report)
        return
    if by_event:
        notes.append(
            "An event is one burst, and a visit often has several: --detections counts visits."
        )
    if not (report.count or top or marked) and "--marked" in _OPTIONS_OF[subject]:
        notes.append(
            "Nothing is judged a match yet. Mark more images, or export the best hits with --top."
        )
    _tell(report, "event" if by_event else _NOUNS.get(subject, "image"), to, notes)


def _given(**values: object) -> dict[str, Any]:
    return {name: v for name, v in values.items() if v is not None and v is not False}


def _subject(subjects: dict[str, object], options: dict[str, object]) -> str:
    """The one thing to export, once all options are known to apply to it."""
    if len(chosen := list(_given(**subjects))) != 1:
        raise InvalidInputError(f"Export one thing: {', '.join(subjects)}.")
    for option in _given(**options):
        if option not in _OPTIONS_OF[chosen[0]]:
            allowed = ", ".join(sorted(_OPTIONS_OF[chosen[0]]))
            hint = f"It takes {allowed}." if allowed else "That is exported whole."
            raise InvalidInputError(f"An export of {chosen[0]} cannot take {option}. {hint}")
    return chosen[0]


def _tell(report: ExportReport, noun: str, to: str, notes: list[str]) -> None:
    for path, reason in report.skipped[:_SHOWN]:
        say(f"Skipped {path}: {reason}.")
    if len(report.skipped) > _SHOWN:
        say(f"Skipped {len(report.skipped) - _SHOWN:,} more; --json lists them all.")
    existing = f", where {report.existing:,} already were" if report.existing else ""
    if to != "-":
        say(f"Exported {counted(report.count, noun)} to {to}{existing}.")
    for note in notes:
        say(note)


def _on_detections(report: DetectionsReport) -> list[str]:
    names = ", ".join(report.stations[:_SHOWN]) + ", ..." * (len(report.stations) > _SHOWN)
    notes = [
        names and f"They are at {counted(len(report.stations), 'station')}: {names}.",
        report.unchecked and f"Nobody has checked {report.unchecked:,} of them.",
        report.undated
        and f"{report.undated:,} of them have no date, so the gap cannot tell whether they are "
        "independent. --undated says whether an event or a folder makes a row.",
    ]
    return [note for note in notes if isinstance(note, str) and note]


def _on_left_out(report: AllButReport) -> list[str]:
    return [
        f"Left out for {each.concept}: {each.matches:,} matching, {each.doubtful:,} doubtful and "
        f"{each.related:,} of the same events or files. About {each.remaining.estimate:,.0f} "
        f"of those exported show it (90% sure: {each.remaining.low:,} to {each.remaining.high:,})."
        for each in report.left_out
    ]
