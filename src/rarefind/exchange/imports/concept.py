"""Add the concept that a concept file holds."""

from pathlib import Path

from rarefind.exchange.concept_files import read_concept
from rarefind.exchange.imports.report import ImportReport, importing
from rarefind.media.sources import PathLike
from rarefind.store import Store
from rarefind.store.searches import concept_name


def import_concept(store: Store, source: PathLike, name: str | None, preview: bool) -> ImportReport:
    own_name, record = read_concept(store, source)
    name = concept_name(own_name if name is None else name)
    with importing(store, "concept", Path(source).expanduser(), preview) as changes:
        store.searches.add(record)
        store.searches.set_name(record.key, name)
        changes.added = 1
    return ImportReport(1, 0, concepts=[name], number=changes.number)
