"""Commands that bring in other tools' files, list those imports and undo them."""

import gc
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
    print_table,
    printable,
    progress_bar,
    say,
)

if TYPE_CHECKING:
    from rarefind.exchange.imports import ImportReport

_PROBLEMS_SHOWN = 10

app = typer.Typer(
    no_args_is_help=True,
    help="Bring in labels, a log, vectors, boxes or metadata, or undo that.",
    # Rows hold no cycles, yet the collector would scan them again and again. This process is ours.
    callback=lambda: gc.set_threshold(1_000_000),
)


def _answer(help: str, metavar: str = "NAME") -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="If the import asks")


def _source(help: str) -> Any:
    return typer.Argument(help=help, show_default=False)


ImageColumnOption = Annotated[str | None, _answer("The column of ids or paths.")]
SheetOption = Annotated[str | None, _answer("The workbook's sheet.")]
MatchOption = Annotated[
    str | None, _answer("Whether a file's name is enough without its folder.", "names|paths")
]
SkipUnknownOption = Annotated[
    bool, typer.Option("--skip-unknown", help="Pass over images that are not in the collection.")
]
PreviewOption = Annotated[
    bool, typer.Option("--preview", help="Say what would happen, and change nothing.")
]


@app.command()
def labels(
    source: Annotated[
        Path, _source("A table, another tool's file, or a folder of classes or tagged pictures.")
    ],
    concept: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="What the labels are of, or the one concept to take."),
    ] = None,
    column: Annotated[list[str] | None, _answer("A column that names concepts.")] = None,
    answers: Annotated[
        list[str] | None, _answer("A column of yes and no, or of counts; or none.")
    ] = None,
    separator: Annotated[
        str | None, _answer("What divides the concepts in a cell; or none.", "TEXT")
    ] = None,
    level: Annotated[int | None, _answer("The level of folders with the concepts.", "N")] = None,
    keywords: Annotated[str | None, _answer("The branch of keywords to take; or all.")] = None,
    sequences: Annotated[
        str | None, _answer("Which pictures get their sequence's label.", "all|none")
    ] = None,
    image_column: ImageColumnOption = None,
    sheet: SheetOption = None,
    match: MatchOption = None,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who labelled. The default is you.")
    ] = None,
    skip_unknown: SkipUnknownOption = False,
    preview: PreviewOption = False,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make concepts from the labels that people gave."""
    with open_collection(collection) as photos, _asking(as_json):
        report = photos.import_labels(
            source,
            concept=concept,
            column=column,
            answers=answers,
            separator=separator,
            level=level,
            keywords=keywords,
            sequences=sequences,
            image_column=image_column,
            sheet=sheet,
            match=match,
            by=by,
            skip_unknown=skip_unknown,
            preview=preview,
        )
    _print(report, "mark", preview, as_json)


@app.command()
def log(
    file: Annotated[Path, _source("A table: CSV, a workbook, JSON or Parquet.")],
    image_column: ImageColumnOption = None,
    sheet: SheetOption = None,
    match: MatchOption = None,
    skip_unknown: SkipUnknownOption = False,
    preview: PreviewOption = False,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a log to learn from: the columns search, image, relevant, and perhaps user and time."""
    with open_collection(collection) as photos, _asking(as_json):
        report = photos.import_log(
            file,
            image_column=image_column,
            sheet=sheet,
            match=match,
            skip_unknown=skip_unknown,
            preview=preview,
        )
    _print(report, "mark", preview, as_json)


@app.command()
def vectors(
    file: Annotated[Path, _source("A table, .npy, .npz or numbers between spaces.")],
    ids: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="One id a line, or a table of ids and paths, in order."),
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(help="The encoder that made them. A new collection's default is external."),
    ] = None,
    preview: PreviewOption = False,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add vectors that were made elsewhere. The file may be larger than memory."""
    from rarefind import Collection

    is_new = not Collection.exists(collection_path(collection))
    encoder = encoder or ("external" if is_new else None)
    with creating_collection(collection, encoder) as photos, progress_bar() as progress:
        report = photos.import_vectors(file, ids=ids, preview=preview, progress=progress)
        if preview and is_new:
            photos.discard_if_empty()
    _print(report, "vector", preview, as_json)


@app.command()
def boxes(
    file: Annotated[
        Path, _source("A detector's or labelling tool's file, or a YOLO or VOC folder.")
    ],
    min_confidence: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="The default is the detector's own advice, or else 0.2."),
    ] = None,
    start_concepts: Annotated[
        bool,
        typer.Option("--start-concepts", help="Make a concept, unmarked, for each detected name."),
    ] = False,
    match: MatchOption = None,
    skip_unknown: SkipUnknownOption = False,
    preview: PreviewOption = False,
    scheduler: SchedulerOption = None,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Encode boxes, so that searches find small things, and keep their names to filter on."""
    with (
        open_collection(collection) as photos,
        _asking(as_json),
        cluster_client(scheduler) as client,
        progress_bar() as progress,
    ):
        report = photos.import_boxes(
            file,
            min_confidence=min_confidence,
            start_concepts=start_concepts,
            match=match,
            skip_unknown=skip_unknown,
            preview=preview,
            client=client,
            progress=progress,
        )
    _print(report, "region", preview, as_json)


@app.command()
def metadata(
    file: Annotated[Path, _source("A table, another tool's file, or a folder of tagged pictures.")],
    column: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A column to take. The default is all.")
    ] = None,
    image_column: ImageColumnOption = None,
    sheet: SheetOption = None,
    match: MatchOption = None,
    skip_unknown: SkipUnknownOption = False,
    preview: PreviewOption = False,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Attach a table's columns to images, to filter on with --where and to export."""
    with open_collection(collection) as photos, _asking(as_json):
        report = photos.import_metadata(
            file,
            columns=column,
            image_column=image_column,
            sheet=sheet,
            match=match,
            skip_unknown=skip_unknown,
            preview=preview,
        )
    _print(report, "value", preview, as_json)


@app.command()
def concept(
    file: Annotated[Path, _source("A file that `rarefind save` wrote.")],
    name: Annotated[str | None, typer.Option(help="The default is its own.")] = None,
    preview: PreviewOption = False,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a concept from a collection with the same encoder, as `load` does."""
    with open_collection(collection) as photos:
        report = photos.import_concept(file, concept=name, preview=preview)
    _print(report, "concept", preview, as_json)


@app.command("list")
def list_imports(collection: CollectionOption = None, as_json: JsonOption = False) -> None:
    """List the imports so far, with the numbers that undo takes."""
    with open_collection(collection) as photos:
        imports = photos.imports()
    if as_json:
        print_json(imports)
        return
    print_table(
        ["number", "day", "kind", "added", "source"],
        [
            [x.number, x.time[:10], x.kind, "undone" if x.undone else f"{x.added:,}", x.source]
            for x in imports
        ],
    )


@app.command()
def undo(
    number: Annotated[int | None, typer.Argument(help="The default is the latest.")] = None,
    preview: PreviewOption = False,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take an import back: its marks, its metadata and the concepts that it made."""
    with open_collection(collection) as photos:
        report = photos.undo_import(number, preview=preview)
    if as_json:
        print_json(report)
        return
    print(
        f"{'Would take' if preview else 'Took'} back import {report.number}: "
        f"{counted(report.marks, 'mark')}, {counted(report.values, 'value')} "
        f"and {counted(len(report.concepts), 'concept')}."
    )
    for line in report.remains:
        say(line)


@contextmanager
def _asking(as_json: bool) -> Iterator[None]:
    """Put an import's question to the user, with the option that gives each answer."""
    from rarefind.exchange.imports import ImportQuestionError

    try:
        yield
    except ImportQuestionError as error:
        question = error.question
        if as_json:
            print_json({"question": question})
        say(f"Nothing was imported. {question.text}")
        more = ", or several of one kind" if question.several else ""
        say(f"Run the command again with one of these{more}:")
        for choice in question.choices:
            value = "NAME" if choice.value is None else _quoted(str(choice.value))
            say(f"  --{choice.option.replace('_', '-')} {value}    {choice.meaning}")
        raise typer.Exit(1) from None


def _quoted(text: str) -> str:
    is_plain = shlex.quote(text) == text
    return f'"{text}"' if sys.platform == "win32" and not is_plain else shlex.quote(text)


def _print(report: ImportReport, noun: str, preview: bool, as_json: bool) -> None:
    from rarefind.exchange.formats.table import some

    if as_json:
        print_json(report)
        return
    summary = f"{'Would add' if preview else 'Added'} {counted(report.added, noun)}"
    if noun == "concept":
        summary += f": {some(report.concepts)}"
    elif report.concepts:
        link = "and" if noun == "region" else "to"
        summary += f" {link} {counted(len(report.concepts), 'concept')}: {some(report.concepts)}"
    if report.replaced:
        summary += f"; {report.replaced:,} in the place of earlier ones"
    if report.unchanged:
        summary += f"; {report.unchanged:,} already there"
    print(printable(summary) + ".", flush=True)
    if report.unknown:
        say(f"Skipped {counted(len(report.unknown), 'unknown image')}: {some(report.unknown)}.")
    for problem in report.problems[:_PROBLEMS_SHOWN]:
        say(f"Left out {problem}")
    if more := report.problems[_PROBLEMS_SHOWN:]:
        say(f"Left out {len(more):,} more, which --json lists.")
    for note in report.notes:
        say(note)
    if report.ignored_columns:
        say(f"Columns not used: {some(report.ignored_columns)}.")
    if report.number:
        say(f"To take this back: rarefind import undo {report.number}")
