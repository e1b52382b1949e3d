"""Probabilities, matches, the remaining count and doubted marks."""

import numpy as np

from tests.ranking.world import ids, rows


def test_matches_and_the_remaining_count_are_near_the_truth(world, filled):
    f1, covered, widths = [], [], []
    for concept in range(10):
        search = world.answer(filled.search(vector=world.text(concept)), concept, 6)
        truth, found = world.labels == concept, rows(search.matches())
        f1.append(2 * truth[found].sum() / (truth.sum() + len(found)))
        left, remaining = truth.sum() - sum(search.marks.values()), search.remaining()
        covered.append(remaining.low <= left <= remaining.high)
        widths.append(remaining.high - remaining.low)
    assert np.mean(f1) > 0.93
    assert sum(covered) >= 8
    assert np.median(widths) < 20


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
    assert np.mean(recalls) > 0.75


def test_imported_yes_labels_do_not_inflate_the_count(world, filled, tmp_path):
    chosen = {concept: np.flatnonzero(world.labels == concept)[:20] for concept in range(6)}
    lines = (f"{row},concept {concept}\n" for concept, given in chosen.items() for row in given)
    (tmp_path / "labels.csv").write_text("id,label\n" + "".join(lines))
    filled.import_labels(tmp_path / "labels.csv")
    estimates = [filled.concept(f"concept {concept}").remaining().estimate for concept in chosen]
    left = np.isin(world.labels, list(chosen)).sum() - 6 * 20
    assert 0.7 < sum(estimates) / left < 1.3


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
