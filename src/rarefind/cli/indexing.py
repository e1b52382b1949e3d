"""Commands that change which pictures a collection holds, and look after it."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rarefind.cli.common import (
    CollectionOption,
    EncoderOption,
    JsonOption,
    SchedulerOption,
    cluster_client,
    collection_path,
    counted,
    creating_collection,
    listed_names,
    open_collection,
    print_json,
    print_table,
    printable,
    progress_bar,
    say,
)
from rarefind.errors import NotFoundError

if TYPE_CHECKING:
    from rarefind import Collection, IndexReport
    from rarefind.catalog.records import Skipped

_SKIPPED_SHOWN = 10


def index(
    folders: Annotated[
        list[str] | None,
        typer.Argument(help="Folders, URLs or files. With none, all folders indexed so far."),
    ] = None,
    files_from: Annotated[
        typer.FileBinaryRead | None,
        typer.Option(help="Also index the files listed here, one a line; - reads stdin."),
    ] = None,
    encoder: EncoderOption = None,
    tiles: Annotated[
        bool, typer.Option("--tiles", help="Also encode parts of each picture, for small things.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask before tiling.")] = False,
    watch: Annotated[
        bool,
        typer.Option(
            "--watch",
            help="Go on indexing files as they arrive, and print a JSON line for each new picture "
            "and concept: match, no match or review.",
        ),
    ] = False,
    concept: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="With --watch: this concept, in place of all."),
    ] = None,
    review: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="LOW HIGH",
            help="With --watch: the probabilities between which a person decides. "
            "The default is 0.1 0.7.",
        ),
    ] = None,
    scheduler: SchedulerOption = None,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Index pictures. Run it again to catch up with changes, or to resume."""
    if not watch and (concept or review):
        raise typer.BadParameter("--concept and --review go with --watch.")
    if watch and (tiles or scheduler):
        raise typer.BadParameter(
            "Index with --tiles or --scheduler first, and then --watch. A tiled folder stays tiled."
        )
    sources = [folders or [], *([listed_names(files_from.read())] if files_from else [])]
    sources = sources if folders or files_from else []
    opening = creating_collection(collection, encoder) if sources else open_collection(collection)
    with opening as photos, cluster_client(scheduler) as client:
        if watch:
            return _watch(photos, sources, concept, review)
        with progress_bar() as progress:
            report = photos.index(*sources, client=client, progress=progress)
        if tiles and _tiling_is_agreed(photos, [] if files_from else folders or [], ask=not yes):
            with progress_bar() as progress:
                tiling = photos.index(*sources, tiles=True, client=client, progress=progress)
            report.regions += tiling.regions
            report.skipped = tiling.skipped
    if as_json:
        return print_json(report)
    print(_summary(report, photos))
    for line in _skipped_lines(report.skipped, _SKIPPED_SHOWN):
        say(line)
    return None


def _summary(report: IndexReport, photos: Collection) -> str:
    numbers = {name.replace("_", "-"): n for name, n in vars(report).items() if isinstance(n, int)}
    counts = [f"{n:,} {name}" for name, n in numbers.items() if n]
    counts += [f"{len(report.skipped):,} skipped"] if report.skipped else []
    return f"{', '.join(counts) or 'No pictures found'}; {counted(len(photos), 'image')} in all."


def _watch(
    photos: Collection,
    sources: Sequence[Sequence[str]],
    concepts: list[str] | None,
    review: tuple[float, float] | None,
) -> None:
    """Only verdicts go to stdout. The bar is for catching up, and would get in their way later."""
    from rarefind.results.verdicts import REVIEW

    is_catching_up = True

    def tell(report: IndexReport) -> None:
        nonlocal is_catching_up
        bar.close()
        if is_catching_up or report.added or report.moved or report.copies or report.missing:
            say(_summary(report if is_catching_up else replace(report, unchanged=0), photos))
        for line in _skipped_lines(report.skipped, _SKIPPED_SHOWN):
            say(line)
        if is_catching_up:
            note = "" if photos.concepts() else " There is no concept yet to give verdicts for."
            say(f"Watching. Press Ctrl-C to stop.{note}")
        is_catching_up = False

    if not sources and not photos.status().folders:
        raise NotFoundError("No folder has been indexed so far. Name the one to watch.")
    with ExitStack() as bar:
        show = bar.enter_context(progress_bar())
        for verdict in photos.watch(
            *sources,
            concepts=concepts,
            review=review or REVIEW,
            progress=lambda progress: show(progress) if is_catching_up else None,
            on_report=tell,
        ):
            print_json(verdict)
            sys.stdout.flush()


def _tiling_is_agreed(photos: Collection, folders: Sequence[str], ask: bool) -> bool:
    cost = photos.tile_cost(*folders)
    if cost.tiles:
        say(
            f"Tiling {counted(cost.pictures, 'picture')} encodes up to {cost.tiles:,} tiles: about "
            f"{cost.effort:.0f} times as long as encoding the pictures took, "
            f"and {cost.bytes / 1e6:,.1f} MB."
        )
    is_asked = ask and cost.tiles and sys.stdin.isatty() and sys.stderr.isatty()
    return typer.confirm("Go on?", default=True, err=True) if is_asked else True


def _skipped_lines(skipped: Sequence[Skipped], limit: int) -> list[str]:
    """A line for each file, with the rarer reasons first so that a common one doesn't bury them."""
    frequency = Counter(reason for _, reason in skipped)
    ordered = sorted(skipped, key=lambda file: frequency[file.reason])
    rest = Counter(reason for _, reason in ordered[limit:]).most_common(limit)
    return [
        *(f"Skipped {path}: {reason}" for path, reason in ordered[:limit]),
        *(f"Skipped {count:,} more: {reason}" for reason, count in rest),
        *(["To list them all, run: rarefind status --skipped"] if rest else []),
    ]


def status(
    skipped: Annotated[bool, typer.Option("--skipped", help="List every skipped file.")] = False,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what the collection holds, and which files were skipped and why."""
    with open_collection(collection) as photos:
        report = photos.status()
    if as_json:
        return print_json(report)
    print_table(
        ["Collection", report.path],
        [
            ["Encoder", report.encoder],
            ["Images", f"{report.images:,}"],
            ["Missing", f"{report.missing:,}"],
            ["Regions", f"{report.regions:,}"],
            ["Concepts", f"{report.concepts:,}"],
            ["Marks", f"{report.marks:,}"],
            ["Skipped", f"{len(report.skipped):,}"],
            *(["Folder", folder] for folder in report.folders),
        ],
    )
    for line in _skipped_lines(report.skipped, len(report.skipped) if skipped else _SKIPPED_SHOWN):
        print(printable(line))
    return None


def relink(
    old: Annotated[str, typer.Argument(help="Where the folder was.")],
    new: Annotated[str, typer.Argument(help="Where it is now.")],
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Follow a folder or drive to its new path, without reading its files again."""
    with open_collection(collection) as photos:
        report = photos.relink(old, new)
    if as_json:
        return print_json(report)
    print(f"Relinked {counted(report.relinked, 'file')}.")
    if report.unconfirmed:
        print(f"{report.unconfirmed:,} more differ or are not there. Run: rarefind index")
    return None


def drop(
    folder: Annotated[str, typer.Argument(help="An indexed folder, or one inside it.")],
    collection: CollectionOption = None,
) -> None:
    """Take a folder out of the collection. Marks stay, and indexing it again undoes this."""
    with open_collection(collection) as photos:
        print(f"Dropped {counted(photos.drop(folder), 'image')}.")


def check(collection: CollectionOption = None, as_json: JsonOption = False) -> None:
    """Verify the collection, and rebuild damaged vectors and indexes. Marks are not touched."""
    with open_collection(collection) as photos:
        report = photos.check()
    if as_json:
        print_json(report)
    else:
        print(f"Checked {counted(report.vectors, 'vector')} and rebuilt {report.rebuilt:,}.")
    if report.unrepaired:
        say(
            f"{counted(len(report.unrepaired), 'image')} cannot be mended, such as "
            f"{report.unrepaired[0]}. Connect their drive or import their vectors, and check again."
        )
        raise typer.Exit(1)


def backup(
    file: Annotated[Path, typer.Argument(help="Such as birds.zip.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
    collection: CollectionOption = None,
) -> None:
    """Write all but the pictures to one file. The collection may be in use meanwhile."""
    with open_collection(collection) as photos:
        photos.backup(file, overwrite=overwrite)
    say(f"Backed up {photos.path} to {file}.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file from `rarefind backup`.")],
    collection: CollectionOption = None,
) -> None:
    """Make a collection from a backup. It never takes the place of one that exists."""
    from rarefind import Collection

    with Collection.restore(file, collection_path(collection)) as photos:
        concepts = counted(len(photos.concepts()), "concept")
        say(f"Restored {counted(len(photos), 'image')} and {concepts} to {photos.path}.")
