"""An image scores by its best region."""

import numpy as np
import pytest

from rarefind.store import Mark
from rarefind.store.searches import now
from tests.ranking.world import World, ids, rows

EACH = 6
BOXES = [(place / 8, 0.0, (place + 1) / 8, 0.5) for place in range(EACH)]


def add_regions(photos, images, vectors):
    with photos._changing():
        regions = [(image, box) for image in images for box in BOXES]
        photos._store.images.add_regions(regions, vectors.astype(np.float16))


@pytest.fixture
def world():
    return World(count=400 * EACH, concepts=100)


@pytest.fixture
def tiled(world, collect):
    """Whole pictures that show nothing of what is in their regions."""
    photos = collect(world.pictures(np.full(400, 77)))
    add_regions(photos, range(400), world.vectors)
    return photos


def test_the_box_is_that_of_the_best_region(world, tiled):
    (hit,) = tiled.search(vector=world.vectors[10 * EACH + 4]).top(1)
    assert (hit.id, hit.box) == ("10", BOXES[4])
    assert tiled.search(like="3").top(1)[0].box is None


def test_a_yes_teaches_from_the_region_that_shows_the_thing(world, tiled):
    labels, before, after = world.labels.reshape(-1, EACH), [], []
    for concept in range(6):
        truth, search = (labels == concept).any(axis=1), tiled.search(vector=world.text(concept))
        before.append(truth[rows(search.top(truth.sum()))].mean())
        search.mark(yes=ids(np.flatnonzero(truth)[:10]), no=ids(np.flatnonzero(~truth)[:10]))
        hits = search.top(truth.sum() - 10, unmarked=True)
        after += [hit.box and labels[int(hit.id), BOXES.index(hit.box)] == concept for hit in hits]
        assert [hit.score for hit in hits] == pytest.approx(search.scores()[rows(hits)], abs=1e-5)
    assert np.count_nonzero(after) / len(after) > max(0.7, 1.4 * np.mean(before))


@pytest.mark.parametrize("concept", [1, 2])
def test_a_drawn_box_overrules_the_best_region(world, tiled, concept):
    search = tiled.search(vector=world.text(concept)).save()
    regions = np.flatnonzero(world.labels == 50 + concept)[:8]
    tiled._store.marks.append(
        Mark(search.key, int(region // EACH), True, "test", now(), boxes=(BOXES[region % EACH],))
        for region in regions
    )
    undrawn = tiled.search(vector=world.text(concept))
    undrawn.mark(yes=ids(regions // EACH))
    truth = (world.labels.reshape(-1, EACH) == 50 + concept).any(axis=1)
    drawn, guessed = (truth[rows(s.top(12, unmarked=True))].sum() for s in (search, undrawn))
    assert drawn >= guessed + 4
    assert {hit.box for hit in search.marked()} == {BOXES[region % EACH] for region in regions}


def test_finds_show_which_part_of_an_example_is_meant(world, tiled):
    right = []
    for concept in range(8):
        truth = (world.labels.reshape(-1, EACH) == concept).any(axis=1)
        example, *finds = ids(np.flatnonzero(truth)[:4])
        search = tiled.search(like=example)
        search.mark(yes=finds, no=ids(np.flatnonzero(~truth)[:10]))
        right += [truth[int(hit.id)] for hit in search.top(11, unmarked=True) if hit.id != example]
    assert np.mean(right) > 3 * truth.mean()


def test_tiled_pictures_come_first_where_all_hold_the_thing(world, collect):
    photos = collect(world.pictures(np.arange(56) + 20))
    tiles = world.pictures(np.arange(3 * EACH) + 80)
    tiles[::EACH] += 2 * world.directions[0]
    add_regions(photos, range(3), tiles)
    assert set(rows(photos.search(vector=world.text(0)).top(3))) == {0, 1, 2}


def test_a_no_counts_against_the_region_that_misled(world, tiled):
    labels = world.labels.reshape(-1, EACH)
    search, decoys = tiled.search(vector=world.text(1)), np.flatnonzero((labels == 0).any(axis=1))
    decoys = decoys[~(labels[decoys] == 1).any(axis=1)]
    before = search.scores()[decoys[10:]].mean()
    search.mark(no=ids(decoys[:10]))
    assert search.scores()[decoys[10:]].mean() < 0.8 * before


def test_having_regions_is_no_advantage_in_itself(collect):
    random = np.random.default_rng(0)
    photos = collect(random.standard_normal((1000, 64)))
    add_regions(photos, range(500), random.standard_normal((500 * EACH, 64)))
    best = [rows(photos.search(vector=query).top(50)) for query in random.standard_normal((30, 64))]
    assert 0.38 < np.mean(np.concatenate(best) < 500) < 0.62
