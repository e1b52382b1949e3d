import random
import shutil
from datetime import datetime, timedelta

import pytest
from PIL import ExifTags, Image, ImageDraw, ImageEnhance

from rarefind import Collection
from rarefind.store import shots
from tests.pictures import picture, save_picture
from tests.scenes import WALK, frame

NOON = datetime(2021, 5, 3, 12)


def shoot(path, image, seconds=None, camera="Trap", **tags):
    exif = Image.Exif()
    exif.update({ExifTags.Base[name]: value for name, value in tags.items()})
    if seconds is not None:
        taken = f"{NOON + timedelta(seconds=seconds):%Y:%m:%d %H:%M:%S}"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        exif[ExifTags.Base.Model] = camera
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, exif=exif, quality=90)
    return path


def burst(folder, scene, times, **options):
    return [
        shoot(folder / f"{scene}-{t}.jpg", frame(scene, t, [WALK[t % 6]]), t, **options)
        for t in times
    ]


def typed_page(seed, size=(850, 1100)):
    chance, page = random.Random(seed), Image.new("RGB", size, "white")
    for top in range(80, size[1] - 80, 22):
        words = ("".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(30))
        ImageDraw.Draw(page).text((80, top), " ".join(words)[:95], "black", font_size=15)
    return page


def events(photos):
    return {image.id: image.event for image in photos.describe(photos.ids)}


def count_events(photos):
    return len(set(events(photos).values()))


def test_a_burst_is_one_cameras_frames_of_one_scene_seconds_apart(photos, tmp_path):
    root = tmp_path / "in"
    frames = burst(root, 1, [0, 4, 13])
    burst(root, 1, [25])
    burst(root, 1, [2], camera="Phone")
    burst(root / "elsewhere", 1, [7])
    beside = burst(root, 2, [1, 5])
    photos.index(root)
    assert photos.event(frames[1]) == [image.id for image in photos.describe(frames)]
    assert photos.event(beside[0]) == [image.id for image in photos.describe(beside)]
    assert count_events(photos) == 5


def page_on_a_table(seed):
    table = Image.new("RGB", (1400, 1300), (40, 30, 30))
    table.paste(typed_page(seed), (270, 100))
    return table


def on_a_stand(seed):
    chance, image = random.Random(seed), Image.new("RGB", (640, 480), (200, 200, 195))
    corners = [(chance.randint(120, 520), chance.randint(80, 400)) for _ in range(7)]
    ImageDraw.Draw(image).polygon(corners, tuple(chance.choices(range(160), k=3)))
    return image


@pytest.mark.parametrize("subject", [picture, on_a_stand, typed_page, page_on_a_table])
@pytest.mark.parametrize("is_dated", [True, False])
def test_unlike_subjects_are_separate_events(photos, tmp_path, subject, is_dated):
    for n in range(12):
        shoot(tmp_path / f"in/{n}.jpg", subject(n), 6 * n if is_dated else None)
    photos.index(tmp_path / "in")
    assert count_events(photos) == 12


def test_a_smaller_copy_of_a_typed_page_is_its_duplicate(photos, tmp_path):
    pages = [shoot(tmp_path / f"in/{n}.png", typed_page(n)) for n in range(6)]
    small = shoot(tmp_path / "in/small.jpg", typed_page(3).resize((510, 660)))
    photos.index(tmp_path / "in")
    assert set(photos.event(small)) == {image.id for image in photos.describe([pages[3], small])}


def test_the_time_that_a_batch_was_saved_makes_no_burst(photos, tmp_path):
    for n in range(4):
        saved = {"DateTime": f"2021:05:03 12:00:0{n}", "Software": "Editor", "Model": "Scanner"}
        shoot(tmp_path / f"in/{n}.jpg", frame(1, n, [WALK[n]]), **saved)
    photos.index(tmp_path / "in")
    assert [image.taken for image in photos.describe(photos.ids)] == [None] * 4
    assert count_events(photos) == 4


def test_copying_a_frame_elsewhere_leaves_its_burst_whole(photos, tmp_path):
    frames = burst(tmp_path / "in/trap", 1, [0, 8, 16])
    (tmp_path / "in/best").mkdir()
    shutil.copy(frames[1], tmp_path / "in/best")
    photos.index(tmp_path / "in")
    assert count_events(photos) == 1


def test_a_time_lapse_is_cut_into_events(photos, tmp_path):
    burst(tmp_path / "in", 1, range(0, 360, 5))
    photos.index(tmp_path / "in")
    assert count_events(photos) == 3


def test_an_update_looks_only_near_what_changed_and_equals_a_fresh_start(
    photos, tmp_path, monkeypatch
):
    root = tmp_path / "in"
    for scene in range(20):
        burst(root, scene, [1000 * scene, 1000 * scene + 8, 1000 * scene + 24])
    photos.index(root)
    assert count_events(photos) == 40
    compared, sketches = set(), shots.sketches
    monkeypatch.setattr(
        shots, "sketches", lambda db, rows: compared.update(rows) or sketches(db, rows)
    )
    burst(root, 3, [3016])
    (root / "5-5008.jpg").unlink()
    photos.index(root)
    assert count_events(photos) == 39
    assert 0 < len(compared) <= 6
    with Collection(tmp_path / "fresh", "classic") as fresh:
        fresh.index(root)
        assert events(fresh) == events(photos)


def test_a_change_that_touches_no_file_regroups_nothing(photos, tmp_path, monkeypatch):
    first, *_ = burst(tmp_path / "in", 1, [0, 8, 16])
    photos.index(tmp_path / "in")
    monkeypatch.delattr(shots, "stamps")
    photos.add_boxes({first: [(0, 0, 0.5, 0.5)]})
    assert count_events(photos) == 1


@pytest.mark.parametrize(("gap", "expected"), [(None, 1), (60, 300)])
def test_a_stuck_camera_costs_a_few_comparisons_a_frame(
    photos, tmp_path, monkeypatch, gap, expected
):
    from rarefind.catalog import links

    for n in range(300):
        shoot(tmp_path / f"in/{n}.jpg", picture(0), gap and gap * n, ImageDescription=str(n))
    counts, judge = [], links._judge
    monkeypatch.setattr(
        links,
        "_judge",
        lambda db, pairs, test: counts.append(len(pairs.T)) or judge(db, pairs, test),
    )
    photos.index(tmp_path / "in")
    assert count_events(photos) == expected
    assert sum(counts) <= 6 * 300


def test_near_duplicates_are_one_event_but_a_small_animal_is_not(photos, tmp_path):
    root, scene = tmp_path / "in", picture(0, (600, 400))
    save_picture(root / "other/unrelated.jpg", 1)
    scene.save(root / "scene.png")
    scene.resize((300, 200)).save(root / "other/small.jpg", quality=50)
    ImageEnhance.Brightness(scene).enhance(1.03).save(root / "bright.jpg")
    scene.paste(Image.new("RGB", (45, 45)), (310, 205))
    scene.save(root / "animal.png")
    for day in (1, 2):
        save_picture(root / f"empty{day}.jpg", 2, taken=f"2021:05:0{day} 12:00:00")
    photos.index(root)
    same = photos.describe(root / name for name in ("scene.png", "other/small.jpg", "bright.jpg"))
    assert set(photos.event(root / "scene.png")) == {image.id for image in same}
    assert len({image.event for image in photos.describe(photos.ids)}) == 5
