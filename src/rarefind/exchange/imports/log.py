"""Add another system's log of searches, or one that rarefind exported, to the collection's."""

import re
from collections import Counter
from pathlib import Path

from rarefind.encoders import Encoder
from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.marks import KNOWN_COLUMNS, LogEntry, LoggedSearch, read_log
from rarefind.exchange.imports.labels import concept_key
from rarefind.exchange.imports.references import find_images, read_image_table
from rarefind.exchange.imports.report import ImportReport, allowed_unknown, importing
from rarefind.indexing.examples import indexed_example
from rarefind.media.sources import PathLike
from rarefind.store import Mark, Origin, SearchRecord, Store
from rarefind.store.marks import ORIGINS
from rarefind.store.searches import now

_UNKNOWN_USER = "imported"
_ORIGINS: dict[str, Origin] = {origin: origin for origin in ORIGINS}
_OWN_KEY = re.compile(r"[0-9a-f]{16}|log:.*", re.DOTALL)


def import_log(
    store: Store,
    encoder: Encoder,
    source: PathLike,
    image_column: str | None,
    skip_unknown: bool,
    preview: bool,
) -> ImportReport:
    """A search keeps its identity between imports, so a grown log adds only its new rows."""
    source = Path(source).expanduser()
    table, keys = read_image_table(source, image_column, KNOWN_COLUMNS)
    entries, searches = read_log(table)
    if not entries:
        raise InvalidInputError(f"{source} holds no marks.")
    images, unknown = find_images(store, table, keys, {entry.position for entry in entries})
    known = [(entry, row) for entry in entries if (row := images[entry.position]) is not None]
    passed_over = allowed_unknown(source, unknown, any_known=bool(known), skip=skip_unknown)

    # Before the lock is taken, since a concept's text may need the model.
    records = {
        name: _record(store, encoder, name, searches[name])
        for name in dict.fromkeys(entry.search for entry, _ in known)
    }
    with importing(store, preview):
        search_keys = {name: _save(store, record) for name, record in records.items()}
        new = _new_marks(store, known, search_keys)
        store.marks.append(new)
    concepts = sorted({record.name for record in records.values() if record.name})
    return ImportReport(len(new), len(known) - len(new), concepts=concepts, unknown=passed_over)


def _record(store: Store, encoder: Encoder, name: str, search: LoggedSearch) -> SearchRecord:
    """The stored search that a log's search stands for, or a new one with its query."""
    key = name if _OWN_KEY.fullmatch(name) else f"log:{name}"
    concept = "" if search.deleted else search.concept
    if stored := store.searches.get(key) or store.searches.named(concept):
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
    if store.searches.get(record.key) is None:
        if record.name:
            return concept_key(store, record.name, record)
        store.searches.add(record)
        if record.deleted:
            store.searches.delete(record.key)
    return record.key


def _new_marks(
    store: Store, entries: list[tuple[LogEntry, int]], search_keys: dict[str, str]
) -> list[Mark]:
    """The entries that the log lacks, apart from any that would overrule a later mark."""
    logged: Counter[tuple[object, ...]] = Counter()
    latest: dict[tuple[str, int], str] = {}
    marked = {key for key in search_keys.values() if store.marks.last_number(key)}
    for mark in store.marks.log() if marked else ():
        if mark.search in marked:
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
