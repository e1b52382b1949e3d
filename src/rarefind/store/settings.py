"""Small named values of a collection, kept as JSON."""

import json
import secrets
from typing import Any, NamedTuple

from rarefind.store.database import Database


class Version(NamedTuple):
    """The key of all that is derived from a collection. Marks and searches are no part of it."""

    lineage: str
    """New whenever a stored vector is rewritten. Within one, rows are only ever added."""
    change: str
    """New whenever the images, their files, regions or metadata, or the learned model change."""


class Settings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str, default: Any = None) -> Any:
        value = self._database.value("SELECT value FROM settings WHERE key = ?", key)
        return default if value is None else json.loads(value)

    def set(self, key: str, value: object) -> None:
        with self._database.writing():
            self._database.rows("REPLACE INTO settings VALUES (?, ?)", key, json.dumps(value))

    @property
    def version(self) -> Version:
        return Version(*self.get("version"))

    def advance_version(self, *, new_lineage: bool = False, of_files: bool = False) -> None:
        """`of_files` if images have gained or lost files, or what was read from those differs."""
        # Random, since a count would repeat once an older copy of the catalog is put back.
        change = secrets.token_hex(8)
        with self._database.writing():
            self.set("version", Version(change if new_lineage else self.version.lineage, change))
            if of_files:
                self.set("files", change)
