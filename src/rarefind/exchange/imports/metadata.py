"""Attach a source's columns, such as site or licence, to the images that it names."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.cells import composed
from rarefind.exchange.formats.source import Source
from rarefind.exchange.formats.table import plain_name, some
from rarefind.exchange.imports.findings import Cell, Findings
from rarefind.exchange.imports.report import ImportReport, importing, nothing_to_import
from rarefind.store import Store
from rarefind.store.imports import Changes
from rarefind.store.metadata import joined

ANNOTATED = "annotated"
"""The column of the names that people gave, where they are not imported as marks."""

Columns = dict[str, dict[int, str]]


class Counts(NamedTuple):
    added: int
    unchanged: int
    replaced: int


def import_metadata(
    store: Store, source: Source, wanted: Sequence[str] | None, skip_unknown: bool, preview: bool
) -> ImportReport:
    """Store text under lower-case names. An empty cell leaves an earlier value as it is."""
    findings = Findings.read(store, source, skip_unknown)
    unlisted = (each for each in findings.of_people() if not each.values)
    names = [*findings.detected(source), *findings.names_as(ANNOTATED, unlisted, source)]
    columns = as_columns(findings.values()) | as_columns(names)
    if wanted:
        columns = _chosen(source, findings, columns, wanted)
    if not columns:
        raise nothing_to_import(source, "column beside the one that names the images")
    with importing(store, "metadata", source.path, preview) as changes:
        counts = store_values(store, columns, changes)
        changes.added = counts.added
    return ImportReport(*counts, number=changes.number).with_remarks(source)


def as_columns(cells: Iterable[Cell]) -> Columns:
    """An image with several rows, as for two species, keeps all their values."""
    written: Columns = defaultdict(dict)
    further: dict[tuple[str, int], list[str]] = defaultdict(list)
    for row, name, text in cells:
        if written[name].setdefault(row, text) != text:
            further[name, row].append(text)
    for (name, row), texts in further.items():
        written[name][row] = joined([written[name][row], *texts])
    return {composed(name).lower(): column for name, column in written.items()}


def store_values(store: Store, columns: Columns, changes: Changes) -> Counts:
    added = replaced = 0
    for name, column in columns.items():
        before = store.metadata.in_column(name, list(column))
        if new := sorted(row for row, text in column.items() if before.get(row) != text):
            store.metadata.set((row, name, column[row]) for row in new)
            changes.earlier_values[name] = {row: before.get(row) for row in new}
        added += len(new)
        replaced += len(before.keys() & new)
    return Counts(added, sum(map(len, columns.values())) - added, replaced)


def _chosen(source: Source, findings: Findings, columns: Columns, wanted: Sequence[str]) -> Columns:
    empty = (name.lower() for name, _ in findings.annotations[0].values) if columns else ()
    known = {plain_name(name): name for name in (*empty, *columns)}
    for name in wanted:
        if plain_name(name) not in known:
            raise InvalidInputError(
                f"{source.path} has no column named {name!r}. It has {some([*known.values()])}."
            )
    kept = set(map(plain_name, wanted))
    source.ignored_columns += [name for key, name in known.items() if key not in kept]
    return {name: column for name, column in columns.items() if plain_name(name) in kept}
