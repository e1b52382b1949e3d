"""A verdict is what a search would say of the picture, and what is new is remembered."""

import numpy as np
import pytest

from rarefind import Collection
from rarefind.errors import InvalidInputError, NotFoundError
from rarefind.indexing import watch as watching
from rarefind.results.verdicts import Judge
from rarefind.retrieval.latecomers import Latecomers
from tests.pictures import save_picture
from tests.scenes import WALK, close_ups, save_frames, views_by_id, walk


def add(photos, kind, count):
    """Vectors near the axis `kind`, or with None in any direction. Returns their ids."""
    vectors = np.random.default_rng(len(photos)).normal(size=(count, 32))
    if kind is not None:
        vectors[:, kind] += 10
    ids = [f"{kind}-{len(photos) + n}" for n in range(count)]
    photos.add_vectors(ids, vectors)
    return ids


@pytest.fixture
def taught(tmp_path):
    with Collection(tmp_path / "taught.rarefind", "external") as photos:
        others = add(photos, None, 1000)
        for kind, name in enumerate(["lynx", "fox"]):
            ids = add(photos, kind, 20)
            photos.search(like=ids[0]).save(name).mark(yes=ids[:15], no=others[:30])
        yield photos


def verdicts(photos, judge, ids):
    judge.prepare()
    rows = photos._store.images.rows_of(ids)
    return list(judge.verdicts([(rows[each], each) for each in ids]))


def test_later_pictures_are_judged_without_fitting_again(taught):
    (judge := Judge(taught._searchers, ["lynx"], (0.2, 0.5))).prepare()
    fitted, ids = judge._fitted, add(taught, 0, 3) + add(taught, 1, 3)
    found = verdicts(taught, judge, ids)
    assert judge._fitted is fitted
    assert [each.verdict for each in found] == ["match"] * 3 + ["no match"] * 3
    hits = {hit.id: hit.score for hit in taught.concept("lynx").top(len(taught))}
    assert [each.score for each in found] == pytest.approx([hits[i] for i in ids], abs=0.1)


def test_marks_cutoffs_and_filters_count_at_once(taught):
    judge, lynx = Judge(taught._searchers, ["lynx"], (0.2, 0.5)), taught.concept("lynx")
    ids = add(taught, 0, 2) + add(taught, None, 1)

    def outcomes():
        return [each.verdict for each in verdicts(taught, judge, ids)]

    assert outcomes() == ["match", "match", "no match"]
    lynx.set_cutoff(-1)
    assert outcomes() == ["match", "match", "review"]
    lynx.set_cutoff(9)
    assert outcomes() == ["review", "review", "no match"]
    lynx.set_cutoff()
    lynx.filtered(without=ids[:1]).save()
    assert outcomes() == ["no match", "match", "no match"]
    taught.concept("fox").mark(yes=ids[1])
    lynx.filtered(without_concepts=["fox"]).save()
    lynx.mark(yes=ids[2])
    assert outcomes()[1:] == ["no match", "match"]


def test_a_class_is_judged_by_its_sorting(taught):
    kinds = taught.sort(["lynx", "fox"], name="kinds")
    kinds.mark(dict.fromkeys(add(taught, 2, 20), "fox") | dict.fromkeys(taught.ids[:30]))
    (judge := Judge(taught._searchers, None, (1, 1))).prepare()
    ids = add(taught, 0, 2) + add(taught, 2, 2) + add(taught, None, 20)
    given = {(v.id, v.concept) for v in verdicts(taught, judge, ids) if v.verdict != "no match"}
    labels = kinds.labels()
    assert given == {(image, labels[image]) for image in ids if labels[image]}
    assert [labels[image] for image in ids[:4]] == ["lynx", "lynx", "fox", "fox"]


def test_mistakes_are_refused_before_anything_starts(taught):
    with pytest.raises(NotFoundError, match="Did you mean 'lynx'"):
        taught.watch(concepts=["linx"])
    with pytest.raises(InvalidInputError, match="a lower and an upper"):
        taught.watch(review=(0.9, 0.1))


def test_what_is_new_outlasts_a_restart_until_it_is_seen(taught):
    assert taught.concept("fox").new() == []
    first, *others = add(taught, 0, 3)
    add(taught, None, 5)
    taught.concept("lynx").mark(yes=first)
    with Collection(taught.path) as photos:
        assert {hit.id for hit in photos.concept("lynx").new()} == set(others)
        latest = add(taught, 0, 1)  # Which `photos` does not show yet.
        photos.concept("lynx").mark_seen()
    assert [hit.id for hit in taught.concept("lynx").new()] == latest
    assert taught.concept("fox").new() == []


class TestWithViews:
    @pytest.fixture
    def encoder_name(self):
        return "dinov2"

    @pytest.fixture
    def card(self, photos, tmp_path):
        card = tmp_path.resolve() / "card"
        first, *_ = save_frames(card, 1, walk(6) + walk(4, empty=6))
        photos.index(card)
        photos.search(like=first).save("animal")
        return card

    @pytest.mark.parametrize("estimator", ["default", "gmm-subspace"])
    def test_scores_are_those_of_the_search(self, photos, card, estimator):
        photos.index(save_picture(card / "photo.jpg", 0))
        photos.add_boxes({image: [(0, 0, 0.5, 0.5), (0.2, 0.2, 1, 1)] for image in photos.ids[::3]})
        search = photos.concept("animal").use(estimator)
        search.mark(yes=sorted(card.glob("1-?.jpg")))
        ranking = search._results().ranking
        images = Latecomers(photos._store, ranking.corpus, np.arange(len(photos)))
        scored, hits = images.scored(ranking.scores), {hit.id: hit for hit in search.top(99)}
        np.testing.assert_allclose(scored.scores, search.scores(), rtol=1e-4, atol=1e-5)
        assert images.boxes(scored) == [hits[image].box for image in photos.ids]

    def test_a_large_group_is_left_to_the_next_index(self, photos, card, watch, monkeypatch):
        monkeypatch.setattr(watching, "TIDY_AFTER_SECONDS", 0)
        monkeypatch.setattr(watching, "LARGEST_GROUP_TIDIED", 10)
        running, before = watch(photos), close_ups(photos)
        running.judged(*save_frames(card, 1, [[WALK[4]]], first=50))
        running.until(lambda: photos._store.settings.get("views")["waiting"])
        assert before.items() < close_ups(photos).items()
        photos.index()
        assert not before.items() < close_ups(photos).items()

    def test_a_new_frame_has_its_close_up_in_time(self, photos, card, watch, monkeypatch, tmp_path):
        running, before = watch(photos), close_ups(photos)
        (path,) = save_frames(card, 1, [[WALK[4]]], first=50)
        left, top, right, bottom = running.judged(path).box
        assert (left < WALK[4][0] < right, top < WALK[4][1] < bottom) == (True, True)
        assert before.items() < close_ups(photos).items()
        monkeypatch.setattr(watching, "TIDY_AFTER_SECONDS", 0)
        with Collection(tmp_path / "fresh.rarefind", "dinov2") as fresh:
            fresh.index(card)
            running.until(lambda: views_by_id(photos) == views_by_id(fresh))
