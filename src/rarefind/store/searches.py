"""Searches, and the names that make them concepts."""

import difflib
import json
import secrets
import sqlite3
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

import safetensors.numpy

from rarefind.common.arrays import Floats
from rarefind.errors import ConflictError, InvalidInputError, NotFoundError
from rarefind.store.database import Database
from rarefind.store.marks import Origin
from rarefind.store.vectors import from_blob, to_blob

DEFAULT_ESTIMATOR = "default"
MAX_NAME_LENGTH = 200


def concept_name(typed: str) -> str:
    """One spelling for a name, whatever its Unicode form and the space around it."""
    name = unicodedata.normalize("NFC", typed).strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or any(unicodedata.category(c) == "Cc" for c in name):
        raise InvalidInputError(
            f"A concept's name is one line of 1 to {MAX_NAME_LENGTH} characters, not {typed!r:.60}."
        )
    return name


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Example(NamedTuple):
    """A vector that a search was given: an example, or a mark from another collection."""

    vector: Floats
    image: str | None = None
    """Its id, if it is a whole indexed image."""
    preview: bytes | None = None
    """Otherwise perhaps a small JPEG of it."""
    relevant: bool = True
    origin: Origin | None = None
    """How it was chosen, if it is a mark."""
    views: Mapping[str, Floats] = {}
    """Its further vectors. An indexed image has its own."""


class Cutoff(NamedTuple):
    score: float
    estimator: str
    """Whose score it is."""


@dataclass(frozen=True, eq=False)
class SearchRecord:
    text: str | None = None
    vector: Floats | None = None
    """The text's vector, or the one that the user gave."""
    new_examples: Sequence[Example] = ()
    """Those of a search that is yet to be stored. `Searches.examples` serves any search."""
    options: dict[str, Any] = field(default_factory=dict)
    """What else the user chose, as JSON values."""
    name: str | None = None
    deleted: bool = False
    key: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def filters(self) -> dict[str, Any]:
        return dict(self.options.get("filters", {}))

    @property
    def estimator(self) -> str:
        return str(self.options.get("estimator", DEFAULT_ESTIMATOR))

    @property
    def cutoff(self) -> Cutoff | None:
        """The one that the user chose."""
        score, estimator = self.options.get("cutoff"), self.options.get("cutoff_estimator")
        return None if score is None else Cutoff(score, estimator or DEFAULT_ESTIMATOR)

    @property
    def wanted_recall(self) -> float | None:
        """In place of a `cutoff`, the recall that it must follow."""
        return self.options.get("recall")


class Searches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, search: SearchRecord) -> None:
        """Store `search`, unless it is stored already."""
        with self._database.writing():
            if self.get(search.key) is None:
                self._database.rows(
                    "INSERT INTO searches VALUES (?, NULL, 0, ?, ?, ?, ?)",
                    *(search.key, now(), search.text, to_blob(search.vector)),
                    json.dumps(search.options),
                )
                self._database.run_many(
                    "INSERT INTO examples VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    (
                        (
                            search.key,
                            number,
                            to_blob(vector),
                            *details,
                            safetensors.numpy.save(dict(views)),
                        )
                        for number, (vector, *details, views) in enumerate(search.new_examples)
                    ),
                )

    def examples(self, search: SearchRecord, *, carried: bool = False) -> list[Example]:
        """A search's own examples, or else the marks that it `carried` here."""
        if search.new_examples:
            return [each for each in search.new_examples if (each.origin is not None) == carried]
        found = self._database.rows(
            """SELECT vector, image, preview, relevant, origin, views FROM examples
               WHERE search = ? AND (origin IS NOT NULL) = ? ORDER BY number""",
            search.key,
            carried,
        )
        return [
            Example(
                from_blob(vector),
                image,
                preview,
                bool(yes),
                origin,
                safetensors.numpy.load(views) if views else {},
            )
            for vector, image, preview, yes, origin, views in found
        ]

    def get(self, key: str) -> SearchRecord | None:
        return next(iter(self._records("key = ?", key)), None)

    def named(self, name: str) -> SearchRecord | None:
        return next(iter(self._records("name = ? AND NOT deleted", name)), None)

    def require(self, name_or_key: str) -> SearchRecord:
        if search := self.get(name_or_key) or self.named(concept_name(name_or_key)):
            return search
        names = [concept.name or "" for concept in self.concepts()]
        close = difflib.get_close_matches(name_or_key, names, 1)
        hint = f"Did you mean {close[0]!r}?" if close else "Save a search to make one."
        raise NotFoundError(f"There is no concept named {name_or_key!r}. {hint}")

    def last_deleted(self, name: str) -> SearchRecord | None:
        return next(iter(self._records("name = ? AND deleted ORDER BY deleted DESC", name)), None)

    def all(self) -> list[SearchRecord]:
        return self._records("1 ORDER BY rowid")

    def concepts(self) -> list[SearchRecord]:
        return self._records("name IS NOT NULL AND NOT deleted ORDER BY name")

    def logged(self) -> list[SearchRecord]:
        """Every search that has ever been marked, deleted ones too, oldest first."""
        return self._records("EXISTS (SELECT 1 FROM marks WHERE search = key) ORDER BY rowid")

    def set_name(self, key: str, name: str | None) -> None:
        """Name or rename a search, or with None leave its name. A deleted one comes back."""
        name = self.require(key).name if name is None else concept_name(name)
        try:
            with self._database.writing():
                self._database.rows(
                    "UPDATE searches SET name = ?, deleted = 0 WHERE key = ?", name, key
                )
        except sqlite3.IntegrityError:
            raise ConflictError(
                f"There is already a concept named {name!r}. Choose another name."
            ) from None

    def set_options(self, key: str, **options: object) -> None:
        """Change some options of a search, if it is stored."""
        if self.get(key):
            with self._database.writing():
                merged = json.dumps(self.require(key).options | options)
                self._database.rows("UPDATE searches SET options = ? WHERE key = ?", merged, key)

    def delete(self, key: str) -> None:
        """Hide a search and free its name. Its marks stay, so this can be undone."""
        with self._database.writing():
            self._database.rows(
                "UPDATE searches SET deleted = (SELECT max(deleted) + 1 FROM searches) "
                "WHERE key = ?",
                key,
            )

    def _records(self, condition: str, *parameters: object) -> list[SearchRecord]:
        columns = "text, vector, options, name, deleted, key"
        found = self._database.rows(
            f"SELECT {columns} FROM searches WHERE {condition}", *parameters
        )
        return [
            SearchRecord(
                text, vector and from_blob(vector), (), json.loads(options), name, deleted > 0, key
            )
            for text, vector, options, name, deleted, key in found
        ]
