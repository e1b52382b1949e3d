"""The command that writes matches, tags, the log or the vectors for other tools."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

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
    from rarefind.catalog.filters import Filters
    from rarefind.results.selection import Choice

_SKIPPED_SHOWN = 10


@with_filters
def export(
    to: Annotated[
        str,
        typer.Option(
            metavar="PATH",
            help="A .csv, .tsv, .jsonl, .parquet, .json (COCO) or .zip file, a folder for copies, "
            "or - for standard output.",
        ),
    ],
    concept: Annotated[str | None, typer.Argument(help="The concept's name.")] = None,
    tags: Annotated[bool, typer.Option("--tags", help="Export every concept.")] = False,
    log: Annotated[bool, typer.Option("--log", help="Export every mark ever made.")] = False,
    vectors: Annotated[bool, typer.Option("--vectors", help="Export every vector.")] = False,
    top: Annotated[
        int | None, typer.Option("--top", "-n", min=1, help="The best hits, not the matches.")
    ] = None,
    marked: Annotated[
        Literal["yes", "no"] | None, typer.Option(help="Only what people marked so.")
    ] = None,
    negatives: Annotated[bool, typer.Option("--negatives", help="Add the no marks.")] = False,
    by_event: Annotated[bool, typer.Option("--by-event", help="One image an event.")] = False,
    format: Annotated[
        str | None,
        typer.Option(
            help="If the name does not say: csv, tsv, jsonl, parquet, coco or zip; for a folder "
            "copies, links, classes, class-links, xmp or xmp-short."
        ),
    ] = None,
    links: Annotated[bool, typer.Option("--links", help="Short for --format links.")] = False,
    xmp: Annotated[bool, typer.Option("--xmp", help="Short for --format xmp.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the file. Never applies in a folder.")
    ] = False,
    *,
    filters: "Filters",
    scheduler: SchedulerOption = None,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a concept's matches, the tags of all concepts, the log or the vectors."""
    if (concept is not None) + tags + log + vectors != 1:
        raise InvalidInputError("Export one thing: a CONCEPT, --tags, --log or --vectors.")
    if (log or vectors) and (top or marked or negatives or by_event or filters):
        raise InvalidInputError(
            "The log and the vectors are exported whole: leave out the filters."
        )
    if scheduler and not tags:
        raise InvalidInputError("--scheduler helps only with --tags.")
    if bool(format) + links + xmp > 1:
        raise InvalidInputError("Give only one of --format, --links and --xmp.")
    if as_json and to == "-":
        raise InvalidInputError("--json and --to - would both write to standard output.")
    format = "links" if links else "xmp" if xmp else format
    target = sys.stdout.buffer if to == "-" else to
    answer = None if marked is None else marked == "yes"
    choice: Choice = {"top": top, "marked": answer, "negatives": negatives, "by_event": by_event}

    with open_collection(collection) as photos, cluster_client(scheduler) as client:
        if log or vectors:
            export_whole = photos.export_log if log else photos.export_vectors
            report = export_whole(target, format=format, overwrite=overwrite)
        elif concept is None:
            report = photos.export_tags(
                target, format=format, overwrite=overwrite, client=client, filters=filters, **choice
            )
        else:
            search = photos.concept(concept).narrowed(**filters)
            report = search.export(target, format=format, overwrite=overwrite, **choice)
    if as_json:
        print_json(report)
        return
    for path, reason in report.skipped[:_SKIPPED_SHOWN]:
        say(f"Skipped {path}: {reason}.")
    if len(report.skipped) > _SKIPPED_SHOWN:
        say(f"Skipped {len(report.skipped) - _SKIPPED_SHOWN:,} more; --json lists them all.")
    noun = "mark" if log else "vector" if vectors else "tag" if tags else "image"
    existing = f", where {report.existing:,} already were" if report.existing else ""
    if to != "-":
        say(f"Exported {counted(report.count, 'event' if by_event else noun)} to {to}{existing}.")
    if not (report.count or log or vectors or top or marked):
        say("Nothing is judged a match yet. Mark more images, or export the best hits with --top.")
