"""Probabilities, matches, the remaining count and doubted marks."""

import numpy as np
import pytest

from rarefind.errors import InvalidInputError
from rarefind.ranking.audit import audit_chances, draw
from tests.ranking.world import ids, rows


def test_matches_and_the_remaining_count_are_near_the_truth(world, filled):
    f1, covered, widths = [], [], []
    for concept in range(10):
        search = world.answer(filled.search(vector=world.text(concept)), concept, 2)
        early = search.remaining()
        world.answer(search, concept, 4)
        truth, found = world.labels == concept, rows(search.matches())
        f1.append(2 * truth[found].sum() / (truth.sum() + len(found)))
        left, remaining = truth.sum() - sum(search.marks.values()), search.remaining()
        covered.append(remaining.low <= left <= remaining.high)
        widths.append((remaining.high - remaining.low) / (early.high - early.low))
    assert np.mean(f1) > 0.85
    assert sum(covered) >= 8
    assert np.median(widths) < 0.7


def test_a_common_concept_is_not_undercounted(world, collect):
    covered, recalls = [], []
    for concept in range(6):
        others = np.random.default_rng(concept).integers(6, 30, 120)
        world.labels = np.r_[np.full(80, concept), others]
        photos = collect(world.pictures(world.labels))
        search = world.answer(photos.search(vector=world.text(concept)), concept, 2)
        left, remaining = 80 - sum(search.marks.values()), search.remaining()
        covered.append(remaining.low <= left <= remaining.high)
        recalls.append(np.count_nonzero(rows(search.matches()) < 80) / 80)
    assert sum(covered) >= 5
    assert np.mean(recalls) > 0.5


def test_imported_yes_labels_do_not_inflate_the_count(world, filled, tmp_path):
    chosen = {concept: np.flatnonzero(world.labels == concept)[:20] for concept in range(6)}
    lines = (f"{row},concept {concept}\n" for concept, given in chosen.items() for row in given)
    (tmp_path / "labels.csv").write_text("id,label\n" + "".join(lines))
    filled.import_labels(tmp_path / "labels.csv")
    for concept in chosen:
        search = filled.concept(f"concept {concept}")
        remaining, left = search.remaining(), np.count_nonzero(world.labels == concept) - 20
        assert remaining.low <= left <= remaining.high
        assert remaining.estimate < 1.3 * left
        assert len(search.matches()) > 20 + left / 3


def test_probability_falls_with_score_and_is_certain_for_marks(world, filled):
    search = world.answer(filled.search(vector=world.text(0)), 0, 3)
    probabilities = [hit.probability for hit in search.top(1500, unmarked=True)]
    assert probabilities == sorted(probabilities, reverse=True)
    assert probabilities[0] > 0.9
    assert probabilities[-1] == 0
    assert all(hit.probability == hit.mark for hit in search.marked())


def test_an_absent_concept_has_no_matches(world, collect):
    search = collect(world.vectors[world.labels != 3]).search(vector=world.text(3))
    for _ in range(2):
        search.mark(no=[hit.id for hit in search.suggest(10)])
    assert search.matches() == []
    assert search.remaining().low == 0


def test_slips_are_doubted_first(world, filled):
    search = world.answer(filled.search(vector=world.text(0)), 0, 4)
    false_no = next(image for image, yes in search.marks.items() if yes)
    false_yes = world.example(9)
    search.mark(yes=[false_yes], no=[false_no])
    doubted = {hit.id: hit for hit in search.doubted(2)}
    assert doubted.keys() == {false_no, false_yes}
    assert doubted[false_yes].probability < 0.5 < doubted[false_no].probability


def test_a_chosen_cutoff_is_kept_and_obeyed(world, filled):
    search = filled.search(vector=world.text(0)).save("thing")
    automatic, best = search.cutoff, search.top(7)
    search.set_cutoff(best[-1].score)
    assert filled.concept("thing").matches() == best
    search.set_cutoff(None)
    assert filled.concept("thing").cutoff == automatic


def test_the_histogram_counts_each_unmarked_image_once(filled):
    search = filled.search(like="0")
    search.mark(no=ids(range(1, 11)))
    histogram = search.histogram(25)
    assert (sum(histogram.counts), len(histogram.edges)) == (1490, 26)
    assert histogram.cutoff == search.cutoff


def test_no_number_is_worth_showing_before_there_is_evidence(world, filled):
    left = filled.search(vector=world.text(0)).remaining()
    assert (left.state, left.done, left.low, left.high) == ("too early", False, 0, 1500)


def test_a_search_is_done_only_once_nearly_all_are_found(world, filled):
    recalls = []
    for concept in range(6):
        search = filled.search(vector=world.text(concept))
        while not search.remaining().done and len(search.marks) < 400:
            answer(world, search, concept, search.top(20, unmarked=True))
        assert search.remaining().state == "all found"
        recalls.append(sum(search.marks.values()) / np.count_nonzero(world.labels == concept))
    assert min(recalls) >= 0.9


def test_an_absent_thing_is_called_not_found(world, collect):
    search = collect(world.vectors[world.labels != 3]).search(vector=world.text(3))
    for _ in range(6):
        search.mark(no=[hit.id for hit in search.suggest(10)])
    assert (search.remaining().state, search.remaining().done) == ("nothing found", True)


def test_every_image_has_a_chance_and_is_drawn_that_often():
    chances = audit_chances(np.linspace(1, 0, 300) ** 8, 30, 40)
    random = np.random.default_rng(0)
    drawn = np.concatenate([draw(chances, random) for _ in range(4000)])
    assert chances.min() > 0
    assert len(drawn) == 40 * 4000
    assert np.bincount(drawn) / 4000 == pytest.approx(chances, abs=0.03)


def test_an_audit_stays_open_until_it_is_answered_and_then_tells(world, filled):
    search = world.answer(filled.search(vector=world.text(0)).save("thing"), 0, 2)
    drawn = search.audit(100, seed=0)
    answer(world, search, 0, drawn[:60])
    assert search.accuracy().audited == 0
    assert rows(filled.concept("thing").audit(100)).tolist() == rows(drawn[60:]).tolist()
    answer(world, search, 0, drawn[60:])
    accuracy, truth = search.accuracy(), world.labels == 0
    right = truth[rows(search.matches())]
    assert accuracy.audited == 100
    assert accuracy.total.low <= truth.sum() <= accuracy.total.high
    assert accuracy.precision.low <= right.mean() <= accuracy.precision.high
    assert accuracy.recall.low <= right.sum() / truth.sum() <= accuracy.recall.high


def test_a_cutoff_follows_a_recall(world, filled):
    search, sizes = world.answer(filled.search(vector=world.text(0)), 0, 2), []
    for recall in 0.5, 0.95, 1:
        search.set_cutoff(recall=recall)
        sizes.append(len(search.matches()))
        assert (world.labels[rows(search.matches())] == 0).sum() >= 0.9 * recall * (
            world.labels == 0
        ).sum()
    assert sizes == sorted({*sizes})
    with pytest.raises(InvalidInputError, match="A recall is a share"):
        search.set_cutoff(recall=95)


def answer(world, search, concept, hits):
    is_match = world.labels[rows(hits)] == concept
    search.mark(ids(rows(hits)[is_match]), ids(rows(hits)[~is_match]))
