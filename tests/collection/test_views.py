"""Whatever a collection's history, its views are those of a fresh index of the same pictures."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from rarefind import Collection
from rarefind.indexing import close_ups as comparing
from rarefind.indexing import workers
from rarefind.indexing.report import IndexReport
from rarefind.store.views import CLOSE_UP, TEXTURE
from tests.scenes import WALK, close_ups, frame, frame_bytes, save_frames, views_by_id, walk


@pytest.fixture
def encoder_name():
    return "dinov2"


@pytest.fixture
def card(tmp_path):
    save_frames(tmp_path / "card/north/1", 1, walk(4, empty=3))
    save_frames(tmp_path / "card/south/1", 2, walk(3))
    return tmp_path.resolve() / "card"


@pytest.fixture
def assert_fresh(photos, card, tmp_path_factory):
    def compare():
        with Collection(tmp_path_factory.mktemp("fresh"), "dinov2") as fresh:
            fresh.index(card)
            assert views_by_id(photos) == views_by_id(fresh)

    return compare


def forget_views(photos):
    """Leave the collection as migrating from format 1 does."""
    store = photos._store
    with store.database.writing():
        store.database.rows("DELETE FROM image_views")
        store.database.rows("DELETE FROM compared_groups")
        store.database.rows("DELETE FROM settings WHERE key IN ('views', 'files')")
    store.sketches.clear()
    shutil.rmtree(photos.path / "views")


def test_images_and_examples_from_outside_have_a_texture(photos, card):
    photos.index(card)
    path = card / "north/1/1-0.jpg"
    [example] = photos.search(like=path.read_bytes())._unstored.new_examples
    stored = views_by_id(photos)[TEXTURE, photos.describe(path)[0].id][2]
    assert example.views[TEXTURE].astype(np.float16).tobytes() == stored
    assert len(photos._snapshot.views[TEXTURE]) == len(photos)


def test_later_pictures_redo_only_their_group_and_the_boxes_that_moved(
    photos, card, assert_fresh, monkeypatch
):
    photos.index(card)
    before, compared, references = close_ups(photos), [], comparing.CloseUps._references
    monkeypatch.setattr(
        comparing.CloseUps,
        "_references",
        lambda self, rows, wanted: compared.append(len(rows)) or references(self, rows, wanted),
    )
    save_frames(card / "north/2", 1, [[WALK[4]]], first=10)
    report, after = photos.index(card), close_ups(photos)
    moved = {(p, each.box) for p, each in after.items() if each.box}
    moved -= {(p, each.box) for p, each in before.items()}
    assert compared == [8]
    assert report.close_ups == len(moved) < 5
    assert_fresh()


def test_pictures_that_leave_and_return_take_the_background_with_them(
    photos, card, assert_fresh, tmp_path
):
    photos.index(card)
    leaving = [card / f"south/1/2-{shot}.jpg" for shot in (1, 2)]
    for path in leaving:
        path.rename(tmp_path / path.name)
    photos.index(card)
    left = close_ups(photos)[str(card / "south/1/2-0.jpg")]
    assert (left.box, left.strength) == (None, None)
    assert_fresh()
    for path in leaving:
        (tmp_path / path.name).rename(path)
    assert photos.index(card).close_ups == 1
    assert_fresh()


def test_an_interrupted_run_resumes(photos, card, assert_fresh, monkeypatch):
    monkeypatch.setattr(workers, "COMMIT_SECONDS", 0)

    def stop(progress):
        if progress.stage == "comparing" and len(close_ups(photos)) >= 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        photos.index(card, progress=stop)
    assert len(close_ups(photos)) == 4
    photos.index(card)
    assert len(photos._snapshot.views[CLOSE_UP]) == 10
    assert_fresh()


def test_a_rescan_changes_nothing_and_imports_nothing_slow(photos, card):
    photos.index(card)
    version = photos._snapshot.version
    script = "import sys, rarefind; rarefind.Collection(sys.argv[1]).index(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, photos.path], text=True)
    assert not {"scipy", "onnxruntime"} & set(modules.split())
    assert photos._store.settings.version == version


def test_views_follow_a_picture_whose_tags_were_edited(photos, card, assert_fresh):
    photos.index(card)
    before, path = close_ups(photos), card / "north/1/1-0.jpg"
    path.write_bytes(frame_bytes(1, 0, [WALK[0]], caption="a fox"))
    assert photos.index(card).added == 1
    after = close_ups(photos)
    assert after.pop(str(path))[1:] == before.pop(str(path))[1:]
    assert after == before
    assert_fresh()


def test_an_older_collection_gains_its_views_and_keeps_its_marks(photos, card):
    photos.index(card)
    expected = views_by_id(photos)
    search = photos.search(like=photos.ids[0]).save("fox")
    search.mark(yes=photos.ids[:2], no=photos.ids[2:4])
    marks, stages = search.marks, set()
    forget_views(photos)
    report = photos.index(progress=lambda progress: stages.add(progress.stage))
    assert report == IndexReport(unchanged=10, upgraded=10, close_ups=7)
    assert {"upgrading", "comparing"} <= stages
    assert views_by_id(photos) == expected
    assert photos.concept("fox").marks == marks


def test_offline_pictures_gain_their_views_when_they_are_back(photos, card, assert_fresh):
    photos.index(card / "north", card / "south")
    forget_views(photos)
    (card / "south").rename(card / "unplugged")
    assert photos.index(card / "north") == IndexReport(unchanged=7, upgraded=7, close_ups=4)
    stages = set()
    photos.index(card / "north", progress=lambda progress: stages.add(progress.stage))
    assert stages == {"scanning"}
    (card / "unplugged").rename(card / "south")
    assert photos.index() == IndexReport(unchanged=10, upgraded=3, close_ups=3)
    assert_fresh()


def test_supplied_vectors_are_left_alone(photos, card):
    paths = sorted((card / "south/1").iterdir())
    photos.add_vectors(list("abc"), photos.encoder.encode([frame(0, 0)] * 3), paths)
    assert photos.index(card / "south") == IndexReport(unchanged=3)
    assert not photos._snapshot.views


def test_check_rebuilds_views_and_tiles_as_they_were(photos, card):
    frame(5, 0).resize((640, 480)).save(card / "large.jpg")
    photos.index(card, tiles=True)
    views, tiles = views_by_id(photos), photos._snapshot.region_vectors[:]
    for folder in "views/texture", "views/close-up", "regions":
        path = photos.path / folder / "00000.f16"
        with path.open("r+b") as file:
            file.write(b"\x01" * os.path.getsize(path))
    report = photos.check()
    assert (report.vectors, report.rebuilt, report.unrepaired) == (11 + 26, 26, [])
    assert views_by_id(photos) == views
    np.testing.assert_array_equal(photos._snapshot.region_vectors[:], tiles)


def test_a_damaged_close_up_is_never_copied(photos, card, assert_fresh):
    photos.index(card / "north")
    path = photos.path / "views/close-up/00000.f16"
    with path.open("r+b") as file:
        file.write(b"\x01" * os.path.getsize(path))
    save_frames(card / "north/1", 1, [[]], first=10)
    photos.index(card)
    assert_fresh()
