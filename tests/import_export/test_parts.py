"""Pages and frames through exports, imports, filters and clocks."""

import csv
from datetime import datetime, timedelta

import pytest

from rarefind import Collection
from tests.pictures import save_document, save_picture
from tests.scenes import save_clip, visit

SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><d xmlns:exif="http://ns.adobe.com/exif/1.0/"
    exif:DateTimeOriginal="{}"/></x:xmpmeta>"""
SURVEY = {
    "title": "Wood",
    "contact": "Ann",
    "sampling_design": "targeted",
    "capture_method": ["activityDetection"],
    "individual_animals": False,
    "time_zone": "+01:00",
    "species": {"fox": "fox"},
    "dates_from_pictures": True,
    "deployments": [{"station": "north", "latitude": 51.5, "longitude": 0}],
}


@pytest.fixture
def survey(tmp_path):
    folder, started = tmp_path / "survey", {"creation_time": "2022-03-04T05:06:07Z"}
    save_clip(folder / "north/a.mp4", visit(1, 8, arrival=4), metadata=started)
    save_document(folder / "north/b.pdf", [1, 2, 3])
    return folder


@pytest.fixture
def fox(photos, survey):
    frame, page = (photos.parts(survey / "north" / name)[1] for name in ("a.mp4", "b.pdf"))
    search = photos.search(like=frame).save("fox")
    search.mark(yes=[frame, page])
    return search


@pytest.fixture
def other(new_collection):
    with new_collection("other.rarefind") as collection:
        yield collection


@pytest.mark.parametrize("name", ["fox.csv", "fox.xlsx", "fox.parquet", "fox.jsonl", "fox.json"])
def test_an_export_comes_back_to_the_same_images(fox, other, tmp_path, name):
    fox.export(tmp_path / name, marked=True)
    assert other.import_labels(tmp_path / name).problems == []
    assert other.concept("fox").marks == fox.marks


def test_a_path_with_its_page_or_time_is_enough(fox, other, tmp_path):
    rows = fox.to_arrow(marked=True).select(["path", "page", "time", "concept", "mark"])
    with (tmp_path / "fox.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([rows.column_names, *map(dict.values, rows.to_pylist())])
    other.import_labels(tmp_path / "fox.csv")
    assert other.concept("fox").marks == fox.marks


def test_a_package_keeps_the_moment_in_a_clip(photos, fox, other, survey, tmp_path):
    photos.export_detections(tmp_path / "package", survey=SURVEY, only_marked=True)
    other.import_labels(tmp_path / "package")
    assert other.concept("fox").marks == {photos.parts(survey / "north/a.mp4")[1]: True}


def test_a_path_leaves_out_all_of_its_file(photos, fox, survey):
    hits = fox.filtered(without=[survey / "north/b.pdf"]).top(10, unmarked=False)
    assert {hit.id for hit in hits} == set(photos.parts(survey / "north/a.mp4"))


def test_a_sidecar_and_a_clock_give_one_date_everywhere(survey, tmp_path):
    still = save_picture(survey / "north/c.jpg", 1, taken="2001:01:01 00:00:00", scene=0)
    twin = save_picture(survey / "north/d.jpg", 2, taken="2022:03:04 05:20:02", scene=0)
    still.with_suffix(".xmp").write_text(SIDECAR.format("2022-03-04T05:20:00"))
    with Collection(tmp_path / "c", "classic") as photos:
        photos.index(survey)
        photos.shift_clock(survey / "north", timedelta(hours=1))
        shown = [photos.parts(survey / "north/a.mp4")[1], *(i.id for i in photos.describe(still))]
        times = [datetime(2022, 3, 4, 6, 6, 11), datetime(2022, 3, 4, 6, 20)]
        fox = photos.search(like=still).save("fox")
        fox.mark(yes=shown)

        assert [image.taken for image in photos.describe(shown)] == times
        assert sorted(fox.to_arrow(marked=True)["date"].to_pylist()) == times
        for image, time in zip(shown, times, strict=True):
            hits = fox.filtered(taken_from=time, taken_to=time).top(10, unmarked=False)
            assert [hit.id for hit in hits] == [image]
        assert photos.event(still) == [image.id for image in photos.describe([still, twin])]
        assert [[d.start, d.end] for d in photos.detections(only_marked=True)] == [times]
