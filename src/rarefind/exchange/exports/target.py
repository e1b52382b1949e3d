"""Where an export goes, in which format, and what came of it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, TypeGuard, cast

from rarefind.catalog.records import Skipped
from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.writing import new_file
from rarefind.media.sources import PathLike

Target = PathLike | BinaryIO
"""A path, or an open binary file, which need not be seekable."""

TABLE_FORMATS = ("csv", "tsv", "jsonl", "parquet")
FOLDER_FORMATS = ("copies", "links", "classes", "class-links", "xmp", "xmp-short")
FORMATS = (*TABLE_FORMATS, "coco", "zip", *FOLDER_FORMATS)

_FORMAT_OF_SUFFIX = {f".{name}": name for name in (*TABLE_FORMATS, "zip")} | {
    ".ndjson": "jsonl",
    ".pq": "parquet",
    ".json": "coco",
    "": "copies",
}


@dataclass(frozen=True)
class ExportReport:
    count: int
    """Rows or pictures exported."""
    format: str
    existing: int = 0
    """Those of `count` that an earlier export had already put into the folder."""
    skipped: list[Skipped] = field(default_factory=list)
    """Images left out because their files could not be had."""


def is_path(to: Target) -> TypeGuard[PathLike]:
    return isinstance(to, str | os.PathLike)


def chosen_format(to: Target, format: str | None, allowed: Sequence[str]) -> str:
    """The format that was asked for, or else the one that the name of `to` implies."""
    if format is None and is_path(to):
        is_folder = os.fspath(to).endswith(("/", os.sep)) or local_path(to).is_dir()
        format = _FORMAT_OF_SUFFIX.get("" if is_folder else Path(to).suffix.lower())
        if format not in allowed:
            raise InvalidInputError(
                f"The name {os.fspath(to)!r} does not say what to write. End it in .csv, .jsonl "
                f"or .parquet, or give a --format: {', '.join(allowed)}."
            )
    format = format or "csv"
    if format not in allowed:
        raise InvalidInputError(f"{format!r} is not one of the formats {', '.join(allowed)}.")
    if format in FOLDER_FORMATS and not is_path(to):
        raise InvalidInputError(f"The format {format} needs the path of a folder.")
    return format


def local_path(to: Target) -> Path:
    if not is_path(to) or not os.fspath(to) or "://" in os.fspath(to):
        raise InvalidInputError(f"{to!r} is not a path on this machine.")
    return Path(to).expanduser()


@contextmanager
def opened(to: Target, overwrite: bool, *, durable: bool = False) -> Iterator[BinaryIO]:
    if is_path(to):
        with new_file(local_path(to), overwrite=overwrite, durable=durable) as file:
            yield file
    else:
        yield cast(BinaryIO, to)
