"""Where an export goes, in which format, and what came of it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, TypeGuard, cast

import pyarrow as pa

from rarefind.catalog.records import Skipped
from rarefind.errors import InvalidInputError, NotFoundError
from rarefind.exchange.formats.writing import new_file, write_table
from rarefind.media.sources import PathLike

Target = PathLike | BinaryIO
"""A path, or an open binary file, which need not be seekable."""

STREAMED_FORMATS = ("csv", "tsv", "jsonl", "parquet")
TABLE_FORMATS = (*STREAMED_FORMATS, "xlsx")

_FORMAT_OF_SUFFIX = {f".{name}": name for name in (*TABLE_FORMATS, "zip")} | {
    ".ndjson": "jsonl",
    ".pq": "parquet",
    ".json": "coco",
    "": "copies",
}


@dataclass(frozen=True)
class ExportReport:
    count: int
    """Rows or files exported."""
    format: str
    existing: int = 0
    """Those of `count` that an earlier export had already put into the folder."""
    skipped: list[Skipped] = field(default_factory=list)
    """Images that this format needs more of than could be had, such as their files."""


@dataclass(frozen=True)
class Export[Report: ExportReport]:
    """What an export will hold, and the ways in which it can be written."""

    report: Report
    to_file: Callable[[BinaryIO], object] | None = None
    to_folder: Callable[[Path], int] | None = None
    """Counts the files that were there already."""

    def write(self, to: Target, overwrite: bool = False) -> Report:
        """`overwrite` lets a single file be replaced. Nothing in a folder ever is."""
        report = self.report
        if report.skipped and not report.count:
            path, problem = report.skipped[0]
            raise NotFoundError(f"No picture could be exported. The first is {path}: {problem}.")
        is_archive = not is_path(to) or Path(to).suffix.lower() == ".zip"
        if self.to_file and (is_archive or not self.to_folder):
            with opened(to, overwrite) as file:
                self.to_file(file)
            return report
        if not (self.to_folder and is_path(to)):
            raise InvalidInputError(f"The format {report.format} needs the path of a folder.")
        return replace(report, existing=self.to_folder(local_path(to)))


def table_export[Report: ExportReport](
    report: Report, parts: Callable[[], Iterable[pa.Table]]
) -> Export[Report]:
    return Export(report, lambda file: write_table(parts(), file, report.format))


def is_path(to: Target) -> TypeGuard[PathLike]:
    return isinstance(to, str | os.PathLike)


def chosen_format(to: Target, format: str | None, allowed: Sequence[str]) -> str:
    """The format that was asked for, or else the one that the name of `to` implies."""
    if format is None and is_path(to):
        is_folder = os.fspath(to).endswith(("/", os.sep)) or local_path(to).is_dir()
        format = _FORMAT_OF_SUFFIX.get("" if is_folder else Path(to).suffix.lower())
        if format not in allowed:
            raise InvalidInputError(
                f"The name {os.fspath(to)!r} does not say what to write. End it in .csv or "
                f".parquet, or give a --format: {', '.join(allowed)}."
            )
    format = format or "csv"
    if format not in allowed:
        raise InvalidInputError(f"{format!r} is not one of the formats {', '.join(allowed)}.")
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
