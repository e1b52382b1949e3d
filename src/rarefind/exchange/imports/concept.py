"""Add the concept that a concept file holds."""

from rarefind.exchange.concept_files import read_concept
from rarefind.exchange.imports.report import ImportReport, importing
from rarefind.media.sources import PathLike
from rarefind.store import Store
from rarefind.store.searches import concept_name


def import_concept(store: Store, source: PathLike, name: str | None, preview: bool) -> ImportReport:
    own_name, record = read_concept(store, source)
    name = concept_name(own_name if name is None else name)
    with importing(store, preview):
        store.searches.add(record)
        store.searches.set_name(record.key, name)
    return ImportReport(1, 0, concepts=[name])
