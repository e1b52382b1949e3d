"""Sortings: named lists of concepts, among which every image is shared out."""

import secrets
from dataclasses import dataclass, field, replace

import numpy as np

from rarefind.common.arrays import Floats
from rarefind.errors import NotFoundError
from rarefind.store.searches import Searches, SearchRecord, concept_name
from rarefind.store.settings import Settings


@dataclass(frozen=True)
class SortingRecord:
    name: str
    concepts: list[str] = field(default_factory=list)
    """The keys of its classes. One that is deleted counts again once it is restored."""
    merged: dict[str, str] = field(default_factory=dict)
    """For each class that was merged away, the one that has its images now."""
    key: str = field(default_factory=lambda: secrets.token_hex(8))


class Sortings:
    def __init__(self, settings: Settings, searches: Searches) -> None:
        self._settings, self._searches = settings, searches

    def all(self) -> list[SortingRecord]:
        return [SortingRecord(**each) for each in self._settings.get("sortings", [])]

    def get(self, name_or_key: str) -> SortingRecord | None:
        name = concept_name(name_or_key)
        return next((each for each in self.all() if name in (each.name, each.key)), None)

    def require(self, name_or_key: str) -> SortingRecord:
        if sorting := self.get(name_or_key):
            return sorting
        names = ", ".join(each.name for each in self.all())
        hint = f"There are: {names}." if names else "Give a list of classes to make one."
        raise NotFoundError(f"There is no sorting named {name_or_key!r}. {hint}")

    def of_concept(self, key: str) -> SortingRecord | None:
        """A concept is a class of one sorting at most."""
        return next((each for each in self.all() if key in each.concepts), None)

    def classes(self, sorting: SortingRecord) -> list[SearchRecord]:
        return [each for each in map(self._searches.require, sorting.concepts) if not each.deleted]

    def put(self, sorting: SortingRecord, **changes: object) -> None:
        """Add or replace one, while the database is held for writing."""
        changed = replace(sorting, **changes)  # type: ignore[arg-type]
        self._save(*({each.key: each for each in self.all()} | {sorting.key: changed}).values())

    def remove(self, key: str) -> None:
        self._save(*(each for each in self.all() if each.key != key))

    @property
    def plain_text(self) -> Floats | None:
        """The vector of a text that suits any picture, kept so that no round needs the encoder."""
        values = self._settings.get("plain_text")
        return None if values is None else np.array(values, np.float32)

    @plain_text.setter
    def plain_text(self, vector: Floats) -> None:
        self._settings.set("plain_text", vector.tolist())

    def _save(self, *sortings: SortingRecord) -> None:
        self._settings.set("sortings", [vars(each) for each in sortings])
