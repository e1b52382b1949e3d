"""Further vectors of images, beside the whole picture's. Rows are only added; the latest counts."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rarefind.common.arrays import Floats, Rows, RowsLike
from rarefind.store.database import Database
from rarefind.store.images import Box, as_json
from rarefind.store.settings import Settings
from rarefind.store.vectors import Vectors, checksums, view_vectors

TEXTURE = "texture"
CLOSE_UP = "close-up"
_STRENGTH_STEPS = 1000


class ViewRecord(NamedTuple):
    image: int
    box: Box | None = None
    """Of a close-up. Where nothing changed there is none, and the vector is zeros."""
    strength: float | None = None
    """How plainly a frame differs from its background; None unless its camera is fixed."""


class ViewRows(NamedTuple):
    """Consecutive rows of one view."""

    images: Rows
    checksums: Rows
    strengths: Floats
    """NaN for None."""


class Views:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    def vectors(self, view: str) -> Vectors:
        return view_vectors(self._database, view, self._settings.get("dimensions") or 0)

    def add(self, view: str, records: Sequence[ViewRecord], stored: NDArray[np.float16]) -> None:
        if not records:
            return
        with self._database.writing():
            vectors = self.vectors(view)
            vectors.require_whole()
            vectors.write(len(vectors), stored)
            self._database.run_many(
                "INSERT INTO image_views VALUES (?, ?, ?, ?, ?, ?)",
                (
                    (
                        view,
                        row,
                        each.image,
                        checksum,
                        each.box and json.dumps(each.box),
                        each.strength,
                    )
                    for row, (each, checksum) in enumerate(
                        zip(records, checksums(stored), strict=True), len(vectors)
                    )
                ),
            )
            self._settings.advance_version()

    def read(self, view: str, start: int, stop: int) -> ViewRows:
        sql = "SELECT {} FROM image_views WHERE view = ? AND row >= ? AND row < ? ORDER BY row"
        strength = f"coalesce(CAST(strength * {_STRENGTH_STEPS} AS INTEGER), -1)"
        images, sums, steps = (
            self._database.integers(sql.format(column), view, start, stop)
            for column in ("image", "checksum", strength)
        )
        strengths = np.where(steps < 0, np.nan, steps / _STRENGTH_STEPS).astype(np.float32)
        return ViewRows(images, sums, strengths)

    def boxes(self, view: str, rows: RowsLike) -> list[Box | None]:
        found = self._database.rows(
            "SELECT box FROM json_each(?) CROSS JOIN image_views ON view = ? AND row = value",
            as_json(rows),
            view,
        )
        return [box and tuple(json.loads(box)) for (box,) in found]
