"""Further vectors of images, beside the whole picture's. Rows are only added; the latest counts."""

import json
from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rarefind.common.arrays import Floats, Rows, RowsLike
from rarefind.store.database import Database
from rarefind.store.images import Box, as_json
from rarefind.store.settings import Settings
from rarefind.store.vectors import Vectors, checksums, view_vectors

TEXTURE: Final = "texture"
CLOSE_UP: Final = "close-up"
_STRENGTH_STEPS = 1000


class ViewRecord(NamedTuple):
    image: int
    box: Box | None = None
    """Of a close-up. Where nothing changed there is none, and the vector is zeros."""
    strength: float | None = None
    """How plainly a frame differs from its background; None unless its camera is fixed."""
    basis: int | None = None
    """A checksum of the frames that gave the background."""


class LatestView(NamedTuple):
    row: int
    box: Box | None
    strength: float | None
    basis: int | None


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
                "INSERT INTO image_views VALUES (?, ?, ?, ?, ?, ?, ?)",
                (
                    (
                        view,
                        row,
                        each.image,
                        checksum,
                        each.box and json.dumps(each.box),
                        each.strength,
                        each.basis,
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
        return [_box(box) for (box,) in found]

    def latest(self, view: str, images: RowsLike) -> dict[int, LatestView]:
        """The row that counts, for each of these images that has one."""
        found = self._database.rows(
            """SELECT image, max(row), box, strength, basis FROM json_each(?) CROSS JOIN image_views
               INDEXED BY views_by_image ON image = value AND view = ? GROUP BY image""",
            as_json(images),
            view,
        )
        return {image: LatestView(row, _box(box), *rest) for image, row, box, *rest in found}

    def lacking(self, view: str, start: int) -> Rows:
        """The images from a row on that were read from a file, and have no such view."""
        return self._database.integers(
            """SELECT row FROM images WHERE row >= ? AND sketch IS NOT NULL AND NOT EXISTS (
                   SELECT 1 FROM image_views INDEXED BY views_by_image
                   WHERE image = images.row AND view = ?)""",
            start,
            view,
        )

    def compared_groups(self) -> set[bytes]:
        return {digest for (digest,) in self._database.rows("SELECT digest FROM compared_groups")}

    def set_compared_groups(self, digests: set[bytes]) -> None:
        database = self._database
        with database.writing():
            before = self.compared_groups()
            database.run_many("DELETE FROM compared_groups WHERE digest = ?", zip(before - digests))
            database.run_many("INSERT INTO compared_groups VALUES (?)", zip(digests - before))


def _box(text: str | None) -> Box | None:
    return None if text is None else tuple(json.loads(text))
