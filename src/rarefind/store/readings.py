"""The files that are not read whole, each known by its first image."""

from typing import Literal

from rarefind.common.arrays import Rows
from rarefind.store.database import Database

State = Literal["outdated", "unfinished", "stopped", "finished"]
"""Read by an earlier release; with more to read; given up when its decoder failed; or none."""


class Readings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def images(self, state: State) -> Rows:
        """Those that are in the collection."""
        return self._database.integers(
            """SELECT image FROM readings CROSS JOIN images ON row = image
               WHERE state = ? AND present""",
            state,
        )

    def set(self, image: int, state: State, problem: str | None = None) -> None:
        """Without a `problem`, any earlier one stands."""
        with self._database.writing():
            self._database.rows(
                """INSERT INTO readings VALUES (?1, ?2, ?3)
                   ON CONFLICT (image) DO UPDATE SET state = ?2, problem = coalesce(?3, problem)""",
                *(image, state, problem),
            )
            self._database.rows(
                "DELETE FROM readings WHERE image = ? AND state = 'finished' AND problem IS NULL",
                image,
            )

    def retry_stopped(self) -> None:
        with self._database.writing():
            self._database.rows(
                "UPDATE readings SET state = 'unfinished', problem = NULL WHERE state = 'stopped'"
            )
