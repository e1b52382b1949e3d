"""RAW files beside their JPEGs, and sidecars beside anything."""

import numpy as np
import pytest
import tifffile

from tests.pictures import picture, save_picture
from tests.scenes import save_clip, visit

TAKEN = "2021:05:06 07:08:09"


def save_raw(path, seed, taken=TAKEN, orientation=1):
    light = (np.asarray(picture(seed, (192, 128))) / 255) ** 2.2 * 65535
    mosaic = light[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 0], light[1::2, 1::2, 2]
    tags = [
        (271, "s", 0, "Maker"),
        (272, "s", 0, "Model"),
        (274, "H", 1, orientation),
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (36867, "s", 0, taken),
        (50706, "B", 4, (1, 4, 0, 0)),
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, mosaic.astype("u2"), photometric="cfa", extratags=tags)
    return path


@pytest.mark.parametrize(("orientation", "turn"), [(1, 0), (3, 180), (6, -90), (8, 90)])
def test_a_raw_file_is_developed_upright(photos, tmp_path, orientation, turn):
    photos.index(raw := save_raw(tmp_path / "a.DNG", 1, orientation=orientation))
    expected, (image,) = picture(1, (192, 128)).rotate(turn, expand=True), photos.describe(raw)
    assert (image.width, image.height, image.camera) == (*expected.size, "Maker Model")
    assert str(image.taken) == "2021-05-06 07:08:09"
    assert np.corrcoef(np.ravel(photos.picture(raw)), np.ravel(expected))[0, 1] > 0.9


@pytest.mark.parametrize(
    ("seed", "taken", "images"),
    [(1, TAKEN, 1), (1, None, 1), (2, None, 2), (2, "2022:01:01 00:00:00", 2)],
)
def test_a_raw_file_and_its_own_jpeg_are_one_image(photos, tmp_path, encoded, seed, taken, images):
    raw = save_raw(tmp_path / "in/IMG_1.DNG", 1)
    jpeg = save_picture(tmp_path / "in/IMG_1.JPG", seed, taken=taken)
    photos.index(raw.parent)
    assert len(photos) == len(encoded) == images
    if images == 1:
        assert photos.describe(raw)[0].paths == [str(jpeg.resolve()), str(raw.resolve())]
        assert photos.search(like=raw).top()[0].path == str(jpeg.resolve())


def test_marks_stay_as_a_raw_files_jpeg_comes_changes_and_goes(photos, tmp_path):
    raw, jpeg = save_raw(tmp_path / "in/a.dng", 1), tmp_path / "in/a.jpg"
    photos.index(raw.parent)
    search = photos.search(like=raw).save("kept")
    search.mark(yes=raw)
    for caption in "first", "second", None:
        save_picture(jpeg, 1, taken=TAKEN, caption=caption) if caption else jpeg.unlink()
        assert photos.index().missing == 0
        assert search.marks == dict.fromkeys(photos.ids, True)
        assert len(photos) == 1


def sidecar(path, body="", attributes=""):
    path.write_text(
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><RDF xmlns:exif="http://ns.adobe.com/exif/1.0/" '
        f'xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/"><Description {attributes}>{body}'
        "</Description></RDF></x:xmpmeta>"
    )
    return path


def test_a_sidecars_date_counts_for_as_long_as_it_is_there(photos, tmp_path, encoded):
    root = tmp_path / "in"
    photo, other = save_picture(root / "a.jpg", 1, taken=TAKEN), save_picture(root / "a.b.jpg", 2)

    def taken():
        photos.index(root)
        assert photos.describe(other)[0].taken is None
        return str(photos.describe(photo)[0].taken)

    short = sidecar(root / "a.XMP", "<photoshop:DateCreated>1923</photoshop:DateCreated>")
    assert taken() == "1923-01-01 00:00:00"
    long = sidecar(root / "a.jpg.xmp", attributes='exif:DateTimeOriginal="2023-09-12T06:30:00.5Z"')
    assert taken() == "2023-09-12 06:30:00"
    assert len(photos.search(like=photo, taken_from="2023").top()) == 1
    long.write_text("<damaged")
    assert taken() == "1923-01-01 00:00:00"
    short.unlink()
    assert (taken(), len(encoded)) == ("2021-05-06 07:08:09", 2)


def test_a_sidecar_moves_all_of_a_clips_frames_in_time(photos, tmp_path):
    clip = save_clip(tmp_path / "a.mp4", visit(1, 5, arrival=2))
    sidecar(tmp_path / "a.mp4.xmp", attributes='exif:DateTimeOriginal="2023-09-12T06:30:00"')
    photos.index(clip)
    assert [image.taken.second for image in photos.describe(photos.ids)] == [0, 2, 3]
