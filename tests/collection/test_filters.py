import os
from datetime import date, datetime

import pytest

from rarefind.errors import InvalidInputError, NotFoundError
from tests.pictures import save_picture

SURVEY = {
    "north/a.jpg": ("2021:05:03 06:00:00", "Trap"),
    "north/b.jpg": ("2021:05:03 06:00:04", "Trap"),
    "north/c.jpg": ("2021:05:31 23:59:59", "Trap"),
    "north/d.jpg": ("2021:05:03 06:00:02", "Phone"),
    "northwest/e.jpg": ("2021:05:03 06:00:01", "Trap"),
    "northwest/f.jpg": ("2022:01:01 00:00:00", "Trap"),
    "northwest/g.jpg": (None, None),
}


def letters(hits):
    return "".join(sorted(os.path.basename(hit.path)[0] for hit in hits))


@pytest.fixture
def survey(photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, (name, (taken, camera)) in enumerate(SURVEY.items()):
        save_picture(tmp_path / name, seed, taken=taken, camera=camera)
    photos.index("north", "northwest")
    (tmp_path / "sites.csv").write_text("path,site\nnorth/a.jpg,007\nnorth/b.jpg,x' OR '1\n")
    photos.import_metadata("sites.csv")
    return photos


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"folder": "north"}, "abcd"),
        ({"taken_from": "2021-05", "taken_to": "2021-05"}, "abcde"),
        ({"taken_to": date(2021, 5, 3)}, "abde"),
        ({"taken_from": datetime(2021, 5, 3, 6, 0, 3)}, "bcf"),
        ({"taken_from": "2022"}, "f"),
        ({"camera": "phone"}, "d"),
        ({"where": {"Site": "007"}}, "a"),
        ({"where": {"site": ["007", "x' OR '1"]}}, "ab"),
        ({"folder": "northwest", "without": ["northwest/e.jpg"], "camera": "Trap"}, "f"),
    ],
)
def test_filters(survey, filters, expected):
    search = survey.search(like="north/a.jpg", **filters)
    assert letters(search.top()) == letters(search.suggest()) == expected
    assert len(search.scores()) == len(SURVEY)
    assert letters(survey.concept(search.save("kept").name).top()) == expected


def test_leaving_out_another_concepts_matches(survey):
    other = survey.search(like="north/b.jpg").save("other")
    other.mark(yes=["north/b.jpg", "north/c.jpg"], no="north/a.jpg")
    rest = letters(survey.search(like="north/a.jpg", without_concepts=["other"]).top())
    assert set(rest) == set("abcdefg") - set(letters(other.matches()))
    assert "a" in rest


@pytest.mark.parametrize(
    ("filters", "error", "cause"),
    [
        ({"folder": "south"}, NotFoundError, "No indexed file"),
        ({"taken_from": "03/05/2021"}, InvalidInputError, "not a date"),
        ({"taken_to": "2021-02-30"}, InvalidInputError, "not a date"),
        ({"taken_from": "2022", "taken_to": "2021"}, InvalidInputError, "wrong way round"),
        ({"camera": "Drone"}, NotFoundError, "There are: Phone, Trap"),
        ({"where": {"place": "x"}}, NotFoundError, "no metadata column named 'place'"),
        ({"without_concepts": ["x"]}, NotFoundError, "no concept named"),
    ],
)
def test_a_bad_filter_names_its_cause(survey, filters, error, cause):
    with pytest.raises(error, match=cause):
        survey.search(like="north/a.jpg", **filters)
