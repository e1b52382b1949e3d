"""What `learn` has put into use. The newest model is in force; the others are for rolling back."""

import io

import numpy as np

from rarefind.store.cache import Arrays
from rarefind.store.database import Database
from rarefind.store.settings import Settings


class Models:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    def tokens(self) -> list[str]:
        """Oldest first."""
        return [
            token for (token,) in self._database.rows("SELECT token FROM models ORDER BY rowid")
        ]

    def load(self, token: str | None) -> Arrays | None:
        content = self._database.value("SELECT arrays FROM models WHERE token = ?", token)
        return content and dict(np.load(io.BytesIO(content), allow_pickle=False))

    def add(self, token: str, arrays: Arrays) -> None:
        np.savez(content := io.BytesIO(), allow_pickle=False, **arrays)
        self._change("REPLACE INTO models VALUES (?, ?)", token, content.getvalue())

    def remove(self, token: str) -> None:
        self._change("DELETE FROM models WHERE token = ?", token)

    def _change(self, sql: str, *parameters: object) -> None:
        with self._database.writing():
            self._database.rows(sql, *parameters)
            self._settings.advance_version()
