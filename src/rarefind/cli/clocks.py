"""The command that corrects a camera's clock."""

import re
from datetime import datetime, timedelta
from typing import Annotated

import typer

from rarefind.cli.common import (
    CollectionOption,
    JsonOption,
    open_collection,
    print_json,
    print_table,
    say,
)
from rarefind.errors import InvalidInputError

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_SHIFT = re.compile(r"[+-]?(\d{1,7}[dhms] ?){1,4}")
_TIMES = [f"%Y-%m-%d{between}%H:%M{seconds}" for between in " T" for seconds in (":%S", "")]


def clock(
    folder: Annotated[
        str | None, typer.Argument(help="The camera's folder. With --picture, that picture's.")
    ] = None,
    shift: Annotated[
        str | None, typer.Option(metavar="TIME", help="Add this to its times: 365d, -1h30m, 45s.")
    ] = None,
    picture: Annotated[
        str | None, typer.Option(metavar="IMAGE", help="A picture whose true time you know.")
    ] = None,
    taken: Annotated[
        datetime | None,
        typer.Option(formats=_TIMES, metavar="TIME", help='That time: "2024-05-01 14:30".'),
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Remove the correction.")] = False,
    collection: CollectionOption = None,
    as_json: JsonOption = False,
) -> None:
    """Correct a camera's clock for a folder, and list the corrections. No file is changed."""
    with open_collection(collection) as photos:
        match folder, shift, picture, taken, reset:
            case None, None, None, None, False:
                pass
            case str(folder), str(shift), None, None, False:
                photos.shift_clock(folder, _parsed(shift))
            case _, None, str(picture), datetime() as taken, False:
                photos.set_clock(picture, taken, folder)
            case str(folder), None, None, None, True:
                photos.reset_clock(folder)
            case _:
                raise InvalidInputError(
                    "Give a FOLDER with --shift or --reset, or give --picture with --taken."
                )
        corrections = photos.clocks()
    if as_json:
        print_json(corrections)
    elif corrections:
        rows = ((_spelled(each.seconds), f"{each.images:,}", each.folder) for each in corrections)
        print_table(["shift", "images", "folder"], rows)
    else:
        say("No clock is corrected.")


def _parsed(shift: str) -> timedelta:
    if not _SHIFT.fullmatch(shift):
        raise InvalidInputError(f"{shift!r} is not a shift. Write it as 365d, -1h30m or 45s.")
    seconds = sum(int(count) * _UNITS[unit] for count, unit in re.findall(r"(\d+)(\w)", shift))
    return timedelta(seconds=-seconds if shift.startswith("-") else seconds)


def _spelled(seconds: int) -> str:
    parts, rest = "", abs(seconds)
    for unit, length in _UNITS.items():
        count, rest = divmod(rest, length)
        parts += f"{count}{unit}" if count else ""
    return ("-" if seconds < 0 else "+") + (parts or "0s")
