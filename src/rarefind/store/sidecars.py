"""The times that XMP sidecars give, and how they take the place of images' own."""

from collections.abc import Iterable, Sequence
from os import fsencode
from typing import Any

from rarefind.store.database import Database
from rarefind.store.settings import Settings

# IMG.JPG.xmp is for IMG.JPG alone, and comes before IMG.xmp, which is for IMG with any suffix.
_GIVEN_TIMES = """
    WITH dated AS (
        SELECT directory, substr(name, 1, length(name) - 4) AS stem, taken
        FROM sidecars WHERE taken IS NOT NULL)
    SELECT files.image, dated.taken FROM dated CROSS JOIN files USING (directory)
    WHERE files.image IS NOT NULL AND NOT missing
    AND name >= stem AND name < CAST(stem || '/' AS BLOB)
    AND (name = stem OR substr(name, length(stem) + 1, 1) = x'2e'
        AND NOT instr(substr(name, length(stem) + 2), x'2e'))
    AND dated.taken IS NOT coalesce(
        (SELECT coalesce(own, '') FROM corrections WHERE image = files.image),
        (SELECT taken FROM images WHERE row = files.image))
    ORDER BY name = stem, dated.taken"""


class Sidecars:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    def stamps(self, directory: str) -> set[tuple[Any, ...]]:
        """The name and stamp of each one that is known."""
        sql = "SELECT name, size, modified, changed FROM sidecars WHERE directory = ?"
        return set(self._database.rows(sql, fsencode(directory)))

    def update(
        self, directory: str, read: Sequence[tuple[Any, ...]], gone: Iterable[bytes]
    ) -> None:
        """`read` has the name, stamp and time taken of each that is new or has changed."""
        key, database = fsencode(directory), self._database
        with database.writing():
            sql = "DELETE FROM sidecars WHERE directory = ? AND name = ?"
            database.run_many(sql, ((key, name) for name in gone))
            sql = "REPLACE INTO sidecars VALUES (?, ?, ?, ?, ?, ?)"
            database.run_many(sql, ((key, *each) for each in read))
            self._settings.set("corrected", None)

    def move(self, source: str, target: str) -> None:
        with self._database.writing():
            sql = "UPDATE OR IGNORE sidecars SET directory = ? WHERE directory = ?"
            self._database.rows(sql, fsencode(target), fsencode(source))

    def forget_correction(self, image: int) -> None:
        """Once an image has been given its own time again."""
        with self._database.writing():
            self._database.rows("DELETE FROM corrections WHERE image = ?", image)
            self._settings.set("corrected", None)

    def correct_times(self) -> None:
        """Give each image the time of its sidecar, or its own if that has gone."""
        database, settings = self._database, self._settings
        if settings.get("corrected") == settings.get("files"):
            return
        with database.writing():
            wanted = dict(database.rows(_GIVEN_TIMES))
            for image, own in database.rows("SELECT image, own FROM corrections"):
                if image not in wanted:
                    database.rows("DELETE FROM corrections WHERE image = ?", image)
                    self._set_time(image, own)
            for image, taken in wanted.items():
                database.rows(
                    """INSERT INTO corrections SELECT row, taken FROM images WHERE row = ?
                       ON CONFLICT DO NOTHING""",
                    image,
                )
                self._set_time(image, taken)
            settings.set("corrected", settings.get("files"))

    def _set_time(self, image: int, taken: str | None) -> None:
        """That of a whole file. A clip's frames keep their distances from its start."""
        seconds = "coalesce(CAST(seconds AS INTEGER), 0) || ' seconds'"
        time = f"strftime('%Y-%m-%dT%H:%M:%S', ?2, {seconds})"
        sql = f"""UPDATE images SET taken = {time}, stamp = random()
                  WHERE (row = ?1 OR first = ?1) AND taken IS NOT {time}"""
        if self._database.run_many(sql, [(image, taken)]):
            self._settings.advance_version(of_files=True)
