"""The default index finds what changed, on cards as they really are."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image

from rarefind import Collection
from rarefind.descriptors import changes
from rarefind.encoders.base import CLOSE_UP_SCALE
from rarefind.store.views import CLOSE_UP
from tests.scenes import WALK, close_ups, frame, frame_bytes, save_frames, walk


@pytest.fixture
def encoder_name():
    return "dinov2"


@pytest.fixture
def card(tmp_path):
    return tmp_path.resolve() / "card"


def holds(box, places):
    return bool(box) and all(box[0] < x < box[2] and box[1] < y < box[3] for x, y in places)


def assert_found(photos, truth, widest=0.4):
    found = close_ups(photos)
    assert found.keys() == truth.keys()
    for path, animals in truth.items():
        if box := found[path].box if animals else None:
            assert box[2] - box[0] <= widest, path
        assert holds(box, animals) or not animals, path
    empty = [found[path].strength for path, animals in truth.items() if not animals]
    assert 2 * max(empty, default=0) < min(found[p].strength for p in truth if truth[p])


@pytest.mark.parametrize("condition", ["night", "relit", "grass", "banner"])
def test_an_animal_is_boxed_despite(condition, photos, card):
    truth = save_frames(card, 1, walk(4, empty=4), **{condition: True})
    photos.index(card)
    assert_found(photos, truth)


def test_a_close_up_is_the_vector_of_its_box_or_else_zeros(photos, card):
    animal, *_, empty = save_frames(card, 1, walk(3, empty=4))
    assert photos.index(card).close_ups == 3
    found, vectors = close_ups(photos), photos._store.views.vectors(CLOSE_UP)
    assert found[empty].box is None
    assert 0 < found[empty].strength < 1
    assert not vectors[[found[empty].row]].any()
    picture = Image.open(animal)
    left, top, right, bottom = np.multiply(found[animal].box, picture.size * 2)
    part = picture.crop((np.floor(left), np.floor(top), np.ceil(right), np.ceil(bottom)))
    expected = photos.encoder.encode_views([part], CLOSE_UP_SCALE).vectors
    np.testing.assert_allclose(vectors[[found[animal].row]], expected, atol=0.01)


def test_several_cameras_by_day_and_night_share_a_folder(photos, card):
    truth = {}
    for scene in range(3):
        truth |= save_frames(card, scene, walk(3, empty=1), banner=True)
        truth |= save_frames(card, scene, walk(3, empty=1)[::-1], 10, night=True, banner=True)
    photos.index(card)
    assert_found(photos, truth, widest=0.9)


def test_two_animals_share_a_box(photos, card):
    truth = save_frames(card, 1, [[WALK[0], WALK[3]], *walk(0, empty=6)])
    photos.index(card)
    assert_found(photos, truth, widest=0.8)


@pytest.mark.parametrize("frames", [2, 3])
def test_a_lone_burst_is_enough(frames, photos, card):
    truth = save_frames(card, 1, walk(frames))
    photos.index(card)
    assert_found(photos, truth, widest=0.8)


def test_a_still_animal_is_found_against_the_bursts_in_the_folders_beside_it(photos, card):
    truth = {}
    for number, animals in enumerate(walk(4)):
        truth |= save_frames(card / str(number), 1, [animals] * 2, first=2 * number)
    photos.index(card)
    assert_found(photos, truth)


def test_ordinary_photos_and_their_copies_get_no_close_up(photos, card):
    for scene in range(12):
        save_frames(card, scene, [[]])
    for caption in "ab":
        (card / f"{caption}.jpg").write_bytes(frame_bytes(0, 0, caption=caption))
    (card / "alone").mkdir()
    for quality in 70, 95:
        frame(20, 0).resize((300, 200)).save(card / f"alone/{quality}.jpg", quality=quality)
    assert photos.index(card).close_ups == 0
    assert CLOSE_UP not in photos._snapshot.views
    frames = [image.appearance for image in photos._store.images.records(range(len(photos)))]
    assert len(photos._store.sketches.of(frames)) == 2


def test_other_encoders_give_no_views(tmp_path, card):
    save_frames(card, 1, walk(4))
    with Collection(tmp_path / "classic", "classic") as photos:
        photos.index(card)
        assert not photos._snapshot.views
        assert not photos.search(like=frame(1, 0))._unstored.new_examples[0].views


def test_frames_find_their_own_camera_among_thousands():
    rng = np.random.default_rng(0)
    cameras = rng.integers(2000, size=20_000)
    scenes = rng.uniform(40, 180, (2000, 8, 8, 1))[cameras] * rng.uniform(
        0.7, 1.3, (20_000, 1, 1, 1)
    )
    sketches = (scenes + rng.normal(0, 1, (20_000, 8, 8, 3))).astype(np.uint8)
    similar = changes.similar_frames(sketches)
    assert similar.shape == (20_000, changes.SIMILAR_FRAMES)
    assert (cameras[similar[:, 0]] == cameras).mean() > 0.99
    assert changes.may_be_fixed(sketches, similar).all()


def test_real_animals_are_boxed(data, photos):
    with (data / "missouri/labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if int(row["group"]) % 8 == 0]
    photos.index({data / "missouri" / row["path"] for row in rows})
    found, is_held = close_ups(photos), {}
    for row in (row for row in rows if row["left"]):
        x, y = (
            float(row[a]) + float(row[b]) / 2 for a, b in [("left", "width"), ("top", "height")]
        )
        view = found.get(path := str(data / "missouri" / row["path"]))
        is_held[path] = is_held.get(path) or holds(view and view.box, [(x, y)])
    assert np.mean(list(is_held.values())) > 0.65  # Often only one of several is labelled.


def test_real_street_scenes_get_no_close_up(data, photos, card):
    card.mkdir()
    for path in sorted((data / "gtsdb/images").iterdir())[:60]:
        shutil.copy(path, card)
    photos.index(card)
    assert CLOSE_UP not in photos._snapshot.views
