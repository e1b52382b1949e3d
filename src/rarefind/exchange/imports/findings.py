"""What a source says of the collection's images: people's word apart from machines'."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.annotations import Annotation
from rarefind.exchange.formats.readers import read_annotations
from rarefind.exchange.formats.source import Source
from rarefind.exchange.formats.table import some
from rarefind.exchange.imports.pictures import Images, find_pictures, places_of
from rarefind.exchange.imports.report import nothing_to_import
from rarefind.store import Store

DETECTED = "detected"
"""The metadata column of the categories and species that a machine gave."""

Cell = tuple[int, str, str]


class Findings(NamedTuple):
    annotations: list[Annotation]
    """Those of known pictures, without any that their detector doubts."""
    images: Images

    @classmethod
    def read(
        cls, store: Store, source: Source, skip_unknown: bool, min_confidence: float | None = None
    ) -> Findings:
        everything = read_annotations(source)
        least = source.threshold if min_confidence is None else min_confidence
        kept = [each for each in everything if each.confidence is None or each.confidence >= least]
        if doubted := len(everything) - len(kept):
            source.notes.append(f"Detections below a confidence of {least:g}: {doubted:,}.")
        if source.purpose != "metadata":
            kept = [each for each in kept if each.name or each.outline]
        if not kept and doubted:
            raise InvalidInputError(f"{source.path} has no confidence of {least:g} or more.")
        if not kept:
            raise nothing_to_import(source, source.purpose)
        images = find_pictures(store, source, places_of(kept), skip_unknown)
        return cls([each for each in kept if each.picture in images], images)

    def of_people(self) -> list[Annotation]:
        return [each for each in self.annotations if each.confidence is None and each.name]

    def detected(self, source: Source) -> list[Cell]:
        """A machine's names are never marks, but metadata to filter on."""
        found = [each for each in self.annotations if each.confidence is not None]
        return self.names_as(DETECTED, found, source)

    def names_as(
        self, column: str, annotations: Iterable[Annotation], source: Source
    ) -> list[Cell]:
        named = [each for each in annotations if each.name and each.relevant]
        cells = [(row, column, each.name) for each in named for row in self.images[each.picture]]
        if cells:
            names = some(sorted({name for _, _, name in cells}))
            source.notes.append(f"To filter on, and not as marks, {column!r} holds {names}.")
        return cells

    def values(self) -> Iterator[Cell]:
        for each in self.annotations:
            for row in self.images[each.picture]:
                yield from ((row, name, text) for name, text in each.values if text)
