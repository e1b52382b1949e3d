"""Commands that bring in other tools' labels, logs, vectors, boxes and metadata."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rarefind.cli.common import (
    CollectionOption,
    JsonOption,
    SchedulerOption,
    cluster_client,
    collection_path,
    counted,
    creating_collection,
    open_collection,
    print_json,
    printable,
    progress_bar,
    say,
)

if TYPE_CHECKING:
    from rarefind.exchange.imports import ImportReport

app = typer.Typer(
    no_args_is_help=True,
    help="Bring in labels, a log, vectors, boxes or metadata: all of a file, or none of it.",
    # Rows hold no cycles, yet the collector would scan them again and again. This process is ours.
    callback=lambda: gc.set_threshold(1_000_000),
)

TableArgument = Annotated[
    Path, typer.Argument(help="A CSV, TSV, JSON Lines or Parquet file.", show_default=False)
]
ImageColumnOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The column of ids or paths, if its name is unusual."),
]
SkipUnknownOption = Annotated[
    bool, typer.Option("--skip-unknown", help="Pass over images that are not in the collection.")
]


@app.command()
def labels(
    source: Annotated[
        Path,
        typer.Argument(
            help="A table, or a folder with a subfolder for each class.", show_default=False
        ),
    ],
    concept: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="What the labels are of, or the one concept to take."),
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column that names the concepts.")
    ] = None,
    image_column: ImageColumnOption = None,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who labelled. The default is you.")
    ] = None,
    skip_unknown: SkipUnknownOption = False,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make concepts from a table of labels or from class folders."""
    with open_collection(collection) as photos:
        report = photos.import_labels(
            source,
            concept=concept,
            column=column,
            image_column=image_column,
            by=by,
            skip_unknown=skip_unknown,
        )
    _print(report, "mark", as_json)


@app.command()
def log(
    file: TableArgument,
    image_column: ImageColumnOption = None,
    skip_unknown: SkipUnknownOption = False,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a log to learn from: the columns search, image, relevant, and perhaps user and time."""
    with open_collection(collection) as photos:
        report = photos.import_log(file, image_column=image_column, skip_unknown=skip_unknown)
    _print(report, "mark", as_json)


@app.command()
def vectors(
    file: Annotated[
        Path,
        typer.Argument(help="A table, .npy, .npz or numbers between spaces.", show_default=False),
    ],
    ids: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="One id a line, or a table of ids and paths, in order."),
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(help="The encoder that made them. A new collection's default is external."),
    ] = None,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add vectors that were made elsewhere. The file may be larger than memory."""
    from rarefind import Collection

    if encoder is None and not Collection.exists(collection_path(collection)):
        encoder = "external"
    with creating_collection(collection, encoder) as photos, progress_bar() as progress:
        report = photos.import_vectors(file, ids=ids, progress=progress)
    _print(report, "vector", as_json)


@app.command()
def boxes(
    file: Annotated[Path, typer.Argument(help="COCO or MegaDetector JSON.", show_default=False)],
    min_confidence: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="The default is the file's own advice, or else 0.2."),
    ] = None,
    skip_unknown: SkipUnknownOption = False,
    scheduler: SchedulerOption = None,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Encode a detector's boxes, so that searches find small things in them."""
    with (
        open_collection(collection) as photos,
        cluster_client(scheduler) as client,
        progress_bar() as progress,
    ):
        report = photos.import_boxes(
            file,
            min_confidence=min_confidence,
            skip_unknown=skip_unknown,
            client=client,
            progress=progress,
        )
    _print(report, "region", as_json)


@app.command()
def metadata(
    file: TableArgument,
    column: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A column to take. The default is all.")
    ] = None,
    image_column: ImageColumnOption = None,
    skip_unknown: SkipUnknownOption = False,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Attach a table's columns to images, to filter on with --where and to export."""
    with open_collection(collection) as photos:
        report = photos.import_metadata(
            file, columns=column, image_column=image_column, skip_unknown=skip_unknown
        )
    _print(report, "value", as_json)


def _print(report: "ImportReport", noun: str, as_json: bool) -> None:
    from rarefind.exchange.formats.table import some

    if as_json:
        print_json(report)
        return
    summary = f"Added {counted(report.added, noun)}"
    if report.concepts:
        summary += f" to {counted(len(report.concepts), 'concept')}: {some(report.concepts)}"
    if report.replaced:
        summary += f"; {report.replaced:,} took the place of earlier ones"
    if report.unchanged:
        summary += f"; {report.unchanged:,} already there"
    print(printable(summary) + ".")
    if report.unknown:
        say(f"Skipped {counted(len(report.unknown), 'unknown image')}: {some(report.unknown)}.")
    if report.ignored_columns:
        say(f"Columns not used: {some(report.ignored_columns)}.")
