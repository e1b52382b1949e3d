"""Searches, and the names that make them concepts."""

import difflib
import json
import secrets
import sqlite3
import unicodedata
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarefind.errors import ConflictError, InvalidInputError, NotFoundError
from rarefind.store.database import Database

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


def to_blob(vectors: NDArray[np.float32] | None) -> bytes | None:
    return None if vectors is None else vectors.astype("<f4").tobytes()


def from_blob(blob: bytes | None) -> NDArray[np.float32] | None:
    return None if blob is None else np.frombuffer(blob, "<f4")


@dataclass(frozen=True, eq=False)
class SearchRecord:
    """A query with its vectors, so that it outlives the files of its examples."""

    text: str | None = None
    vector: NDArray[np.float32] | None = None
    """The text's vector, or the one that the user gave."""
    examples: tuple[str | None, ...] = ()
    """The id of each example; None for one that is not an indexed image."""
    example_vectors: NDArray[np.float32] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """What else the user chose for this search, such as its filter, as JSON values."""
    name: str | None = None
    deleted: bool = False
    key: str = field(default_factory=lambda: secrets.token_hex(8))
    created: str = field(default_factory=now)


class Searches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, search: SearchRecord) -> None:
        """Store `search`, unless it is stored already."""
        with self._database.writing():
            self._database.rows(
                """INSERT INTO searches VALUES (?, NULL, 0, ?, ?, ?, ?, ?, ?)
                   ON CONFLICT (key) DO NOTHING""",
                search.key,
                search.created,
                search.text,
                to_blob(search.vector),
                json.dumps(search.examples),
                to_blob(search.example_vectors),
                json.dumps(search.options),
            )

    def get(self, key: str) -> SearchRecord | None:
        return next(iter(self._records("key = ?", key)), None)

    def named(self, name: str) -> SearchRecord | None:
        return next(iter(self._records("name = ? AND NOT deleted", name)), None)

    def require(self, name_or_key: str) -> SearchRecord:
        if search := self.named(concept_name(name_or_key)) or self.get(name_or_key):
            return search
        names = [concept.name or "" for concept in self.concepts()]
        close = difflib.get_close_matches(name_or_key, names, 1)
        hint = f"Did you mean {close[0]!r}?" if close else "Save a search to make one."
        raise NotFoundError(f"There is no concept named {name_or_key!r}. {hint}")

    def last_deleted(self, name: str) -> SearchRecord | None:
        return next(iter(self._records("name = ? AND deleted ORDER BY deleted DESC", name)), None)

    def concepts(self) -> list[SearchRecord]:
        return self._records("name IS NOT NULL AND NOT deleted ORDER BY name")

    def logged(self) -> list[SearchRecord]:
        """Every search that has ever been marked, deleted ones too, oldest first."""
        return self._records("EXISTS (SELECT 1 FROM marks WHERE search = key) ORDER BY rowid")

    def set_name(self, key: str, name: str) -> None:
        """Name or rename a search; a deleted one comes back."""
        name = concept_name(name)
        try:
            with self._database.writing():
                self._database.rows(
                    "UPDATE searches SET name = ?, deleted = 0 WHERE key = ?", name, key
                )
        except sqlite3.IntegrityError:
            raise ConflictError(
                f"There is already a concept named {name!r}. Choose another name."
            ) from None

    def set_option(self, key: str, option: str, value: object) -> None:
        with self._database.writing():
            self._database.rows(
                "UPDATE searches SET options = json_set(options, ?, json(?)) WHERE key = ?",
                f"$.{option}",
                json.dumps(value),
                key,
            )

    def delete(self, key: str) -> None:
        """Hide a search and free its name. Its marks stay, so this can be undone."""
        with self._database.writing():
            self._database.rows(
                "UPDATE searches SET deleted = (SELECT max(deleted) + 1 FROM searches) "
                "WHERE key = ?",
                key,
            )

    def _records(self, condition: str, *parameters: object) -> list[SearchRecord]:
        found = self._database.rows(f"SELECT * FROM searches WHERE {condition}", *parameters)
        return [_search_record(*row) for row in found]


def _search_record(
    key: str,
    name: str | None,
    deleted: int,
    created: str,
    text: str | None,
    vector: bytes | None,
    examples: str,
    example_vectors: bytes | None,
    options: str,
) -> SearchRecord:
    ids, flat = tuple(json.loads(examples)), from_blob(example_vectors)
    return SearchRecord(
        text=text,
        vector=from_blob(vector),
        examples=ids,
        example_vectors=None if flat is None else flat.reshape(len(ids), -1),
        options=json.loads(options),
        name=name,
        deleted=bool(deleted),
        key=key,
        created=created,
    )
