"""What the commands share: their common options, and how they print."""

import codecs
import dataclasses
import json
import locale
import os
import re
import string
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from platformdirs import user_data_path

if TYPE_CHECKING:
    from rarefind import Collection
    from rarefind.indexing.report import OnProgress

CollectionOption = Annotated[
    Path | None,
    typer.Option(
        "--collection",
        "-c",
        envvar="RAREFIND_COLLECTION",
        help="The collection's folder. The default is in your data folder.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
EncoderOption = Annotated[
    str | None,
    typer.Option(
        help="For a new collection: siglip2 (the default), dinov2, classic, external, "
        "a model folder or a Hugging Face name."
    ),
]
ConceptArgument = Annotated[str, typer.Argument(help="The concept's name.", show_default=False)]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")
]


def collection_path(path: Path | None) -> Path:
    return path or user_data_path("rarefind") / "default.rarefind"


def open_collection(path: Path | None) -> Collection:
    from rarefind import Collection

    return Collection(collection_path(path), create=False)


@contextmanager
def creating_collection(path: Path | None, encoder: str | None = None) -> Iterator[Collection]:
    """Open or make a collection. If the command fails, one that it made and left empty goes."""
    from rarefind import Collection

    is_new = not Collection.exists(collection_path(path))
    with Collection(collection_path(path), encoder) as collection:
        try:
            yield collection
        except BaseException:
            if is_new:
                collection.discard_if_empty()
            raise


@contextmanager
def cluster_client(scheduler: str | None) -> Iterator[Any]:
    if scheduler is None:
        yield None
        return
    from rarefind.indexing.cluster import connect

    with connect(scheduler) as client:
        yield client


def print_json(value: object) -> None:
    """Print dataclasses, lists and plain values. Dates and paths become text."""

    def plain(other: Any) -> object:
        return vars(other) if dataclasses.is_dataclass(other) else str(other)

    print(json.dumps(value, default=plain))


def printable(text: object) -> str:
    """Users' text with control characters escaped, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def say(message: str) -> None:
    """A line for the person, on stderr, where it stays out of pipes."""
    print(printable(message), file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns. The last is never padded or cut, so that a path can be copied whole."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows) if row]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths, strict=True)).rstrip())


def print_names(names: Iterable[str], null: bool) -> None:
    """One path a line, byte for byte. With `null`, each ends in NUL instead."""
    end = b"\0" if null else b"\n"
    sys.stdout.buffer.write(b"".join(os.fsencode(name) + end for name in names))


def listed_names(content: bytes) -> list[str]:
    """The ids or paths in a file, one a line or each ended by NUL, as `print_names` writes them."""
    text = _decoded(content)
    names = text.split("\0") if text.endswith("\0") else re.split("[\r\n]", text)
    return list(filter(None, (name.strip(string.whitespace).strip('"') for name in names)))


def _decoded(content: bytes) -> str:
    """Windows PowerShell writes UTF-16 with `>`, and the code page with `Set-Content`."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    try:
        return os.fsdecode(content.removeprefix(codecs.BOM_UTF8))
    except UnicodeDecodeError:
        return content.decode(locale.getencoding(), "replace")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    """Show each stage with its rate and time left, unless stderr is not a terminal."""
    if not sys.stderr.isatty():
        yield lambda progress: None
        return
    from rarefind.cli.progress import stage_bar

    with stage_bar() as show:
        yield show
