"""Commands that take in the whole collection: its groups, and sorting it into classes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rarefind.cli.common import (
    CollectionOption,
    JsonOption,
    counted,
    open_collection,
    print_json,
    print_table,
    say,
)
from rarefind.errors import InvalidInputError

if TYPE_CHECKING:
    from rarefind import Sorting

SortingArgument = Annotated[str, typer.Argument(help="The sorting's name.", show_default=False)]


def overview(
    count: Annotated[int, typer.Option("--groups", "-n", min=1, help="How many.")] = 40,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """List groups of like pictures, each by its most typical one, to see what there is."""
    with open_collection(collection) as photos:
        groups = photos.overview(count)
        covers = photos.describe([group.cover for group in groups])
    if as_json:
        return print_json(groups)
    names = (next(iter(cover.paths), cover.id) for cover in covers)
    return print_table(["images", "cover"], zip((len(g.ids) for g in groups), names, strict=True))


def sort(
    name: SortingArgument,
    classes: Annotated[
        list[str] | None,
        typer.Argument(metavar="[CLASS...]", help="New classes: NAME, or NAME=DESCRIPTION."),
    ] = None,
    suggest: Annotated[
        int | None, typer.Option(metavar="N", help="List the images most worth naming.")
    ] = None,
    rename: Annotated[
        tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="Rename a class.")
    ] = None,
    merge: Annotated[
        tuple[str, str] | None, typer.Option(metavar="CLASS INTO", help="Join two classes.")
    ] = None,
    remove: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Take it out. It stays a concept.")
    ] = None,
    to: Annotated[
        Path | None, typer.Option(help="Export to a table, a zip file or class folders.")
    ] = None,
    unsorted: Annotated[
        bool, typer.Option("--unsorted", help="List or export only what fits no class.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Sort every picture into classes, and print how many each has."""
    described = {own: text or None for own, _, text in (c.partition("=") for c in classes or ())}
    with open_collection(collection) as photos:
        sorting = photos.sort(described, name) if described else photos.sorting(name)
        if rename:
            sorting.rename(*rename)
        if merge:
            sorting.merge(*merge)
        if remove:
            sorting.remove(remove)
        if to:
            report = sorting.export(to, unsorted=unsorted, overwrite=overwrite)
            say(f"Exported {counted(report.count, 'image')} to {to}.")
            for path, problem in report.skipped:
                say(f"Left out {path}: {problem}.")
        elif unsorted or suggest is not None:
            hits = sorting.unsorted() if suggest is None else sorting.suggest(suggest)
            rows = ([f"{h.probability:.0%}", _label(h.label), h.path or h.id] for h in hits)
            print_json(hits) if as_json else print_table(["chance", "class", "image"], rows)
        else:
            print_json(sorting.counts()) if as_json else _print_counts(sorting)


def label(
    name: SortingArgument,
    images: Annotated[list[str], typer.Argument(help="Ids or paths.", show_default=False)],
    classes: Annotated[
        list[str] | None, typer.Option("--as", metavar="CLASS", help="Repeat it for several.")
    ] = None,
    none: Annotated[bool, typer.Option("--none", help="They fit no class.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Withdraw their answers.")] = False,
    by: Annotated[str | None, typer.Option(help="Who answers. The default is your login.")] = None,
    collection: CollectionOption = None,
) -> None:
    """Name the class of some images in a sorting, which teaches all its classes."""
    if bool(classes) + none + clear != 1:
        raise InvalidInputError("Give one of --as CLASS, --none and --clear.")
    with open_collection(collection) as photos:
        sorting = photos.sorting(name)
        if clear:
            sorting.unmark(images, by)
        else:
            sorting.mark(dict.fromkeys(images, classes), by)
    say(f"{'Cleared' if clear else 'Named'} {counted(len(images), 'image')}.")


def _label(label: str | list[str] | None) -> str:
    return " + ".join(label) if isinstance(label, list) else label or "(unsorted)"


def _print_counts(sorting: Sorting) -> None:
    counts = sorting.counts()
    print_table(
        ["images", "named", "wrong?", "class"],
        ([f"{c.images:,}", f"{c.named:,}", f"{c.wrong:,.0f}", _label(c.name)] for c in counts),
    )
    say(f"About {sum(each.wrong for each in counts):,.0f} are probably still in the wrong class.")
