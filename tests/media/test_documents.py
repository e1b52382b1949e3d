import io
import json
import os
from contextlib import closing

import numpy as np
import pypdfium2
import pytest
import tifffile
from PIL import Image

from rarefind import Collection
from rarefind.media.load import PICTURES_AT_ONCE, load
from rarefind.store import CATALOG_NAME, migrations
from rarefind.store.database import Database
from rarefind.store.vectors import checksums
from tests.pictures import picture, picture_bytes, save_document, save_picture


def pages(photos, path):
    return [image.place.page for image in photos.describe(photos.parts(path))]


@pytest.mark.parametrize(
    ("name", "options"), [("a.tif", {}), ("a.tif", {"compression": "tiff_lzw"}), ("a.PDF", {})]
)
def test_every_page_is_found_and_shown(photos, tmp_path, name, options):
    path = save_document(tmp_path / "in" / name, range(4), **options)
    assert photos.index(path.parent).added == 4
    for seed in range(4):
        (hit,) = photos.search(like=picture_bytes(seed)).top(1)
        assert (hit.page, hit.time, hit.path) == (seed + 1, None, str(path.resolve()))
        shown = Image.open(io.BytesIO(photos.thumbnail(hit.id))).resize((96, 64))
        assert np.abs(np.asarray(shown, int) - picture(seed)).mean() < 8
        assert photos.event(hit.id) == [hit.id]


def test_a_long_document_is_read_whole(photos, tmp_path):
    count = PICTURES_AT_ONCE + 5
    photos.index(path := save_document(tmp_path / "a.tif", range(count)))
    assert pages(photos, path) == list(range(1, count + 1))


def test_pages_may_differ_in_kind_and_thumbnails_are_no_pages(photos, tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as tiff:
        tiff.write(np.asarray(picture(0)))
        tiff.write(np.asarray(picture(0, (24, 16))), subfiletype=1)
        tiff.write(np.asarray(picture(1).convert("L")), extratags=[(274, "H", 1, 6)])
        tiff.write(np.zeros((8, 8, 3), "f2"), photometric="rgb")
        tiff.write(np.asarray(picture(2, (50, 40))).astype("u2") * 16)
    ((_, reason),) = photos.index(path).skipped
    assert reason.startswith("page 3: ")
    images = photos.describe(photos.parts(path))
    assert [(i.place.page, i.width) for i in images] == [(1, 96), (2, 64), (4, 50)]
    assert np.abs(np.asarray(photos.picture(images[2].id), int) - picture(2, (50, 40))).max() < 3


def test_a_tiff_that_is_cut_short_keeps_its_first_pages(photos, tmp_path):
    path = save_document(tmp_path / "a.tif", range(4))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    assert len(photos.index(path).skipped) == 1
    assert pages(photos, path) == [1, 2]


def test_turning_a_pdfs_page_shows_it_turned_and_keeps_its_mark(photos, tmp_path):
    path = save_document(tmp_path / "in/a.pdf", range(2))
    photos.index(path.parent)
    search = photos.search(like=path).save("second")
    search.mark(yes=photos.parts(path)[1])
    document = pypdfium2.PdfDocument(path.read_bytes())
    document[1].set_rotation(90)
    document.save(path)
    photos.index()
    second = photos.parts(path)[1]
    assert search.marks == {second: True}
    shown = np.asarray(photos.picture(second).resize((64, 96)), int)
    assert np.abs(shown - picture(1).rotate(-90, expand=True)).mean() < 8


def test_a_vast_page_is_drawn_at_a_bounded_size():
    document = pypdfium2.PdfDocument.new()
    document.new_page(14400, 10)
    document.save(file := io.BytesIO())
    assert load(file.getvalue(), 224).image.width <= 6145


def test_pages_are_tiled_and_rebuilt(photos, tmp_path):
    path = save_document(tmp_path / "a.tif", range(3), size=(480, 480))
    photos.index(path, tiles=True)
    assert set(photos._snapshot.region_images) == {0, 1, 2}
    before, regions = photos.vectors(), photos._store.images.vectors("regions")[[0, 7]]
    for kind in "images", "regions":
        with next((photos.path / kind).iterdir()).open("r+b") as file:
            file.write(b"\1" * 702 * 2 * (3 if kind == "images" else 8))
    assert photos.check().unrepaired == []
    assert np.allclose(photos.vectors(), before, atol=1e-3)
    assert np.allclose(photos._store.images.vectors("regions")[[0, 7]], regions, atol=0.1)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
def test_jpeg_xl_is_read_with_its_date(mode):
    from pillow_jxl import Encoder

    image, tags = (
        picture(1).convert(mode),
        Image.open(io.BytesIO(picture_bytes(0, taken="2021:05:06 07:08:09"))),
    )
    encoder = Encoder(mode=mode, lossless=True, use_container=True)
    content = encoder(
        image.tobytes(), *image.size, jpeg_encode=False, exif=bytes(4) + tags.info["exif"][6:]
    )
    found = load(bytes(content), 64)
    assert (found.image, found.taken.year) == (image.convert("RGB"), 2021)


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_collection_gains_later_pages_and_skipped_files(
    tmp_path, monkeypatch, version, encoded
):
    root = tmp_path.resolve() / "in"
    scan = save_document(root / "scan.tif", range(3))
    photo = save_picture(root / "photo.jpg", 5, taken="2021:05:06 07:08:09")
    blanked = save_picture(root / "blanked.jpg", 6)
    report = save_document(root / "report.pdf", [7])
    (root / "cut.jpg").write_bytes(picture_bytes(8)[:-2])
    with Collection(tmp_path / "new", "classic") as new:
        new.index(root)
        expected = dict(zip(new.ids, new.vectors().tolist(), strict=True))
        identity = new._store.settings.get("encoder")
        known = [
            (file, *new._store.images.records([file.image]))
            for file in map(new._store.files.at, map(str, (scan, photo, blanked)))
        ]
        cut = new._store.files.at(str(root / "cut.jpg"))
    old = write_old_collection(tmp_path / "old", version, identity, root, known, cut, expected)
    encoded.clear()

    with Collection(old) as photos:
        first = photos.describe(scan)[0].id
        search = photos.search(like=first).save("first")
        search.mark(yes=first)
        assert (photos.index().added, len(encoded)) == (4, 5)
        assert dict(zip(photos.ids, photos.vectors().tolist(), strict=True)) == expected
        assert [(hit.id, hit.page) for hit in search.marked(True)] == [(first, 1)]
        assert (pages(photos, scan), pages(photos, report)) == ([1, 2, 3], [1])
        assert photos.describe(photo)[0].taken.year == 2021
        assert (photos.index().added, photos.status().skipped) == (0, [])


def write_old_collection(folder, version, identity, root, known, skipped, vectors):
    """Its dates are wrong, and its last picture was misread as black."""
    stored = np.array([vectors[record.id] for _, record in known], "<f2")
    stored[-1] = 1
    (folder / "images").mkdir(parents=True)
    (folder / "images/00000.f16").write_bytes(stored.tobytes())
    database, directory = Database(folder / CATALOG_NAME), os.fsencode(os.path.join(root, ""))
    with closing(database), database.writing():
        for migration in migrations.MIGRATIONS[:version]:
            migration(database)
        database.rows(f"PRAGMA user_version = {version}")
        for key, value in ("encoder", identity), ("dimensions", stored.shape[1]):
            database.rows("INSERT INTO settings VALUES (?, ?)", key, json.dumps(value))
        database.rows("INSERT INTO folders VALUES ('indexed', ?)", directory)
        for row, ((_, record), checksum) in enumerate(zip(known, checksums(stored), strict=True)):
            sketch = bytes(192) if row == len(known) - 1 else record.sketch
            database.rows(
                """INSERT INTO images (row, id, checksum, taken, pixel_digest, sketch)
                   VALUES (?, ?, ?, '1999-01-01T00:00:00', ?, ?)""",
                *(row, record.id, checksum, record.pixel_digest, sketch),
            )
        files = [(file, row, None) for row, (file, _) in enumerate(known)]
        for file, row, problem in [*files, (skipped, None, "damaged")]:
            name = os.fsencode(os.path.basename(file.path))
            sql = "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, 0)"
            database.rows(sql, directory, name, *file.stamp, row, problem)
    return folder
