"""Commands that search, mark and manage concepts."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from rarefind.cli.common import (
    CollectionOption,
    ConceptArgument,
    JsonOption,
    counted,
    open_collection,
    print_json,
    print_names,
    print_table,
    say,
)
from rarefind.cli.filters import with_filters
from rarefind.errors import InvalidInputError

if TYPE_CHECKING:
    from rarefind import Hits
    from rarefind.catalog.filters import Filters

NullOption = Annotated[
    bool, typer.Option("--null", "-0", help="End each path with NUL, for xargs -0.")
]
TopOption = Annotated[int, typer.Option("--top", "-n", min=1, help="How many hits to print.")]

_MARKS = {True: "yes", False: "no", None: ""}


@with_filters
def search(
    text: Annotated[str | None, typer.Argument(help="What the pictures show.")] = None,
    like: Annotated[
        list[str] | None, typer.Option(metavar="IMAGE", help="An example: an id or any picture.")
    ] = None,
    concept: Annotated[str | None, typer.Option(metavar="NAME", help="Rank by a concept.")] = None,
    top: TopOption = 20,
    unmarked: Annotated[bool, typer.Option("--unmarked", help="Leave out marked images.")] = False,
    save: Annotated[
        str | None, typer.Option(metavar="NAME", help="Make a concept of this search.")
    ] = None,
    estimator: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="default, or gmm-subspace. A concept keeps the choice."),
    ] = None,
    *,
    filters: Filters,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
    null: NullOption = False,
) -> None:
    """Print the best hits for a text, examples, or a concept."""
    with open_collection(collection) as photos:
        if concept is None:
            found = photos.search(text, like or (), **filters)
        elif text or like or save:
            raise InvalidInputError(
                "A concept has its own query: leave out TEXT, --like and --save."
            )
        else:
            found = photos.concept(concept).narrowed(**filters)
        if estimator is not None:
            found.use(estimator)
        hits = found.top(top, unmarked)
        if save is not None:
            found.save(save)
    print_hits(hits, as_json, null)


def suggest(
    concept: ConceptArgument,
    top: TopOption = 10,
    doubted: Annotated[
        bool, typer.Option("--doubted", help="Print the marks that may be slips instead.")
    ] = False,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
    null: NullOption = False,
) -> None:
    """Print the unmarked images that are most worth marking next."""
    with open_collection(collection) as photos:
        found = photos.concept(concept)
        print_hits(found.doubted(top) if doubted else found.suggest(top), as_json, null)


def mark(
    concept: ConceptArgument,
    yes: Annotated[list[str] | None, typer.Option(metavar="IMAGE", help="Shows it.")] = None,
    no: Annotated[list[str] | None, typer.Option(metavar="IMAGE", help="Does not.")] = None,
    clear: Annotated[list[str] | None, typer.Option(metavar="IMAGE", help="Undo a mark.")] = None,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who marks. The default is your login name.")
    ] = None,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer yes or no for images, each named by its id or path."""
    with open_collection(collection) as photos:
        found = photos.concept(concept)
        if not (yes or no or clear):
            raise InvalidInputError("Name an image with --yes, --no or --clear.")
        found.mark(yes or (), no or (), by, clear=clear or ())
        answers = list(found.marks.values())
    counts = {"yes": answers.count(True), "no": answers.count(False)}
    if as_json:
        print_json(counts)
    else:
        print(
            f"{counted(len(answers), 'mark')} in all: {counts['yes']:,} yes, {counts['no']:,} no."
        )


def concepts(
    rename: Annotated[
        tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="Rename a concept.")
    ] = None,
    delete: Annotated[str | None, typer.Option(metavar="NAME", help="Delete a concept.")] = None,
    restore: Annotated[str | None, typer.Option(metavar="NAME", help="Undo a deletion.")] = None,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the concepts, or rename, delete or restore one."""
    with open_collection(collection) as photos:
        if rename:
            photos.concept(rename[0]).save(rename[1])
        if delete:
            photos.concept(delete).delete()
            say("Deleted. To undo that, use --restore.")
        if restore:
            photos.restore_concept(restore)
        found = photos.concepts()
    if as_json:
        print_json(found)
    elif found:
        rows = ([each.name, each.yes, each.no, each.text or ""] for each in found)
        print_table(["concept", "yes", "no", "text"], rows)
    else:
        say('There are no concepts. Make one with: rarefind search "a heron" --save heron')


def print_hits(hits: Hits, as_json: bool, null: bool, *, blind: bool = False) -> None:
    """`blind` keeps the scores from a person, whose answers they would sway."""
    if as_json:
        print_json(hits)
    elif null or blind or not sys.stdout.isatty():
        # Down a pipe, a path with a line break would read as two, so its id stands for it.
        print_names(
            (hit.path if hit.path and (null or "\n" not in hit.path) else hit.id for hit in hits),
            null,
        )
    elif hits:
        print_table(
            ["score", "chance", "mark", "image"],
            (
                [f"{hit.score:.3f}", f"{hit.probability:.0%}", _MARKS[hit.mark], hit.path or hit.id]
                for hit in hits
            ),
        )
    else:
        say("No images to show.")
