"""The command that compares the papers' methods on a collection's own marks."""

from pathlib import Path
from typing import Annotated, Any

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
from rarefind.errors import import_extra


def evaluate(
    concepts: Annotated[
        list[str] | None, typer.Argument(help="The concepts to measure. The default is all.")
    ] = None,
    all_images: Annotated[
        bool, typer.Option("--all-images", help="Count images with no mark at all as no.")
    ] = False,
    plots: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", file_okay=False, help="Write figures into this folder."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the images held out.")] = 0,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare ranking methods and learned metrics, with your marks as the labels."""
    from rarefind import evaluation

    if plots:
        import_extra("matplotlib", "plots")  # Before the wait, not after it.
    with open_collection(collection) as photos:
        result = evaluation.evaluate(
            photos,
            concepts or (),
            all_images=all_images,
            seed=seed,
            on_method=lambda name: say(f"Measuring: {name}"),
        )
    if result.left_out:
        say(f"Too few marks to measure: {', '.join(result.left_out)}")
    if as_json:
        print_json(result.summary())
    else:
        _print_tables(result.summary())
    for path in result.save_plots(plots) if plots else ():
        say(f"Wrote {path}")


def _print_tables(summary: dict[str, Any]) -> None:
    size = (
        f"{counted(len(summary['concepts']), 'concept')} on {counted(summary['images'], 'image')}"
    )
    print(f"{size}, half of them held out. An image not marked yes counts as no.\n")
    print_table(
        ["method", "MAP", "AUC", "concepts won"],
        (
            [method, f"{each['map']:.3f}", f"{each['auc']:.3f}", f"{each['share_won']:.0%}"]
            for method, each in summary["classifiers"].items()
        ),
    )
    if galleries := summary["precision_at_20"]:
        print(
            "\nPrecision of the 20 nearest to an example, after learning from part of the marks.\n"
        )
        methods = next(iter(galleries.values()))
        print_table(
            ["metric", *galleries],
            ([name, *(f"{each[name]:.3f}" for each in galleries.values())] for name in methods),
        )
