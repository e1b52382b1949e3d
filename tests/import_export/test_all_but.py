import csv
import io
import shutil
import zipfile

import numpy as np
import pytest

from rarefind import Collection
from rarefind.errors import ConflictError, InvalidInputError
from tests.pictures import save_picture

BURST = [f"north/IMG_{n}.jpg" for n in (1, 2, 3)]
RED, HERON = "south/IMG_1.jpg", "south/=héron.jpg"
MOSS = [f"other/{n:03}.jpg" for n in range(8)]


@pytest.fixture
def person(photos, survey):
    search = photos.search(like=survey / RED).save("person")
    search.mark(yes=[survey / RED, survey / BURST[0]], no=[survey / name for name in MOSS])
    return search


def files_in(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def kept(photos, **options):
    report = photos.export_all(file := io.BytesIO(), format="csv", **options)
    return {row["id"] for row in csv.DictReader(io.StringIO(file.getvalue().decode()))}, report


def test_untagged_pictures_are_kept_in_their_folders(person, photos, survey, tmp_path):
    (survey / "best").mkdir()
    for name in RED, MOSS[0]:
        shutil.copy(survey / name, survey / "best")
    photos.index(survey)
    photos.export_all(tmp_path / "out", but="person", doubt=0.3)
    assert files_in(tmp_path / "out/survey") == ["best/000.jpg", *MOSS, HERON]
    photos.export_all(tmp_path / "all")
    assert files_in(tmp_path / "all/survey") == files_in(survey)


def test_a_zip_names_nothing_that_was_left_out_nor_where_it_was_made(person, photos, tmp_path):
    photos.export_all(tmp_path / "out.zip", but=["person"], doubt=0.3)
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        table, *pictures = archive.namelist()
        rows = list(csv.DictReader(io.StringIO(archive.read(table).decode())))
    assert sorted(pictures) == sorted(row["path"] for row in rows)
    assert sorted(pictures) == [f"survey/{name}" for name in (*MOSS, HERON)]


def test_an_event_goes_with_its_frame_but_a_no_stands(person, photos, survey):
    person.set_cutoff(100)
    person.mark(no=survey / BURST[2])
    ids, report = kept(photos, but="person", doubt=1)
    assert [each.id in ids for each in photos.describe([survey / n for n in BURST])] == [
        False,
        False,
        True,
    ]
    (left_out,) = report.left_out
    assert (left_out.matches, left_out.doubtful, left_out.related) == (2, 0, 1)


def test_a_concepts_own_filters_let_nothing_through(person, photos, survey):
    expected, _ = kept(photos, but="person")
    person.filtered(folder=survey / "other").save("person")
    assert photos.concept("person").filters
    assert kept(photos, but="person")[0] == expected


def test_doubt_begins_well_below_the_cutoff_and_the_rest_is_estimated(tmp_path):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(600, 32))
    vectors[:60, 0] += np.linspace(12, 1, 60)
    with Collection(tmp_path / "c", "external") as photos:
        photos.add_vectors(ids := [str(n) for n in range(600)], vectors)
        person = photos.search(like="0").save("person")
        person.mark(yes=ids[:40:4], no=ids[100:130])
        hits = person.top(600)
        careful, report = kept(photos, but="person")
        assert careful == {hit.id for hit in hits if hit.probability < 0.02} | set(ids[100:130])
        loose, other = kept(photos, but="person", doubt=0.3)
    assert careful < loose
    assert report.left_out[0].doubtful > 0
    assert report.left_out[0].remaining.estimate < other.left_out[0].remaining.estimate


def test_a_search_without_evidence_cannot_be_left_out(photos, survey, tmp_path):
    photos.search(like=survey / RED).save("person").mark(yes=survey / RED)
    with pytest.raises(InvalidInputError, match=r"Too little is known of 'person'.*Mark 9 more"):
        photos.export_all(tmp_path / "out", but="person")
    assert not (tmp_path / "out").exists()


def test_a_folder_that_holds_a_picture_now_left_out_is_refused(person, photos, survey, tmp_path):
    for _ in range(2):
        report = photos.export_all(tmp_path / "out", but="person", doubt=0.3)
    assert report.existing == report.count
    person.mark(yes=survey / HERON)
    with pytest.raises(ConflictError, match=r"héron\.jpg is a picture that must be left out"):
        photos.export_all(tmp_path / "out", but="person", doubt=0.3)


def test_the_filter_that_lets_doubt_through_is_refused(person, photos, tmp_path):
    with pytest.raises(InvalidInputError, match="among those to leave out"):
        photos.export_all(tmp_path / "out", filters={"without_concepts": ["person"]})


def test_folders_of_one_name_stay_apart(tmp_path):
    with Collection(tmp_path / "c", "classic") as photos:
        for seed, drive in enumerate("de"):
            photos.index(save_picture(tmp_path / drive / "DCIM/a.jpg", seed).parent)
        photos.export_all(tmp_path / "out")
    assert files_in(tmp_path / "out") == ["d/DCIM/a.jpg", "e/DCIM/a.jpg"]
