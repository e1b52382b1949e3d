"""The options that limit a search."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from rarefind.cli.common import listed_names
from rarefind.errors import InvalidInputError

if TYPE_CHECKING:
    from rarefind.catalog.filters import Filters

_PANEL = "Filters"

Folder = Annotated[
    str | None, typer.Option(help="Only images in this folder.", rich_help_panel=_PANEL)
]
TakenFrom = Annotated[
    str | None,
    typer.Option(
        metavar="DATE", help="Taken from this date on: 2021-05-03.", rich_help_panel=_PANEL
    ),
]
TakenTo = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="Taken up to the end of this date.", rich_help_panel=_PANEL),
]
Camera = Annotated[str | None, typer.Option(help="Taken with this camera.", rich_help_panel=_PANEL)]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE", help="With this metadata.", rich_help_panel=_PANEL),
]
Without = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Leave out the ids or paths listed here.", rich_help_panel=_PANEL
    ),
]
WithoutConcept = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Leave out this concept's matches.", rich_help_panel=_PANEL),
]


def gather_filters(
    folder: str | None,
    taken_from: str | None,
    taken_to: str | None,
    camera: str | None,
    where: list[str] | None,
    without: Path | None,
    without_concept: list[str] | None,
) -> "Filters":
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
