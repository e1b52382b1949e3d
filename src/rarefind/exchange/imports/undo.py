"""Take an import back as a whole."""

from dataclasses import dataclass, field

from rarefind.errors import NotFoundError
from rarefind.exchange.imports.report import transaction
from rarefind.store import Store
from rarefind.store.imports import ImportRecord
from rarefind.store.searches import now

_REMAINS = {
    "boxes": "Its boxes ({:,}) stay as regions. They are no marks and teach nothing, but a search "
    "still looks in them.",
    "vectors": "Its vectors ({:,}) stay, since a vector is never removed. To be without them, "
    "restore a backup.",
}


@dataclass(frozen=True)
class ImportInfo:
    number: int
    kind: str
    source: str
    time: str
    added: int
    undone: bool


@dataclass(frozen=True)
class UndoReport:
    number: int
    marks: int
    """Withdrawn, or changed back to the answer that they replaced."""
    values: int
    """Of metadata, likewise."""
    concepts: list[str] = field(default_factory=list)
    """Those that the import had made, now deleted."""
    remains: list[str] = field(default_factory=list)
    """What stays, and why."""


def list_imports(store: Store) -> list[ImportInfo]:
    return [
        ImportInfo(each.number, each.kind, each.source, each.time, each.added, bool(each.undone))
        for each in store.imports.all()
    ]


def undo_import(store: Store, number: int | None, preview: bool) -> UndoReport:
    with transaction(store, preview):
        record, time = _standing(store, number), now()
        marks, marks_left = store.imports.withdraw_marks(record, time)
        values, values_left = store.imports.restore_values(record)
        deleted, kept = _delete_searches(store, record)
        store.imports.set_undone(record, time)
        has_taught = marks and store.models.tokens()
    remains = [
        record.kind in _REMAINS and record.added and _REMAINS[record.kind].format(record.added),
        marks_left and f"Pictures that were marked again since keep that mark: {marks_left:,}.",
        values_left and f"Values that a later import changed stay: {values_left:,}.",
        kept and f"Concepts that have other marks stay: {', '.join(kept)}.",
        has_taught and "What was learned from the log stays until it is learned from again.",
    ]
    return UndoReport(record.number, marks, values, deleted, [str(r) for r in remains if r])


def _standing(store: Store, number: int | None) -> ImportRecord:
    standing = [record for record in store.imports.all() if not record.undone]
    for record in reversed(standing):
        if number in (None, record.number):
            return record
    which = "" if number is None else f" with the number {number}"
    raise NotFoundError(f"There is no import{which} left to undo.")


def _delete_searches(store: Store, record: ImportRecord) -> tuple[list[str], list[str]]:
    """Those that it made go unless they have other marks. Names the concepts of both sorts."""
    counts = store.marks.counts() if record.searches else {}
    deleted, kept = [], []
    for search in map(store.searches.require, record.searches):
        if search.deleted:
            continue
        if any(counts.get(search.key, ())):
            kept.append(search.name)
        else:
            store.searches.delete(search.key)
            deleted.append(search.name)
    return sorted(filter(None, deleted)), sorted(filter(None, kept))
