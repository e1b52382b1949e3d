"""The options that limit a search."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from rarefind.cli.common import listed_names
from rarefind.errors import InvalidInputError

if TYPE_CHECKING:
    from rarefind.catalog.filters import Filters


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the options of `_gather` in the place of a command's `filters`."""
    # `Filters` is imported for type checkers alone, to keep the start quick.
    signature = functools.partial(inspect.signature, annotation_format=Format.FORWARDREF)
    options = signature(_gather).parameters
    own = list(signature(command).parameters.values())
    at = [parameter.name for parameter in own].index("filters")
    offered = [*own[:at], *options.values(), *own[at + 1 :]]

    @functools.wraps(command, assigned=["__name__", "__doc__"])
    def run(**given: Any) -> None:
        command(filters=_gather(**{name: given.pop(name) for name in options}), **given)

    run.__signature__ = inspect.Signature(offered)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in offered}
    return run


def _option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Filters")


def _gather(
    *,
    folder: Annotated[str | None, _option("Only images in this folder.")] = None,
    taken_from: Annotated[
        str | None, _option("Taken from this date on: 2021-05-03.", "DATE")
    ] = None,
    taken_to: Annotated[str | None, _option("Taken up to the end of this date.", "DATE")] = None,
    camera: Annotated[str | None, _option("Taken with this camera.")] = None,
    where: Annotated[list[str] | None, _option("With this metadata.", "COLUMN=VALUE")] = None,
    without: Annotated[
        Path | None, _option("Leave out the ids or paths listed here.", "FILE")
    ] = None,
    without_concept: Annotated[
        list[str] | None, _option("Leave out this concept's matches.", "NAME")
    ] = None,
) -> Filters:
    """The filters that were given, and no others."""
    columns: dict[str, list[str]] = {}
    for condition in where or []:
        column, equals, value = condition.partition("=")
        if not equals:
            raise InvalidInputError(f"--where takes COLUMN=VALUE, not {condition!r}.")
        columns.setdefault(column.strip(), []).append(value.strip())
    filters: Filters = {
        "folder": folder,
        "taken_from": taken_from,
        "taken_to": taken_to,
        "camera": camera,
        "where": columns,
        "without": listed_names(without.read_bytes()) if without else None,
        "without_concepts": without_concept,
    }
    return cast("Filters", {name: value for name, value in filters.items() if value})
