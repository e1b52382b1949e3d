"""Commands that say when a search is finished, and check it."""

from pathlib import Path
from typing import Annotated

import typer

from rarefind.cli.common import (
    CollectionOption,
    ConceptArgument,
    JsonOption,
    counted,
    open_collection,
    print_json,
    say,
)
from rarefind.cli.searching import NullOption, print_hits

USUAL_AUDIT = 100


def remaining(
    concept: ConceptArgument, collection: CollectionOption = None, as_json: JsonOption = False
) -> None:
    """Say how many matches of a concept are still unmarked, and whether you can stop."""
    with open_collection(collection) as photos:
        left = photos.concept(concept).remaining()
    if as_json:
        return print_json(left)
    if left.state in ("searching", "all found"):
        print(
            f"About {left.estimate:,.0f} still unmarked "
            f"(90% interval: {left.low:,} to {left.high:,})."
        )
    return print(left.advice)


def audit(
    concept: ConceptArgument,
    size: Annotated[
        int | None,
        typer.Option("--size", "-n", help=f"Draw a new sample. The first has {USUAL_AUDIT}."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the figures and method as text.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the report.")] = False,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
    null: NullOption = False,
) -> None:
    """Print a random sample to mark; once it is marked, the matches' precision and recall."""
    from rarefind.exchange.audit_report import summary

    with open_collection(collection) as photos:
        search = photos.concept(concept)
        if report is not None:
            search.write_audit_report(report, overwrite=overwrite)
        hits = search.audit(size)
        accuracy = None if hits else search.accuracy()
        if accuracy and not accuracy.audited:
            hits = search.audit(USUAL_AUDIT)
    if hits:
        print_hits(hits, as_json, null, blind=True)
        say(f"Answer {counted(len(hits), 'image')} with `rarefind mark`, and run this again.")
    elif as_json:
        print_json(accuracy)
    elif accuracy:
        print(*summary(accuracy), sep="\n")


def cutoff(
    concept: ConceptArgument,
    score: Annotated[float | None, typer.Option(help="Set it to this score.")] = None,
    recall: Annotated[
        float | None, typer.Option(help="Keep it low enough for this recall, such as 0.95.")
    ] = None,
    automatic: Annotated[bool, typer.Option("--automatic", help="Leave it to the marks.")] = False,
    collection: CollectionOption = None,
) -> None:
    """Print or choose the score from which an unmarked image is a match."""
    with open_collection(collection) as photos:
        search = photos.concept(concept)
        if automatic or score is not None or recall is not None:
            search.set_cutoff(score, recall=recall)
        print(
            f"The cutoff is {search.cutoff:.3f}, which gives {search.accuracy().matches:,} matches."
        )
