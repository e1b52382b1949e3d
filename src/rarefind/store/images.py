"""Images and their regions: catalog rows, kept in step with the vector files."""

import json
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from rarefind.common.arrays import Mask, Rows, RowsLike
from rarefind.store.clocks import corrected_date
from rarefind.store.database import Database
from rarefind.store.seen import note_first_arrival
from rarefind.store.settings import Settings, Version
from rarefind.store.vectors import Vectors, checksums, view_vectors

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the upright picture."""
WHOLE_BOX: Box = (0, 0, 1, 1)

Place = tuple[int | None, float | None]
"""An image's page, and its seconds into a clip."""

Kind = Literal["images", "regions", "texture", "close-up"]
"""What a vector is of. Each kind has its rows in the catalog and its folder of vectors."""
KINDS: tuple[Kind, ...] = get_args(Kind)
_TABLES = ("images", "regions")
_REGION = "box_left, box_top, box_right, box_bottom, scale"
BLANK = -1
"""The checksum of a damaged vector that was zeroed."""


def as_json(rows: RowsLike) -> str:
    """Rows as one parameter for `json_each`, which has no limit on their number."""
    return json.dumps(np.asarray(rows, dtype=np.int64).tolist())


def _rows_of(kind: Kind) -> tuple[str, str]:
    """A table, and the condition that picks one kind's rows from it."""
    return (kind, "TRUE") if kind in _TABLES else ("image_views", f"view = '{kind}'")


class ImageRecord(NamedTuple):
    """What is known of an image. One that came as a vector has only its id."""

    id: str
    width: int | None = None
    height: int | None = None
    taken: str | None = None
    camera: str | None = None
    pixel_digest: bytes | None = None
    sketch: bytes | None = None
    detail: bytes | None = None
    page: int | None = None
    seconds: float | None = None
    first: int | None = None
    """For a later page or frame, the row of its file's first image."""

    @property
    def appearance(self) -> str:
        """The same for pictures that differ only in tags that neither turn nor recolour them."""
        return f"{(self.pixel_digest or b'').hex()}{zlib.crc32(self.sketch or b''):08x}"


class FolderKind(NamedTuple):
    """The pictures and frames that share a first directory, a size and a camera."""

    directory: str
    kind: tuple[object, ...]
    rows: list[int]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The images at one moment. Rows only ever grow, so it stays valid while others write."""

    version: Version
    vectors: Vectors
    present: Mask
    """For each row, whether its image is in the collection, rather than missing or dropped."""
    region_vectors: Vectors
    region_images: Rows
    """For each region, the row of its image."""
    views: Mapping[str, Vectors]
    model: str | None
    """The token of the learned model in use."""
    files: str | None
    """`Files.last_change`."""

    @cached_property
    def present_rows(self) -> Rows:
        return np.flatnonzero(self.present)


class Images:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    def snapshot(self, previous: Snapshot | None = None) -> Snapshot:
        """The present state, reusing what it can of the `previous` one."""
        with self._database.reading():
            version = self._settings.version
            if previous is not None and previous.version == version:
                return previous
            vectors = self.vectors("images")
            present = np.ones(len(vectors), dtype=bool)
            present[self._database.integers("SELECT row FROM images WHERE NOT present")] = False
            known = np.empty(0, np.int64) if previous is None else previous.region_images
            added = self._database.integers(
                "SELECT image FROM regions WHERE row >= ? ORDER BY row", len(known)
            )
            region_images = np.concatenate([known, added]) if len(added) else known
            model = self._database.value("SELECT token FROM models ORDER BY rowid DESC LIMIT 1")
            regions = self.vectors("regions")
            names = self._database.distinct("image_views", "view", start="")
            views = {name: view_vectors(self._database, name, vectors.shape[1]) for name in names}
            files = self._settings.get("files")
            return Snapshot(version, vectors, present, regions, region_images, views, model, files)

    def vectors(self, kind: Kind) -> Vectors:
        dimensions = self._settings.get("dimensions") or 0
        if kind not in _TABLES:
            return view_vectors(self._database, kind, dimensions)
        count = self._database.value(f"SELECT coalesce(max(row) + 1, 0) FROM {kind}")
        return Vectors(self._database.path.with_name(kind), count, dimensions)

    def add(self, records: Sequence[ImageRecord], stored: NDArray[np.float16]) -> range:
        """Add images with new ids, and return their rows."""
        columns = ", ".join(ImageRecord._fields)
        with self._database.writing():
            note_first_arrival(self._database, len(self.vectors("images")))
            return self._append("images", columns, records, stored)

    def add_regions(
        self, regions: Sequence[tuple[int, Box]], stored: NDArray[np.float16], scale: float = 1
    ) -> None:
        """Add regions, each the row of its image and a box."""
        records = [(image, *box, scale) for image, box in regions]
        self._append("regions", f"image, {_REGION}", records, stored)

    def copy_regions(self, source: int, target: int) -> None:
        """Give an image that has no regions those of another with the same pixels."""
        if not len(self.regions_of(target)):
            rows = self.regions_of(source)
            records = [(target, *each) for each in self._select("regions", _REGION, rows)]
            stored = self.vectors("regions").stored(rows)
            self._append("regions", f"image, {_REGION}", records, stored)
            self._database.rows(
                "UPDATE images SET tiled = (SELECT tiled FROM images WHERE row = ?) WHERE row = ?",
                source,
                target,
            )

    def _append(
        self,
        kind: Kind,
        columns: str,
        records: Sequence[Sequence[object]],
        stored: NDArray[np.float16],
    ) -> range:
        if not records:
            return range(0)
        with self._database.writing():
            if self._settings.get("dimensions") is None:
                self._settings.set("dimensions", stored.shape[1])
            vectors = self.vectors(kind)
            rows = range(len(vectors), len(vectors) + len(records))
            vectors.require_whole()
            vectors.write(rows.start, stored)
            self._database.run_many(
                f"INSERT INTO {kind} (row, checksum, {columns}) "
                f"VALUES (?, ?{', ?' * len(records[0])})",
                ((r, c, *x) for r, c, x in zip(rows, checksums(stored), records, strict=True)),
            )
            self._settings.advance_version()
        return rows

    def rewrite(self, kind: Kind, row: int, stored: NDArray[np.float16] | None) -> None:
        """Replace one damaged vector; or with None zero it, so that it spoils no ranking."""
        with self._database.writing():
            vectors = self.vectors(kind)
            new = np.zeros((1, vectors.shape[1]), np.float16) if stored is None else stored[None]
            vectors.write(row, new)
            checksum = BLANK if stored is None else checksums(new)[0]
            sql = "UPDATE {} SET checksum = ? WHERE {} AND row = ?".format(*_rows_of(kind))
            self._database.rows(sql, checksum, row)
            self._settings.advance_version(new_lineage=True)

    def checksums(self, kind: Kind, start: int, stop: int) -> Rows:
        """The CRC-32 of each vector in a range, as it was written."""
        sql = "SELECT checksum FROM {} WHERE {} AND row >= ? AND row < ? ORDER BY row"
        return self._database.integers(sql.format(*_rows_of(kind)), start, stop)

    def damaged(self, kind: Kind, start: int, stop: int) -> Rows:
        """The rows in a range whose vectors differ from what was written."""
        expected = self.checksums(kind, start, stop)
        found = checksums(self.vectors(kind).stored(slice(start, start + len(expected))))
        return start + np.flatnonzero(expected != found)

    def row_of(self, image_id: str) -> int | None:
        row: int | None = self._database.value("SELECT row FROM images WHERE id = ?", image_id)
        return row

    def rows_of(self, ids: Iterable[str]) -> dict[str, int]:
        """The row of each id that is known."""
        return dict(
            self._database.rows(
                "SELECT id, row FROM images WHERE id IN (SELECT value FROM json_each(?))",
                json.dumps(list(ids)),
            )
        )

    def ids(self, rows: RowsLike) -> list[str]:
        return [image_id for (image_id,) in self._select("images", "images.id", rows)]

    def places(self, rows: RowsLike) -> list[Place]:
        return self._select("images", "page, seconds", rows)

    def parts(self, row: int) -> Rows:
        """All the pages or frames of an image's file, in order."""
        return self._database.integers(
            """WITH file(start) AS (SELECT coalesce(first, row) FROM images WHERE row = ?)
               SELECT row FROM images, file WHERE row = start OR first = start ORDER BY row""",
            row,
        )

    def places_within(self, firsts: RowsLike) -> dict[int, dict[int, Place]]:
        """The place of each image, in order, of the files that start with these and have more."""
        found = self._database.rows(
            """WITH later AS (
                   SELECT first, row, page, seconds FROM images
                   WHERE first IN (SELECT value FROM json_each(?)) AND first IS NOT NULL
               )
               SELECT row, row, page, seconds FROM images WHERE row IN (SELECT first FROM later)
               UNION ALL SELECT * FROM later ORDER BY 3, 4""",
            as_json(firsts),
        )
        files: dict[int, dict[int, Place]] = {}
        for first, row, page, seconds in found:
            files.setdefault(first, {})[row] = page, seconds
        return files

    def with_later(self, rows: RowsLike) -> Rows:
        """These images, and the later pages or frames of those that start a file."""
        sql = "SELECT row FROM images WHERE first IN (SELECT value FROM json_each(?))"
        return np.union1d(np.asarray(rows, np.int64), self._database.integers(sql, as_json(rows)))

    def first_rows(self, count: int) -> Rows:
        """For each of the first `count` rows, that of the first image of its file."""
        sql = "SELECT coalesce(first, row) FROM images WHERE row < ? ORDER BY row"
        return self._database.integers(sql, count)

    def revise(self, row: int, record: ImageRecord) -> None:
        """Replace what an earlier release read from an image's file."""
        columns = ", ".join(f"{name} = ?" for name in ImageRecord._fields[1:])
        with self._database.writing():
            sql = f"UPDATE images SET {columns}, stamp = random() WHERE row = ?"
            self._database.rows(sql, *record[1:], row)
            self._settings.advance_version(of_files=True)

    def records(self, rows: RowsLike) -> list[ImageRecord]:
        columns = ", ".join(f"images.{field}" for field in ImageRecord._fields)
        columns = columns.replace("images.taken", corrected_date(self._settings))
        return [ImageRecord(*values) for values in self._select("images", columns, rows)]

    def boxes(self, region_rows: RowsLike) -> list[Box]:
        return self._select("regions", "box_left, box_top, box_right, box_bottom", region_rows)

    def owners(self, kind: Kind, rows: RowsLike) -> list[int]:
        """The image that each of these vectors is of."""
        return [row for (row,) in self._select(kind, "row" if kind == "images" else "image", rows)]

    def scales(self, region_rows: RowsLike) -> list[float]:
        return [scale for (scale,) in self._select("regions", "scale", region_rows)]

    def regions_of(self, row: int) -> Rows:
        return self._database.integers("SELECT row FROM regions WHERE image = ?", row)

    def _select(self, kind: Kind, columns: str, rows: RowsLike) -> list[Any]:
        # CROSS JOIN makes the list the outer loop, so the result follows its order.
        sql = "SELECT {} FROM json_each(?) CROSS JOIN {} ON {} AND row = value"
        return self._database.rows(sql.format(columns, *_rows_of(kind)), as_json(rows))

    def taken(self, start: str | None, end: str | None) -> Rows:
        """The rows taken from one ISO time to another, both included."""
        sql = f"SELECT row FROM images WHERE {corrected_date(self._settings)} BETWEEN ? AND ?"
        return self._database.integers(sql, start or "0", end or "9999-99")

    def taken_with(self, camera: str) -> Rows:
        return self._database.integers("SELECT row FROM images WHERE camera = ?", camera)

    def cameras(self) -> list[str]:
        return self._database.distinct("images", "camera", start="")

    def untiled(self, start: int = 0) -> Rows:
        sql = "SELECT row FROM images WHERE row >= ? AND present AND NOT tiled"
        return self._database.integers(sql, start)

    def set_tiled(self, rows: RowsLike, tiled: bool = True) -> None:
        with self._database.writing():
            self._database.rows(
                "UPDATE images SET tiled = ? WHERE row IN (SELECT value FROM json_each(?))",
                tiled,
                as_json(rows),
            )

    def count_by_size(self, rows: RowsLike) -> list[tuple[int, int, int]]:
        """Each width and height among these images, and how many have it."""
        return self._database.rows(
            """SELECT width, height, count(*) FROM images
               WHERE row IN (SELECT value FROM json_each(?)) AND width GROUP BY width, height""",
            as_json(rows),
        )

    def by_folder_and_kind(self, rows: RowsLike) -> list[FolderKind]:
        found = self._database.rows(
            """SELECT directory, width, height, camera, json_group_array(row) FROM (
                   SELECT row, min(directory) AS directory, width, height, camera
                   FROM images JOIN files ON image = coalesce(first, row) AND NOT missing
                   WHERE sketch IS NOT NULL AND page IS NULL
                   AND row IN (SELECT value FROM json_each(?)) GROUP BY row
               ) GROUP BY directory, width, height, camera""",
            as_json(rows),
        )
        return [FolderKind(os.fsdecode(f[0]), f[1:-1], json.loads(f[-1])) for f in found]

    def absent_twins(self, rows: range) -> list[tuple[int, int]]:
        """Pairs of an absent image and one of `rows` that is the same shot, best in one place.

        A stuck camera gives many shots the same pixels. So the times taken must agree too, unless
        those pixels have had only one other time, which was then corrected.
        """
        sql = "SELECT row, pixel_digest, taken, page, seconds FROM images WHERE {} ORDER BY row"
        is_new, span = "row >= ? AND row < ?", (rows.start, rows.stop)
        is_twin = f"pixel_digest IN (SELECT pixel_digest FROM images WHERE {is_new})"
        absent = self._database.rows(sql.format(f"NOT present AND {is_twin}"), *span)
        latest = {each[1:end]: each[0] for each in absent for end in (2, 3, 5)}
        pairs, redated = [], []
        for new in self._database.rows(sql.format(is_new), *span) if absent else ():
            if new[1:3] in latest:
                pairs.append((latest.get(new[1:], latest[new[1:3]]), new[0]))
            elif new[1:2] in latest:
                redated.append(new[:2])
        if redated:
            sql = f"""SELECT pixel_digest FROM images WHERE {is_twin}
                      GROUP BY pixel_digest HAVING count(DISTINCT coalesce(taken, '')) = 2"""
            clear = set(self._database.rows(sql, *span))
            pairs += [(latest[(pixels,)], row) for row, pixels in redated if (pixels,) in clear]
        return pairs
