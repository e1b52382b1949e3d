"""The several images that one clip or document holds."""

from typing import NamedTuple

from rarefind.common.arrays import RowsLike
from rarefind.store.database import Database
from rarefind.store.images import as_json


class PlacedImage(NamedTuple):
    row: int
    page: int | None
    seconds: float | None


def images_of_files(database: Database, firsts: RowsLike) -> dict[int, list[PlacedImage]]:
    """All the images, in order, of each file that starts with one of `firsts` and has more."""
    found = database.rows(
        """WITH later AS (
               SELECT first, row, page, seconds FROM images
               WHERE first IN (SELECT value FROM json_each(?)) AND first IS NOT NULL
           )
           SELECT row, row, page, seconds FROM images WHERE row IN (SELECT first FROM later)
           UNION ALL SELECT * FROM later ORDER BY 3, 4""",
        as_json(firsts),
    )
    images: dict[int, list[PlacedImage]] = {}
    for first, *image in found:
        images.setdefault(first, []).append(PlacedImage(*image))
    return images
