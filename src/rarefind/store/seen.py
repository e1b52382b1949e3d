"""How far the images had come when each search was last looked at. It is among its options."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rarefind.store.database import Database


class Seen(NamedTuple):
    """Counts of rows. A search has none until an image arrives after it was stored."""

    before: int
    """At the look before the last."""
    last: int

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Seen | None:
        return cls(*options["seen"]) if "seen" in options else None


def note_first_arrival(database: Database, rows: int) -> None:
    """Images are about to be added to so many, and are new to every search so far."""
    database.rows(
        """UPDATE searches SET options = json_set(options, '$.seen', json_array(?1, ?1))
           WHERE json_type(options, '$.seen') IS NULL""",
        rows,
    )
