"""Small named values of a collection, kept as JSON."""

import json
from typing import Any

from rarefind.store.database import Database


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
    def generation(self) -> int:
        """Rises whenever the images, their paths, regions or metadata change."""
        return int(self.get("generation", 0))

    def advance_generation(self) -> None:
        with self._database.writing():
            self.set("generation", self.generation + 1)
