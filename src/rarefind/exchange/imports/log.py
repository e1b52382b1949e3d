"""Add another system's log of searches, or one that rarefind exported, to the collection's."""

import re
from collections import Counter

from rarefind.encoders import Encoder
from rarefind.exchange.formats.label_columns import KNOWN_COLUMNS
from rarefind.exchange.formats.logs import SEARCH_COLUMNS, LogEntry, LoggedSearch, read_log
from rarefind.exchange.formats.picture_table import PictureTable
from rarefind.exchange.formats.source import Source
from rarefind.exchange.imports.labels import concept_key
from rarefind.exchange.imports.pictures import find_pictures
from rarefind.exchange.imports.report import ImportReport, importing, nothing_to_import
from rarefind.indexing.examples import indexed_example
from rarefind.store import Mark, Origin, SearchRecord, Store
from rarefind.store.marks import ORIGINS
from rarefind.store.searches import now

_UNKNOWN_USER = "imported"
_ORIGINS: dict[str, Origin] = {origin: origin for origin in ORIGINS}
_OWN_KEY = re.compile(r"[0-9a-f]{16}|log:.*", re.DOTALL)


def import_log(
    store: Store, encoder: Encoder, source: Source, skip_unknown: bool, preview: bool
) -> ImportReport:
    """A search keeps its identity between imports, so a grown log adds only its new rows."""
    table, pictures, _ = PictureTable.read(source, (*KNOWN_COLUMNS, *SEARCH_COLUMNS))
    entries, searches = read_log(table, source.leave_out)
    positions = sorted((entry.position for entry in entries), reverse=True)
    places = {pictures[position]: table.rows[position][0] for position in positions}
    images = find_pictures(store, source, dict(reversed(places.items())), skip_unknown)
    known = [
        (entry, rows[0]) for entry in entries if (rows := images.get(pictures[entry.position]))
    ]
    if not known:
        raise nothing_to_import(source, "marks")

    # Before the lock is taken, since a concept's text may need the model.
    last_import = {key: record for record in store.imports.all() for key in record.searches}
    undone = {key for key, record in last_import.items() if record.undone}
    records = {
        name: _record(store, encoder, name, searches[name], undone)
        for name in dict.fromkeys(entry.search for entry, _ in known)
    }
    with importing(store, "log", source.path, preview) as changes:
        search_keys = {name: _save(store, record) for name, record in records.items()}
        new = _new_marks(store, known, search_keys)
        store.marks.append(new)
        changes.added = len(new)
    concepts = sorted({record.name for record in records.values() if record.name})
    report = ImportReport(len(new), len(known) - len(new), 0, concepts, number=changes.number)
    return report.with_remarks(source)


def _record(
    store: Store, encoder: Encoder, name: str, search: LoggedSearch, undone: set[str]
) -> SearchRecord:
    """The stored search that a log's search stands for, or a new one with its query."""
    key = name if _OWN_KEY.fullmatch(name) else f"log:{name}"
    concept = "" if search.deleted else search.concept
    stored = store.searches.get(key)
    if stored and stored.deleted and key in undone:  # An undo deleted it, and no person.
        stored = None
    if stored := stored or store.searches.named(concept):
        return stored
    examples = store.images.rows_of(search.examples)
    has_text = search.text and concept and encoder.reads_text
    return SearchRecord(
        key=key,
        name=concept or None,
        deleted=search.deleted,
        text=search.text or None,
        vector=encoder.encode_text(search.text) if has_text else None,
        new_examples=[indexed_example(store, row) for row in examples.values()],
    )


def _save(store: Store, record: SearchRecord) -> str:
    stored = store.searches.get(record.key)
    if stored and stored.deleted == record.deleted:
        return record.key
    if record.name:
        return concept_key(store, record.name, record)
    store.searches.add(record)
    if record.deleted:
        store.searches.delete(record.key)
    else:
        store.searches.set_name(record.key, None)
    return record.key


def _new_marks(
    store: Store, entries: list[tuple[LogEntry, int]], search_keys: dict[str, str]
) -> list[Mark]:
    """The entries that the log lacks, apart from any that would overrule a later mark."""
    logged: Counter[tuple[object, ...]] = Counter()
    latest: dict[tuple[str, int], str] = {}
    marked = {key for key in search_keys.values() if store.marks.last_number(key)}
    undone = [record for record in store.imports.all() if record.undone]
    void = {batch for record in undone for batch in range(*record.batches)}
    undo_times = {record.undone for record in undone}
    for mark in store.marks.log() if marked else ():
        if mark.search in marked and mark.batch not in void and mark.time not in undo_times:
            logged[mark[:4]] += 1
            logged[mark[:5]] += 1
            latest[mark[:2]] = mark.time
    new, import_time = [], now()
    for entry, image in entries:
        origin = _ORIGINS.get(entry.origin, "log")
        author, time = entry.user or _UNKNOWN_USER, entry.time
        key = search_keys[entry.search]
        mark = Mark(key, image, entry.relevant, author, time or import_time, origin, entry.boxes)
        if logged and logged[identity := mark[:5] if time else mark[:4]]:
            logged[identity] -= 1
        elif not latest or latest.get(mark[:2], "") <= mark.time:
            new.append(mark)
    return new
