"""Sorting a whole collection into classes, and its overview."""

import csv

import numpy as np
import pytest

from rarefind import Collection
from rarefind.errors import ConflictError, InvalidInputError, NotFoundError
from rarefind.estimators.feedback import classes
from rarefind.results import overview
from rarefind.retrieval import members
from tests.ranking.world import World, ids


@pytest.fixture
def world():
    return World(count=600, concepts=8)


def sort(photos, world, concepts=range(8)):
    return photos.sort({f"c{n}": world.text(n) for n in concepts}, name="kinds")


def teach(sorting, world, rounds):
    for _ in range(rounds):
        names = {hit.id: f"c{world.labels[int(hit.id)]}" for hit in sorting.suggest(10)}
        sorting.mark({i: name if name in sorting.classes else None for i, name in names.items()})
    return sorting


def wrong(sorting, world):
    truth = [name if (name := f"c{n}") in sorting.classes else None for n in world.labels]
    return sum(label != truth[int(image)] for image, label in sorting.labels().items())


def test_every_image_is_sorted_at_once_and_answers_teach_all_classes(world, filled):
    sorting = sort(filled, world)
    at_first = wrong(sorting, world)
    assert list(sorting.labels()) == filled.ids
    assert wrong(teach(sorting, world, 5), world) < min(at_first / 2, 20)
    assert sum(each.wrong for each in sorting.counts()) < 60
    assert sum(each.named for each in sorting.counts()) == 50


def test_what_fits_no_class_is_set_aside_and_sorted_again_for_a_new_class(world, filled, tmp_path):
    sorting = teach(sort(filled, world, range(4)), world, 6)
    assert wrong(sorting, world) < 30
    unsorted = {hit.id for hit in sorting.unsorted()}
    assert unsorted == {image for image, label in sorting.labels().items() if label is None}
    assert sorting.export(tmp_path / "rest.csv", unsorted=True).count == len(unsorted) > 250
    sorting.add({"c4": world.text(4)})
    assert sorting.counts()[-1].named == 0
    assert wrong(teach(sorting, world, 3), world) < 30


def test_answers_stand_and_a_picture_can_have_several_classes(world, filled, tmp_path):
    sorting, (first, second, third) = (
        sort(filled, world),
        ids(np.flatnonzero(world.labels == 0)[:3]),
    )
    sorting.mark({first: "c5", second: ["c0", "c1"], third: None}, by="Ana")
    labels = filled.sorting("kinds").labels()
    assert [labels[first], labels[second], labels[third]] == ["c5", ["c0", "c1"], None]
    assert filled.concept("c1").marks == {first: False, second: True, third: False}
    sorting.export(tmp_path / "all.csv")
    with open(tmp_path / "all.csv", encoding="utf-8-sig") as file:
        rows = [r for r in csv.DictReader(file) if r["decided_by"] == "person"]
    assert [(row["id"], row["concept"]) for row in rows] == [
        (first, "c5"),
        (second, "c0"),
        (second, "c1"),
        (third, ""),
    ]
    sorting.unmark(first)
    assert sorting.labels()[first] == "c0"


def test_a_class_is_a_concept_whose_matches_are_its_images(world, filled):
    sorting = teach(sort(filled, world), world, 1)
    labels, tags = sorting.labels(), filled.tags()
    for name in sorting.classes:
        own = {image for image, label in labels.items() if label == name}
        assert {hit.id for hit in filled.concept(name).matches()} == own
        assert {hit.id for hit in tags[name]} == own
    filled.concept("c0").set_cutoff(100)
    assert all(hit.mark for hit in filled.concept("c0").matches())


def test_an_existing_concept_brings_its_examples_and_marks(world, filled):
    search = world.answer(filled.search(like=world.example(7)).save("c7"), 7, 2)
    denied = next(i for i in ids(np.flatnonzero(world.labels == 7)) if i not in search.marks)
    search.mark(no=denied)
    sorting = sort(filled, world, range(7))
    sorting.add("c7")
    labels = sorting.labels()
    assert np.mean([labels[i] == "c7" for i in ids(np.flatnonzero(world.labels == 7))]) > 0.6
    assert labels[denied] != "c7"
    with pytest.raises(ConflictError, match="already a class of 'kinds'"):
        filled.sort(["c7"], name="others")
    assert [each.name for each in filled.sortings()] == ["kinds"]


def test_classes_without_a_text_learn_from_answers_alone(world, filled):
    sorting = filled.sort([f"c{n}" for n in range(8)])
    assert {*sorting.labels().values()} == {None}
    assert wrong(teach(sorting, world, 8), world) < 40


def test_classes_are_renamed_merged_and_taken_out_midway(world, filled):
    sorting = teach(sort(filled, world), world, 3)
    named = {*(i for name in ("c0", "c1") for i, yes in filled.concept(name).marks.items() if yes)}
    sorting.rename("c0", "both")
    sorting.merge("c1", into="both")
    assert {i for i, yes in filled.concept("both").marks.items() if yes} == named
    labels = sorting.labels()
    assert np.mean([labels[i] == "both" for i in ids(np.flatnonzero(world.labels < 2))]) > 0.9
    sorting.remove("c2")
    assert sorting.classes == ["both", "c3", "c4", "c5", "c6", "c7"]
    sorting.delete()
    assert len(filled.concepts()) == 7
    with pytest.raises(NotFoundError, match="no sorting named 'kinds'"):
        filled.sorting("kinds")


def test_an_action_is_done_once_and_undone_in_every_class(world, filled):
    sorting = sort(filled, world)
    sorting.mark({"0": "c1"})
    for _ in range(2):
        sorting.mark({"0": "c2", "1": "c2"}, action="move")
    sorting.mark({"1": "c3", "2": "c3"}, replace=False)
    assert [*sorting.labels().values()][:3] == ["c2", "c2", "c3"]
    sorting.undo("move", "take back")
    assert filled.concept("c1").marks == {"0": True, "2": False}


@pytest.mark.parametrize("answers", [{"0": "c1", "1": "wolf"}, {"0": "c1", "nowhere": "c1"}])
def test_a_bad_answer_is_named_and_records_nothing(world, filled, answers):
    with pytest.raises(NotFoundError, match=r"'wolf' is not a class|'nowhere'"):
        sort(filled, world).mark(answers)
    assert filled.log_length == 0


def test_a_sorting_needs_a_class_but_no_image(tmp_path):
    with Collection(tmp_path / "empty", "classic") as photos:
        with pytest.raises(InvalidInputError, match="from 1 to"):
            photos.sort([])
        sorting = photos.sort(["fox"])
        assert (sorting.labels(), sorting.suggest(), photos.overview()) == ({}, [], [])
        assert [each.images for each in sorting.counts()] == [0, 0]


def test_a_page_shows_a_class_least_sure_first_and_suggestions_keep_to_a_part(world, filled):
    sorting = teach(sort(filled, world), world, 1)
    key = filled.concept("c3").key
    first = sorting.page(key, 20)
    both = first + sorting.page(key, 20, [hit.id for hit in first])
    assert {hit.label for hit in both} == {"c3"}
    assert len({hit.id for hit in both}) == 40
    assert [hit.probability for hit in both] == sorted(hit.probability for hit in both)
    assert {hit.id for hit in sorting.suggest(5, among=ids(range(20)))} < {*ids(range(20))}


def test_a_large_collection_is_counted_by_sample_and_a_rare_class_still_shows(collect, monkeypatch):
    monkeypatch.setattr(members, "MOST_VALUES_HELD", 256 * 2000)
    monkeypatch.setattr(classes, "MOST_ANCHORS", 16)
    world = World(concepts=8)
    world.labels = np.r_[np.arange(9000) % 7, np.full(12, 7)]
    photos = collect(world.pictures(world.labels))
    sorting = teach(sort(photos, world), world, 4)
    sorting.mark(dict.fromkeys(ids(range(9000, 9004)), "c7"))
    sorting.mark({image: f"c{int(image) % 7}" for image in ids(range(140))})
    assert [each.images for each in sorting.counts()[:7]] == pytest.approx([9000 / 7] * 7, rel=0.15)
    shown = {hit.id for hit in sorting.page(photos.concept("c7").key, 500)}
    assert len(shown & {*ids(range(9004, 9012))}) >= 5


@pytest.mark.parametrize("most_grouped", [2048, 300])
def test_an_overview_shares_out_every_image_and_shows_a_small_odd_group(
    collect, monkeypatch, most_grouped
):
    monkeypatch.setattr(overview, "MOST_GROUPED", most_grouped)
    random = np.random.default_rng(0)
    kinds = np.repeat(range(5), [900, 300, 60, 10, 3])
    vectors = random.standard_normal((5, 64))[kinds] + 0.5 * random.standard_normal(
        (len(kinds), 64)
    )
    photos = collect(vectors)
    groups = photos.overview(10)
    assert {kinds[int(group.cover)] for group in groups} == {*range(5)}
    assert sorted(image for group in groups for image in group.ids) == sorted(photos.ids)
    assert [len(group.ids) for group in groups] == sorted(
        (len(g.ids) for g in groups), reverse=True
    )
    assert [group.ids for group in photos.overview(3, without=photos.ids[1:])] == [["0"]]
