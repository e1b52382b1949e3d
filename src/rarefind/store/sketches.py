"""Grey sketches by `appearance`, which spare decoding a frame again to compare it with others.

They have a database of their own, which shrinks as they are discarded and is in no backup.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from rarefind.store.database import Database


class GreySketches:
    """Writers share the catalog's lock, so never use this while writing to the catalog."""

    def __init__(self, folder: Path) -> None:
        self._database = Database(folder / "sketches.sqlite")

    def add(self, sketches: Mapping[str, bytes]) -> None:
        if sketches:
            with self._opened().writing():
                self._database.run_many("REPLACE INTO sketches VALUES (?, ?)", sketches.items())

    def of(self, frames: Sequence[str]) -> dict[str, bytes]:
        """Those that are kept, in the order asked for."""
        sql = "SELECT frame, jpeg FROM json_each(?) CROSS JOIN sketches ON frame = value"
        return dict(self._opened().rows(sql, json.dumps(frames)))

    def discard(self, frames: Sequence[str]) -> None:
        if frames:
            with self._opened().writing():
                self._database.run_many("DELETE FROM sketches WHERE frame = ?", zip(frames))

    def clear(self) -> None:
        self.close()
        with suppress(OSError):
            self._database.path.unlink()

    def close(self) -> None:
        self._database.close()

    def _opened(self) -> Database:
        database = self._database
        if not database.value("SELECT 1 FROM sqlite_master"):
            with database.exclusive():
                database.rows("PRAGMA auto_vacuum = FULL")
                database.rows("CREATE TABLE IF NOT EXISTS sketches (frame TEXT PRIMARY KEY, jpeg)")
        return database
