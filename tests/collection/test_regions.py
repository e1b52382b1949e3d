import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from rarefind import Collection, Region
from rarefind.errors import InvalidInputError
from rarefind.indexing.tiles import cut_tiles, grid_boxes
from tests.pictures import picture, save_picture
from tests.scenes import frame


@given(st.integers(1, 40_000), st.integers(1, 40_000), st.floats(0, 1), st.floats(0, 1))
def test_a_grid_covers_the_picture_or_there_is_none(width, height, x, y):
    boxes = np.array(grid_boxes(width, height)).reshape(-1, 4)
    assert len(boxes) <= 128
    assert ((boxes >= 0) & (boxes <= 1)).all()
    covers = (boxes[:, :2] <= (x, y)).all(axis=1) & (boxes[:, 2:] >= (x, y)).all(axis=1)
    assert covers.any() == (min(width, height) >= 224 and width * height >= 896**2)


def test_tiles_are_added_to_one_folder_at_the_cost_shown(photos, folder, encoded):
    save_picture(folder / "large.jpg", 10, size=(640, 480))
    save_picture(folder / "inner/large.jpg", 11, size=(640, 480))
    photos.index(folder)
    cost = photos.tile_cost(folder / "inner")
    assert (cost.pictures, photos.tile_cost().pictures) == (1, 2)
    assert photos.index(folder / "inner", tiles=True).regions == cost.tiles == len(encoded) - 8
    assert photos.index(folder).regions == 0
    save_picture(folder / "inner/later.jpg", 12, size=(640, 480))
    assert photos.index(folder).regions == cost.tiles

    encoded.clear()
    save_picture(folder / "inner/later.jpg", 12, size=(640, 480), caption="only a tag")
    photos.index(folder)
    assert len(encoded) == 1
    assert photos.tile_cost(folder / "inner").tiles == 0


def test_a_small_thing_is_found_by_its_tile(tmp_path, folder):
    for seed in range(10, 14):
        save_picture(folder / f"frame{seed}.jpg", seed, size=(1000, 1000))
    stripes = picture(0, (250, 250)).point(lambda level: 255 * (level // 8 % 2))
    scene = picture(20, (1000, 1000))
    scene.paste(stripes, (750, 0))
    scene.save(folder / "with.png")
    with Collection(tmp_path / "tiled", "classic", tiles=True) as photos:
        photos.index(folder)
        best = photos.search(like=stripes).top(1)[0]
    assert best.path == str(folder / "with.png")
    assert best.box == pytest.approx((0.75, 0, 1, 0.25), abs=0.04)


def tiles_of(image):
    image.save(file := io.BytesIO(), "PNG")
    return list(cut_tiles(file.getvalue(), 176))


def test_the_first_spot_is_what_stands_out():
    scene = frame(1, 0).resize((800, 600))
    scene.paste("red", (590, 140, 610, 160))
    left, top, right, bottom = tiles_of(scene)[0]
    assert ((left + right) / 2, (top + bottom) / 2) == pytest.approx((0.75, 0.25), abs=0.02)
    assert right - left < 0.4


def test_flat_tiles_are_left_out_but_not_one_with_a_speck():
    page = Image.new("RGB", (2000, 1500), "white")
    assert tiles_of(page) == []
    page.paste("grey", (100, 100, 106, 106))
    boxes = tiles_of(page)
    assert grid_boxes(*page.size)[0] in boxes
    assert all(left < 0.053 and top < 0.07 for left, top, _, _ in boxes)


def test_boxes_are_added_once_and_all_or_none(photos, folder):
    photos.index(folder)
    box = (0.25, 0.25, 0.75, 1)
    with pytest.raises(InvalidInputError, match="not a box inside"):
        photos.add_boxes({folder / "0.jpg": [box, (0.5, 0.5, 1.2, 1)]})
    save_picture(folder / "2.jpg", 30)
    with pytest.raises(InvalidInputError, match=r"2\.jpg: its file is missing or has changed"):
        photos.add_boxes({folder / "0.jpg": [box], folder / "2.jpg": [box]})
    assert photos.status().regions == 0
    assert [photos.add_boxes({folder / "0.jpg": [box, box]}) for _ in range(2)] == [1, 0]
    drawn = photos.search(like=Region(folder / "0.jpg", box))._unstored.new_examples[0].vector[None]
    np.testing.assert_allclose(photos._snapshot.region_vectors[:], drawn, rtol=1e-3, atol=1e-6)
