"""Close-ups and texture help where they show the thing, and do no harm where they do not."""

import numpy as np
import pytest

from rarefind.retrieval import candidates, members
from rarefind.store.views import CLOSE_UP, TEXTURE, ViewRecord
from tests.ranking.world import World, ids, rows

BOX = (0.25, 0.25, 0.5, 0.75)
CONCEPTS = range(4)


def add_view(photos, view, vectors, first=0, **fields):
    records = [ViewRecord(first + row, **fields) for row in range(len(vectors))]
    with photos._changing():
        photos._store.views.add(view, records, vectors.astype(np.float16))


def scenes(world, count=None):
    """Whole pictures that say nothing of the world's labels."""
    random = np.random.default_rng(1)
    return world.pictures(random.integers(20, 30, size=count or len(world.labels)))


def precision(world, photos, rounds=3):
    searches = {concept: photos.search(like=world.example(concept)) for concept in CONCEPTS}
    return np.mean([world.precision(world.answer(s, c, rounds), c) for c, s in searches.items()])


@pytest.fixture
def survey(world, collect):
    photos = collect(scenes(world))
    add_view(photos, CLOSE_UP, world.vectors, box=BOX, strength=0.9)
    return photos


def test_close_ups_find_what_whole_frames_do_not_show(world, survey, collect):
    assert precision(world, collect(scenes(world))) < 0.1
    assert precision(world, survey) > 0.6
    hits = survey.search(vector=world.text(0)).top(20)
    assert np.mean(world.labels[rows(hits)] == 0) > 5 * np.mean(world.labels == 0)
    assert {hit.box for hit in hits} == {BOX}


def test_texture_finds_what_whole_frames_do_not_show(world, collect):
    photos = collect(scenes(world))
    add_view(photos, TEXTURE, world.vectors)
    assert precision(world, photos) > 0.6


@pytest.mark.parametrize("view", [TEXTURE, CLOSE_UP])
def test_a_useless_view_does_little_harm(world, filled, view):
    plain, fields = (
        precision(world, filled),
        {"box": BOX, "strength": 0.9} if view != TEXTURE else {},
    )
    add_view(filled, view, scenes(world), **fields)
    assert precision(world, filled) > 0.9 * plain


def test_frames_in_which_nothing_changed_can_be_searched_for(world, collect):
    labels = np.r_[np.zeros(40, int), world.labels[40:].clip(1)]
    photos = collect(world.pictures(labels))
    add_view(photos, CLOSE_UP, np.zeros((300, 64)), strength=0.0)
    add_view(photos, CLOSE_UP, scenes(world, 1200), first=300, box=BOX, strength=0.9)
    search = photos.search(like=ids(range(5)))
    hits = [hit for hit in search.top(25) if int(hit.id) >= 5]
    assert np.mean(rows(hits) < 40) > 0.9
    assert {hit.box for hit in hits if int(hit.id) < 40} == {None}


def test_confirming_a_close_up_is_a_plain_yes(world, survey):
    finds = ids(np.flatnonzero(world.labels == 0)[:5])
    plain, confirmed = (survey.search(vector=world.text(0)) for _ in range(2))
    plain.mark(yes=finds)
    confirmed.mark(yes=finds, boxes=dict.fromkeys(finds, BOX))
    assert np.array_equal(confirmed.scores(), plain.scores())
    assert {hit.boxes for hit in confirmed.marked()} == {(BOX,)}


def test_a_concept_file_carries_views(world, survey, collect, tmp_path):
    world.answer(survey.search(like=world.example(0)), 0, 3).save("a").write(tmp_path / "a.concept")
    other, labels = collect(scenes(world, 600)), np.arange(600) % 20
    add_view(other, CLOSE_UP, world.pictures(labels), box=BOX, strength=0.9)
    assert np.mean(labels[rows(other.load_concept(tmp_path / "a.concept").top(20))] == 0) > 0.8


def test_learning_helps_with_views(world, survey):
    for concept in range(12):
        for which in 0, 1:
            world.answer(survey.search(like=world.example(concept, which)), concept, 3)
    before = precision(world, survey, rounds=0)
    assert survey.learn().changed
    assert precision(world, survey, rounds=0) > 1.1 * before


def test_the_candidate_index_follows_close_ups(collect, monkeypatch):
    monkeypatch.setattr(members, "MOST_VALUES_HELD", 1_000_000)
    monkeypatch.setattr(candidates, "SEGMENT_ROWS", 8192)
    world = World(count=24_576, concepts=60)
    photos = collect(scenes(world))
    add_view(photos, CLOSE_UP, world.vectors, box=BOX, strength=0.9)
    search = world.answer(photos.search(like=world.example(0)), 0, 2)
    for _ in range(2):
        found, scores = rows(search.top(100, unmarked=True)), search.scores()
        scores[[int(image) for image in search.marks]] = -np.inf
        assert np.count_nonzero(scores[found] >= np.sort(scores)[-100]) >= 95
        add_view(photos, CLOSE_UP, world.pictures(np.zeros(200, int)), box=BOX, strength=0.9)
    assert np.count_nonzero(found < 200) > 15


def test_still_frames_do_not_crowd_the_candidate_index(collect, monkeypatch):
    monkeypatch.setattr(members, "MOST_VALUES_HELD", 1_000_000)
    world = World(count=12_000, concepts=60)
    labels = np.r_[np.zeros(9000, int), world.labels[9000:]]
    photos = collect(close_ups := world.pictures(labels))
    for moving in slice(9000, None), slice(0, 300):  # Only their strengths change.
        add_view(photos, CLOSE_UP, close_ups, box=BOX, strength=0.1)
        add_view(photos, CLOSE_UP, close_ups[moving], moving.start, box=BOX, strength=9)
        search = photos.search(vector=world.text(0))
        found, best = rows(search.top(20)), np.argsort(-search.scores())[:20]
        assert set(found) == set(best) <= set(range(len(labels))[moving])


def test_a_common_concept_is_not_whitened_away(collect):
    world = World(dimensions=256)
    labels = np.where(np.arange(1500) % 3, world.labels.clip(1), 0)
    photos = collect(world.pictures(labels) + np.outer(labels == 0, world.directions[0]))
    found = [labels[rows(photos.search(like=str(row)).top(500))] == 0 for row in range(0, 30, 3)]
    assert np.mean(found) > 0.88
