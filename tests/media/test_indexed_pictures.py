"""Pictures of every kind, good and bad, through a whole run of indexing."""

import csv
import io
import os

import numpy as np
import pytest
from PIL import ExifTags, Image

from rarefind import Collection
from rarefind.encoders import load_encoder
from rarefind.media.decode import decode
from tests.pictures import picture, picture_bytes


def test_any_letter_case_and_the_wrong_extension_work(photos, tmp_path):
    files = {"a.JPG": "JPEG", "b.jpg": "PNG", "c.Png": "HEIF", "d.HEIC": "WEBP", "e.tiff": "AVIF"}
    (tmp_path / "in").mkdir()
    for seed, (name, format) in enumerate(files.items()):
        (tmp_path / "in" / name).write_bytes(picture_bytes(seed, format=format))
    report = photos.index(tmp_path / "in")
    assert (report.added, report.skipped) == (5, [])


def test_bad_files_are_reported_and_shift_no_other_result(photos, folder, tmp_path):
    with Collection(tmp_path / "clean", "classic") as clean:
        clean.index(folder)
        expected = dict(zip(clean.ids, clean.vectors().tolist(), strict=True))
    whole = picture_bytes(9)
    bad = {
        "0-cut.jpg": (whole[:-700], "incomplete"),
        "1-empty.png": (b"", "empty"),
        "1-page.jpg": (b"<html></html>", "not a supported picture"),
        "2-preallocated.jpg": (whole[:-700] + bytes(20), "incomplete"),
        "clip.MP4": (b"video", "video"),
        "layers.psd": (b"8BPS", "not supported"),
        "report.pdf": (b"%PDF-1.4", "damaged"),
        "shot.cr2": (b"raw", "RAW"),
    }
    for name, (content, _) in bad.items():
        (folder / name).write_bytes(content)
    reasons = {os.path.basename(path): reason for path, reason in photos.index(folder).skipped}
    assert reasons.keys() == bad.keys()
    assert all(word in reasons[name] for name, (_, word) in bad.items())
    assert dict(zip(photos.ids, photos.vectors().tolist(), strict=True)) == expected

    (folder / "2-preallocated.jpg").write_bytes(whole)  # the copy has finished
    assert photos.index(folder).added == 1


def test_every_real_file_is_indexed_and_has_a_thumbnail(photos, data):
    with open(data / "formats/MANIFEST.csv") as manifest:
        paths = [data / "formats" / row["path"] for row in csv.DictReader(manifest)]
    assert photos.index(data / "formats").skipped == []
    assert all(path in photos for path in paths)
    assert max(Image.open(io.BytesIO(photos.thumbnail(paths[0], 96))).size) == 96


def test_real_clips_raws_and_documents_are_indexed_upright(photos, data):
    expected = {
        "06260042.AVI": (640, 360, None),
        "3small.pdf": (556, 593, None),
        "Nikon_uncompressed.nef": (869, 593, "2021-01-11 11:18:19"),
        "Sony ILCE-7M3 (A7M3).mts": (1920, 1080, "2019-04-24 22:24:00"),
        "bench.jxl": (606, 500, None),
        "canon_eos_6d.dng": (1224, 816, "2019-06-06 07:29:51"),
        "ccitt.pdf": (1700, 2200, None),
        "mp42-hvc1.mp4": (464, 848, "2023-09-22 16:35:02"),
        "sideways movie.mov": (480, 640, "2012-05-09 14:46:38"),
    }
    assert photos.index(data / "media").skipped == []
    for name, (width, height, taken) in expected.items():
        (image,) = photos.describe(data / "media" / name)
        assert (image.width, image.height, image.taken and str(image.taken)) == (
            width,
            height,
            taken,
        )
    for image in photos.describe(photos.ids):
        shown = Image.open(io.BytesIO(photos.thumbnail(image.id, 400)))
        assert shown.width / shown.height == pytest.approx(image.width / image.height, rel=0.03)
    scan = np.asarray(photos.picture(data / "media/Nikon_uncompressed.nef"))
    assert 40 < np.median(scan) < 200


def test_one_photo_gives_nearly_one_vector_however_it_is_stored(data):
    photo = Image.open(data / "formats/exif-samples/DSCN0010.jpg").convert("L")
    levels, turned = np.asarray(photo), Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    stored = [
        (photo, "PNG", {}),
        (photo.transpose(Image.Transpose.ROTATE_90), "PNG", {"exif": turned}),
        (photo.convert("P"), "GIF", {}),
        (Image.fromarray(levels.astype("u2") * 257), "PNG", {}),
        (Image.fromarray(levels.astype("u2") * 16), "TIFF", {}),
        (Image.fromarray(levels.astype("f4") / 255), "TIFF", {}),
    ]
    encoder, pictures = load_encoder("siglip2"), []
    for image, format, options in stored:
        image.save(file := io.BytesIO(), format, **options)
        pictures.append(decode(file, encoder.side).image)
    vectors = encoder.encode(pictures)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    assert (vectors @ vectors[0]).min() > 0.99


@pytest.mark.parametrize("size", [(96, 64), (97, 65)])
def test_turning_a_heic_keeps_its_marks(photos, tmp_path, size):
    (path := tmp_path / "in/a.heic").parent.mkdir()
    exif = Image.Exif()
    for orientation in 1, 6:
        exif[ExifTags.Base.Orientation] = orientation
        picture(1, size).save(path, exif=exif.tobytes())
        photos.index(path.parent)
        if orientation == 1:
            photos.search(like=path).save("x").mark(yes=path)
    (image,) = photos.describe(path)
    assert (image.height, image.width) == size
    assert photos.concept("x").marks == {image.id: True}
