"""What an import did, and the one transaction in which it does it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.cells import printable
from rarefind.exchange.formats.source import Source
from rarefind.store import Store
from rarefind.store.imports import Changes


@dataclass(frozen=True)
class ImportReport:
    """Counts are of marks, vectors, boxes or metadata values, whichever was imported."""

    added: int
    unchanged: int
    """Already in the collection."""
    replaced: int = 0
    """Those of `added` that took the place of another answer or value."""
    concepts: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """The images that were passed over, as the file names them."""
    ignored_columns: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """The rows or entries that were left out, each with its place and the reason."""
    notes: list[str] = field(default_factory=list)
    """What was mended or decided on the way."""
    number: int | None = field(default=None, compare=False)
    """For `undo_import`. None if nothing was changed."""

    def with_remarks(self, source: Source) -> ImportReport:
        return replace(
            self,
            unknown=source.unknown,
            ignored_columns=source.ignored_columns,
            problems=list(dict.fromkeys(source.problems)),
            notes=source.notes,
        )


class _OnlyAPreviewError(Exception):
    pass


@contextmanager
def transaction(store: Store, preview: bool) -> Iterator[None]:
    """A `preview` is rolled back, so that it reports just what the real thing would."""
    with suppress(_OnlyAPreviewError), store.database.writing():
        yield
        if preview:
            raise _OnlyAPreviewError


@contextmanager
def importing(store: Store, kind: str, path: Path, preview: bool) -> Iterator[Changes]:
    name = printable(os.path.abspath(path))
    with transaction(store, preview), store.imports.recording(kind, name) as changes:
        yield changes
    if preview:
        changes.number = None


def nothing_to_import(source: Source, lack: str) -> InvalidInputError:
    """For a source of which nothing is left, with the first reason if there is one."""
    if not (problems := source.problems):
        return InvalidInputError(f"{source.path} holds no {lack}.")
    others = f" {len(problems) - 1:,} more cannot be used." if problems[1:] else ""
    return InvalidInputError(f"Nothing was imported: {source.path}, {problems[0]}{others}")
