"""Ranking and suggestions, through the public API."""

import numpy as np
import pytest

from rarefind import Collection
from rarefind.errors import InvalidInputError
from rarefind.estimators import GMMSubspaceClassifier
from rarefind.estimators.kernel import unit_rows
from rarefind.metrics import average_precision
from rarefind.store import SearchRecord
from tests.ranking.world import World, ids, rows


def test_marks_improve_on_text_and_on_example(world, filled):
    for concept, query in (3, {"vector": world.text(3)}), (4, {"like": world.example(4)}):
        search = filled.search(**query)
        before = world.precision(search, concept)
        assert world.precision(world.answer(search, concept, 3), concept) > max(before, 0.9)


def test_top_agrees_with_scores_and_obeys_marks(world, filled):
    search = world.answer(filled.search(like=world.example(1)), 1, 2)
    scores, marks = search.scores(), search.marks
    assert set(marks.values()) == {True, False}
    for unmarked in False, True:
        left_out = [int(image) for image, yes in marks.items() if unmarked or not yes]
        order = [row for row in np.argsort(-scores) if row not in left_out]
        hits = search.top(40, unmarked)
        assert [hit.score for hit in hits] == pytest.approx(scores[order[:40]], abs=1e-5)
        assert [hit.mark for hit in hits] == [marks.get(hit.id) for hit in hits]
    assert len(search.top(10**9)) == len(filled) - list(marks.values()).count(False)
    assert [hit.id for hit in search.marked()] == list(marks)[::-1]


def test_an_example_comes_first_whether_named_or_given_as_a_vector(world, filled):
    for row in range(10):
        named, given = filled.search(like=str(row)), filled.search(vector=7 * world.vectors[row])
        assert named.top(1)[0].id == given.top(1)[0].id == str(row)
        assert given.scores() == pytest.approx(named.scores(), abs=0.01)


def test_a_text_ranks_the_same_as_its_vector(world, filled):
    vector = world.text(2).astype(np.float32)
    from_text = filled._search(SearchRecord("a heron", vector))
    assert np.array_equal(from_text.scores(), filled.search(vector=vector).scores())


def test_one_kind_of_mark_is_enough(world, filled):
    only_yes = filled._search(SearchRecord())
    only_yes.mark(yes=ids(np.flatnonzero(world.labels == 5)[:6]))
    assert world.precision(only_yes, 5) > 0.8

    only_no = filled.search(vector=world.text(5))
    before = world.precision(only_no, 5)
    only_no.mark(no=ids(np.flatnonzero(world.labels == 4)[:10]))
    assert world.precision(only_no, 5) > before


def test_unmarking_restores_the_scores(world, filled):
    search = filled.search(like="0")
    before = search.scores()
    search.unmark(list(world.answer(search, 0, 1).marks))
    assert np.array_equal(search.scores(), before)


def test_thousands_of_noisy_labels(collect):
    world = World(count=4000)
    search, marked = collect(world.vectors)._search(SearchRecord()), np.arange(3000)
    answers = (world.labels[marked] == 0) ^ (np.random.default_rng(0).random(3000) < 0.02)
    search.mark(yes=ids(marked[answers]), no=ids(marked[~answers]))
    assert world.precision(search, 0) > 0.9
    assert np.mean(world.labels[rows(search.matches())[answers.sum() :]] == 0) > 0.8


@pytest.mark.parametrize("scale", [0.01, 300])
def test_the_scale_of_vectors_does_not_matter(world, collect, filled, scale):
    scaled = collect(world.vectors * scale).search(like="0").scores()
    assert scaled == pytest.approx(filled.search(like="0").scores(), abs=0.01)


def test_columns_in_different_units_are_standardised(world, collect):
    units = 10 ** np.random.default_rng(0).uniform(-3, 2, world.vectors.shape[1])
    vectors = np.column_stack([(world.vectors + 12) * units, np.ones(len(world.vectors))])
    search = world.answer(collect(vectors).search(like=world.example(4)), 4, 3)
    assert world.precision(search, 4) > 0.85


@pytest.mark.parametrize("count", [1, 2, 5, 40])
def test_a_tiny_collection_ranks_much_as_cosine_does(collect, count):
    random = np.random.default_rng(count)
    vectors = random.standard_normal((count, 256))
    vectors[-1] = vectors[0] + 0.7 * vectors[-1]
    search = collect(vectors).search(like="0")
    assert rows(search.top(2)).tolist() == sorted({0, count - 1})
    assert len(search.suggest(100)) == count


@pytest.mark.parametrize("vectors", [np.ones((60, 8)), np.arange(1.0, 61)[:, None], np.eye(60)])
@pytest.mark.filterwarnings("error")
def test_degenerate_vectors_give_finite_answers(collect, vectors):
    search = collect(vectors).search(like="0")
    search.mark(yes=["1", "3"], no=["2"])
    assert np.isfinite(search.scores()).all()
    assert len(search.suggest(10)) == 10
    assert 0 <= search.remaining().estimate <= 57


def test_an_empty_collection_has_no_hits(tmp_path):
    with Collection(tmp_path / "empty", "external") as photos:
        search = photos.search(vector=[1, 2, 3])
        assert search.top() == search.suggest() == search.matches() == []
        assert search.remaining().high == 0


def test_the_same_vectors_rank_the_same_however_they_arrived(world, collect, filled):
    photos = collect(world.vectors[:700])
    for stop in 1490, 1500:
        photos.search(like="0").top()
        photos.add_vectors(ids(range(stop)), world.vectors[:stop])
    expected = filled.search(like="0").scores()
    assert photos.search(like="0").scores() == pytest.approx(expected, abs=1e-5)


def test_suggestions_are_unmarked_and_among_those_given(world, filled):
    search = world.answer(filled.search(like="0"), world.labels[0], 1)
    among = ids(range(0, 60, 2))
    assert {hit.id for hit in search.suggest(100, among=among)} == set(among) - set(search.marks)
    assert search.suggest(10, among=[]) == []


def test_a_round_is_not_spent_on_one_burst(world, collect):
    random, best = np.random.default_rng(0), int(world.example(3))
    burst = world.vectors[best] + 0.05 * random.standard_normal((400, world.vectors.shape[1]))
    photos = collect(np.vstack([world.vectors, burst]))
    asked = rows(photos.search(vector=world.vectors[best] + world.directions[3]).suggest(10))
    assert np.count_nonzero((asked >= len(world.vectors)) | (asked == best)) <= 1


def test_a_search_that_finds_nothing_moves_on(world, filled):
    """The text describes another concept better than the one that is wanted."""
    search = world.answer(filled.search(vector=world.text(7)), 6, 6)
    assert sum(search.marks.values()) >= 15


def test_the_published_estimator_is_kept_with_the_concept(collect):
    world = World(count=900, concepts=6, dimensions=12)
    photos, yes = collect(world.vectors), np.flatnonzero(world.labels == 0)[:20]
    search = photos.search(like=world.example(0)).use("gmm-subspace")
    search.mark(yes=ids(yes[1:]))
    search.save("thing")

    units = unit_rows(photos.vectors()).astype(float)
    units /= np.sqrt(units.var(axis=0, ddof=1).mean())
    # The example is given as a vector, so its image stays among the negatives.
    labels = np.r_[np.isin(np.arange(900), yes[1:]), True]
    published = GMMSubspaceClassifier().fit(np.vstack([units, units[yes[0]]]), labels)
    scores = photos.concept("thing").scores()
    assert scores == pytest.approx(published.decision_function(units), abs=1e-3)
    assert average_precision(world.labels == 0, scores) > 0.4
    assert search.top(1)[0].score == pytest.approx(scores.max())


def test_bad_arguments_are_named(filled):
    search = filled.search(like="0")
    with pytest.raises(InvalidInputError, match="gmm-subspace"):
        search.use("svm")
    with pytest.raises(InvalidInputError, match="-1"):
        search.top(-1)
    with pytest.raises(InvalidInputError, match="nan"):
        search.set_cutoff(float("nan"))
