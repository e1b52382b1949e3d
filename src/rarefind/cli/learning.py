"""Commands that learn from the log, and carry concepts between collections."""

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
    printable,
)


def learn(
    rollback: Annotated[
        bool, typer.Option("--rollback", help="Go back to the model in use before.")
    ] = False,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn from all marks so far, so that new searches start better."""
    with open_collection(collection) as photos:
        if rollback:
            photos.rollback()
            models = photos.learned_models
            in_use = "The earlier model" if models else "No learned model"
            return print_json({"models": models}) if as_json else print(f"{in_use} is now in use.")
        report = photos.learn()
    if as_json:
        return print_json(report)
    print(report.reason)
    if report.gain is not None:
        print(
            f"Mean average precision of held-out searches: {report.before:.3f} without learning, "
            f"{report.after:.3f} with it ({report.gain:+.1%})."
        )
    if report.changed:
        return print(
            f"Now using what {counted(report.marks, 'mark')} taught; --rollback undoes this."
        )
    return print("Nothing was changed.")


def save(
    concept: ConceptArgument,
    file: Annotated[Path, typer.Argument(help="Such as heron.concept.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
    collection: CollectionOption = None,
) -> None:
    """Save a concept to a file, to load into another collection."""
    with open_collection(collection) as photos:
        photos.concept(concept).write(file, overwrite=overwrite)


def load(
    file: Annotated[Path, typer.Argument(help="A file from `rarefind save`.")],
    name: Annotated[str | None, typer.Option(help="A new name for the concept.")] = None,
    collection: CollectionOption = None,
) -> None:
    """Add a concept that was saved from a collection with the same encoder."""
    with open_collection(collection) as photos:
        print(f"Added the concept {printable(photos.load_concept(file, name).name)}.")
