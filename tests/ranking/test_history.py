"""Answers follow from the pictures and marks, not from how a collection or a search got them."""

import numpy as np
import pytest

from rarefind import Collection
from rarefind.errors import ConflictError
from rarefind.estimators import FeedbackRanker
from rarefind.retrieval import contents, members
from tests.ranking.test_learning import write_log
from tests.ranking.world import World, ids, rows


@pytest.fixture(params=["held in memory", "sampled", "indexed"])
def size(request, monkeypatch):
    if request.param != "held in memory":
        monkeypatch.setattr(contents, "SPACE_SAMPLE", 400)
    if request.param == "indexed":
        monkeypatch.setattr(members, "MOST_VALUES_HELD", 200_000)
    return request.param


def answers_of(photos, world, estimator="default"):
    search = photos.search(vector=world.text(0)).use(estimator)
    search.mark(yes=ids(np.flatnonzero(world.labels == 0)[:5]), no=["1", "2"])
    order = np.argsort([int(image) for image in photos.ids])
    return np.r_[search.scores()[order], search.remaining().estimate, len(search.matches())]


@pytest.mark.parametrize("estimator", ["default", "gmm-subspace"])
def test_a_dropped_folder_leaves_no_trace(size, world, filled, tmp_path, estimator):
    names = [f"wrong{number}" for number in range(2000)]
    with Collection(tmp_path / "c", "external") as photos:
        paths = [tmp_path / "wrong" / f"{name}.jpg" for name in names]
        photos.add_vectors(names, World(count=2000, seed=1).vectors, paths)
        photos.add_vectors(ids(range(1500)), world.vectors)
        photos.search(like=["0", "1"]).use(estimator).top()
        photos.drop(tmp_path / "wrong")
        expected = answers_of(filled, world, estimator)
        assert answers_of(photos, world, estimator) == pytest.approx(expected, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("size", ["held in memory", "sampled"], indirect=True)
def test_the_order_of_arrival_does_not_matter(size, world, filled, tmp_path):
    order = np.random.default_rng(0).permutation(1500)
    with Collection(tmp_path / "c", "external") as photos:
        photos.add_vectors(ids(order), world.vectors[order])
        assert answers_of(photos, world) == pytest.approx(answers_of(filled, world), abs=1e-4)


def test_vectors_that_are_damaged_and_added_again_score_as_before(size, world, filled):
    before = answers_of(filled, world)
    with (filled.path / "images" / "00000.f16").open("r+b") as file:
        file.write(b"\x01\x3c" * 64 * 150)
    with Collection(filled.path) as other:
        assert len(other.check().unrepaired) == 150
        filled.refresh()
        assert not np.allclose(answers_of(filled, world), before, atol=0.01)
        other.add_vectors(ids(range(150)), world.vectors[:150])
    filled.refresh()
    assert answers_of(filled, world) == pytest.approx(before, abs=1e-4)


def test_copies_of_one_vector_fill_only_their_share_of_a_sample():
    checksums = np.r_[np.full(5000, 2**32 - 1), np.random.default_rng(0).integers(2**32, size=5000)]
    sample = members.Members(None, np.ones(10_000, bool), checksums).sample(400)
    assert 160 < np.count_nonzero(sample < 5000) < 240


def test_labels_give_the_same_matches_however_they_arrive(world, filled, collect, tmp_path):
    counts = np.zeros(3)
    for concept in range(5):
        given = np.flatnonzero(world.labels == concept)[:21]
        (tmp_path / "labels.csv").write_text("\n".join(["id", *ids(given[:20])]))
        filled.search(like=str(given[20])).save(f"example {concept}")
        for name in f"new {concept}", f"example {concept}":
            filled.import_labels(tmp_path / "labels.csv", concept=name)
        filled.concept(f"new {concept}").write(tmp_path / "concept", overwrite=True)
        loaded = collect(world.vectors).load_concept(tmp_path / "concept")
        searches = filled.concept(f"new {concept}"), filled.concept(f"example {concept}"), loaded
        counts += [len(search.matches()) for search in searches]
    assert counts == pytest.approx(np.count_nonzero(world.labels < 5), rel=0.15)
    assert counts.max() < 1.1 * counts.min()


def test_each_action_is_a_batch_that_knows_how_its_images_were_chosen(filled, collect, tmp_path):
    search = filled.search(like="0").save("thing")
    search.mark(no=[hit.id for hit in search.suggest(2)])
    search.mark(yes="700", no="701")
    search.mark(no="702", origin="rest")
    (tmp_path / "labels.csv").write_text("id\n703\n704\n")
    filled.import_labels(tmp_path / "labels.csv", concept="thing")
    origins = ["suggestions"] * 2 + ["results"] * 2 + ["rest"] + ["import"] * 2
    log = list(filled._store.marks.log())
    assert [(m.batch, m.origin) for m in log] == [*zip([1, 1, 2, 2, 3, 4, 4], origins, strict=True)]

    filled.export_log(tmp_path / "log.csv")
    (other := collect(filled.vectors())).import_log(tmp_path / "log.csv")
    assert [mark.origin for mark in other._store.marks.log()] == origins


def test_deleted_searches_are_forgotten_by_the_next_learn(world, filled):
    scores = filled.search(like="0").scores()
    write_log(world, filled)
    assert filled.learn().changed
    for search in filled._store.searches.logged():
        filled.concept(search.key).delete()
    report = filled.learn()
    assert (report.changed, filled.learned_models) == (True, 0)
    assert "forgotten" in report.reason
    assert np.array_equal(filled.search(like="0").scores(), scores)


@pytest.mark.parametrize("is_stored", [True, False])
def test_handles_to_one_search_agree(filled, is_stored):
    first = filled.search(like="0")
    second = filled.concept(first.save("thing").key) if is_stored else first.filtered()
    second.matches()
    first.set_cutoff(first.top(7)[-1].score)
    assert (second.cutoff, len(second.matches())) == (first.cutoff, 7)
    first.use("gmm-subspace").save("other")
    assert (second.estimator, second.name) == ("gmm-subspace", "other")


def test_saving_keeps_filters_and_undoes_a_deletion(filled):
    search = filled.search(like="0").filtered(without=["0"]).save("thing")
    assert "0" not in [hit.id for hit in filled.concept("thing").top()]
    search.delete()
    assert [search.save().name] == [concept.name for concept in filled.concepts()] == ["thing"]
    search.delete()
    filled.search(like="1").save("thing")
    with pytest.raises(ConflictError, match="already a concept"):
        search.save()


def test_a_cutoff_is_on_the_scale_of_the_hits(world, filled):
    search = world.answer(filled.search(like=world.example(0)), 0, 2).save("thing")
    automatic, count = search.cutoff, len(search.matches())
    assert len(search.use("gmm-subspace").matches()) == count
    best = search.top(10, unmarked=True)
    search.set_cutoff(best[-1].score)
    for matches in search.matches(), filled.tags()["thing"]:
        assert [hit.id for hit in matches if hit.mark is None] == [hit.id for hit in best]
    assert search.histogram().edges[-1] == pytest.approx(best[0].score)
    assert search.use("default").cutoff == automatic


@pytest.mark.parametrize("start", ["text", "example"])
def test_the_estimator_is_the_ranker_of_searches(world, filled, start):
    X, text, example = filled.vectors(images=filled.ids), world.text(3), world.example(3)
    search = filled.search(vector=text) if start == "text" else filled.search(like=example)
    y = np.full(len(X), -1)
    for hit in world.answer(search, 3, 3).marked():
        y[int(hit.id)] = hit.mark
    query = {"text": text} if start == "text" else {"examples": X[int(example)]}
    ranker = FeedbackRanker().fit(X, y, **query)
    assert ranker.decision_function(X) == pytest.approx(search.scores(), abs=1e-3)
    assert ranker.score(X, world.labels == 3) > 0.9
    assert rows(search.top(1))[0] == ranker.decision_function(X).argmax()


def test_earlier_rounds_and_searches_change_no_bit_of_a_score(world, filled):
    world.answer(filled.search(like=world.example(1)), 1, 2)
    search = world.answer(filled.search(vector=world.text(1)), 1, 4).save("thing")
    with Collection(filled.path) as reopened:
        assert np.array_equal(reopened.concept("thing").scores(), search.scores())
