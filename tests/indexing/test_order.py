"""A survey's likeliest frames come first, and no order loses or repeats a file."""

import io
import os
import struct

import numpy as np
import pytest
from PIL import ExifTags, Image

from rarefind.indexing import bursts
from rarefind.media import sources
from rarefind.media.glimpse import glimpse
from rarefind.media.sources import File
from tests.pictures import picture_bytes, save_picture
from tests.scenes import WALK, frame


@pytest.fixture
def survey(tmp_path):
    """Forty bursts of three. In every fifth, one frame has an animal. Returns those frames."""
    animals = set()
    for event in range(40):
        (card := tmp_path.resolve() / "survey" / str(event % 2)).mkdir(parents=True, exist_ok=True)
        for shot in range(3):
            has_animal, path = (event % 5, event % 3) == (4, shot), card / f"{event:02}-{shot}.jpg"
            (exif := Image.Exif())[ExifTags.Base.DateTimeOriginal] = (
                f"2024:05:01 10:{event:02}:0{shot}"
            )
            frame(event % 2, 3 * event + shot, WALK[: int(has_animal)]).save(path, exif=exif)
            animals |= {str(path)} if has_animal else set()
    return animals


def test_the_most_changed_frame_of_each_burst_comes_first(photos, survey, tmp_path):
    (tmp_path / "survey/0/00-1.jpg").write_text("not a picture")
    report = photos.index(tmp_path / "survey")
    paths = [image.paths[0] for image in photos.describe(photos.ids)]
    assert (report.added, report.copies, len(report.skipped)) == (119, 0, 1)
    assert survey <= set(paths[:24])
    assert len({path[:-6] for path in paths[:39]}) == 39


def test_ordinary_photos_are_soon_left_alone(photos, tmp_path, monkeypatch):
    seen, shot_of = [], bursts.shot_of
    monkeypatch.setattr(bursts, "shot_of", lambda file: seen.append(file) or shot_of(file))
    monkeypatch.setattr("rarefind.indexing.workers.usable_cores", lambda: 1)
    for seed in range(600):
        save_picture(tmp_path / f"in/{seed}.jpg", seed, taken=f"{1400 + seed}:01:01 10:00:00")
    assert photos.index(tmp_path / "in").added == 600
    assert bursts.FEWEST_FILES <= len(seen) < 600


def test_a_glimpse_is_of_the_cameras_thumbnail(tmp_path):
    small = picture_bytes(1, (160, 120))
    second = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 44, 514, 4, 1, len(small), 0)
    exif = b"Exif\0\0II*\0" + struct.pack("<IHI", 8, 0, 14) + second + small
    Image.open(io.BytesIO(picture_bytes(2))).save(tmp_path / "a.jpg", exif=exif)
    (tmp_path / "small.jpg").write_bytes(small)
    found, expected = (glimpse(File(str(tmp_path / name))) for name in ("a.jpg", "small.jpg"))
    assert expected.shape == (64, 64)
    np.testing.assert_array_equal(found, expected)


def test_downloads_are_read_once_unless_they_may_be_known(photos, tmp_path, monkeypatch):
    for name, seed in ("a", 1), ("b", 1), ("c", 2), ("d", 3):
        os.utime(save_picture(tmp_path / f"far/{name}.jpg", seed), (ord(name), ord(name)))
    (tmp_path / "far/broken.jpg").write_text("text")
    photos.index(local := save_picture(tmp_path / "c.jpg", 2))
    opened, open_remote = [], sources._open_remote
    monkeypatch.setattr(sources, "_open_remote", lambda *f: opened.append(f) or open_remote(*f))
    report = photos.index((tmp_path / "far").as_uri())
    assert (report.added, report.copies, len(report.skipped), len(opened)) == (2, 2, 1, 5)
    assert len(photos.describe(local)[0].paths) == 2
