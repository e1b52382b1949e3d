from itertools import permutations

import pytest

from rarefind.errors import NotFoundError

A, B, C = "north/IMG_1.jpg", "south/IMG_1.jpg", "other/007.jpg"


def test_replaced_marks_come_back_and_later_ones_stay(photos, survey, write, marks_of):
    photos.search(like=survey / A).save("fox").mark(no=survey / A)
    photos.import_labels(write(f"file,fox,owl\n{A},1,1\n{B},1,\n{C},1,\n"))
    photos.concept("fox").mark(no=survey / B)
    photos.concept("owl").mark(yes=survey / C)
    report = photos.undo_import()
    assert marks_of(photos) == {"fox": {A: False, B: False}, "owl": {C: True}}
    assert (report.marks, report.concepts) == (3, [])
    assert report.remains == [
        "Pictures that were marked again since keep that mark: 1.",
        "Concepts that have other marks stay: owl.",
    ]
    with pytest.raises(NotFoundError, match="no import with the number 1 left"):
        photos.undo_import(1)


@pytest.mark.parametrize("order", list(permutations([1, 2, 3])))
def test_the_latest_standing_import_counts_in_any_order_of_undoing(
    photos, survey, write, marks_of, order
):
    sites, answers = {1: "moor", 2: "fen", 3: "wood"}, {4: True, 5: False, 6: True}
    for site in sites.values():
        photos.import_metadata(write(f"file,site\n{A},{site}\n"))
    for answer in answers.values():
        photos.import_labels(write(f"file,fox\n{A},{answer}\n"))
    for number in order:
        photos.undo_import(number)
        photos.undo_import(number + 3)
        del sites[number], answers[number + 3]
        assert [*photos.describe(survey / A)[0].metadata.values()] == [*sites.values()][-1:]
        assert [*marks_of(photos).get("fox", {}).values()] == [*answers.values()][-1:]


def test_a_dated_log_of_concepts_comes_back_after_its_undo(photos, write, marks_of):
    log = write(f"concept,image,relevant,time\nfox,{A},yes,2020-01-01\nfox,{A},no,2020-01-02\n")
    for _ in range(2):
        assert (photos.import_log(log).added, marks_of(photos)) == (2, {"fox": {A: False}})
        assert (photos.undo_import().concepts, marks_of(photos)) == (["fox"], {})


def test_an_import_that_changes_nothing_is_not_listed(photos, write):
    table = write(f"file,fox\n{A},1\n")
    assert [photos.import_labels(table).number for _ in range(2)] == [1, None]
    assert [(each.kind, each.source) for each in photos.imports()] == [("labels", str(table))]


def test_a_filter_follows_an_undo(photos, survey, write):
    for site in "moor", "fen":
        photos.import_metadata(write(f"file,site\n{A},{site}\n"))
    search = photos.search(like=survey / B, where={"site": "fen"})
    assert len(search.top()) == 1
    photos.undo_import()
    assert len(search.top()) == 0
