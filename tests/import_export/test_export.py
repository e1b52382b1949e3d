import csv
import gc
import io
import json
import os
import shutil
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pyarrow.parquet
import pytest

from rarefind import Collection, Hit, Hits
from rarefind.errors import ConflictError, EncoderError, InvalidInputError, NotFoundError
from tests.systems import CAN_LINK, needs_any_name

A, B, HERON, MOSS = "north/IMG_1.jpg", "south/IMG_1.jpg", "south/=héron.jpg", "other/000.jpg"
TABLES = ["csv", "tsv", "jsonl", "parquet"]


@pytest.fixture
def fox(photos, survey):
    search = photos.search(like=survey / A).save("fox")
    search.mark(yes=[survey / A, survey / B], no=[survey / MOSS], by="ann")
    return search


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def files_in(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if not p.is_dir())


@pytest.mark.parametrize("suffix", TABLES)
def test_the_default_is_the_matches_in_order(fox, tmp_path, suffix):
    path = tmp_path / f"fox.{suffix}"
    report = fox.export(path)
    if suffix == "parquet":
        frame = pd.read_parquet(path)
    elif suffix == "jsonl":
        frame = pd.read_json(path, lines=True, dtype=False)
    else:
        frame = pd.read_csv(path, sep="," if suffix == "csv" else "\t")
    matches = fox.matches()
    assert report.count == len(matches) >= 2
    assert frame["id"].tolist() == [hit.id for hit in matches]
    assert frame["probability"].tolist() == pytest.approx(
        [h.probability for h in matches], abs=1e-6
    )


def test_a_row_says_where_when_and_who_decided(fox, photos, survey, tmp_path, write):
    photos.import_metadata(write(f"path,site,date\n{A},=cmd(),May\n"))
    fox.export(tmp_path / "out.csv", top=4, negatives=True)
    exported = rows_of(tmp_path / "out.csv")
    rows = {Path(row["path"]).relative_to(survey).as_posix(): row for row in exported}
    assert {name: (row["decided_by"], row["mark"]) for name, row in rows.items()} == {
        A: ("person", "yes"),
        B: ("person", "yes"),
        "north/IMG_2.jpg": ("model", ""),
        "north/IMG_3.jpg": ("model", ""),
        MOSS: ("person", "no"),
    }
    assert rows[A]["event"] == rows["north/IMG_3.jpg"]["event"] != rows[B]["event"]
    assert [rows[A][name] for name in ("date", "folder", "site", "metadata_date")] == [
        "2024-05-01 06:00:00",
        str(survey / "north"),
        "'=cmd()",
        "May",
    ]


def test_by_event_keeps_one_image_of_each_burst(fox, survey):
    frame = fox.to_pandas(top=4, by_event=True)
    assert dict(zip(frame["path"], frame["frames"], strict=True)) == {
        str(survey / A): 3,
        str(survey / B): 1,
    }


def test_the_no_marks_alone(fox, survey):
    assert fox.to_arrow(marked=False)["path"].to_pylist() == [str(survey / MOSS)]


def test_an_export_with_no_rows_still_has_its_header(photos, survey, tmp_path):
    photos.search(like=survey / A).export(tmp_path / "none.csv", marked=True)
    photos.export_log(tmp_path / "log.csv")
    assert (tmp_path / "none.csv").read_text().startswith('"id","path","concept"')
    assert (tmp_path / "log.csv").read_text().startswith('"search","image"')


def test_a_file_is_replaced_only_on_request(fox, write):
    path = write("mine")
    with pytest.raises(ConflictError, match="--overwrite"):
        fox.export(path)
    assert path.read_text() == "mine"
    fox.export(path, top=3, overwrite=True)
    assert len(rows_of(path)) == 3


def test_an_unknown_suffix_writes_nothing(fox, tmp_path):
    with pytest.raises(InvalidInputError, match="does not say what to write"):
        fox.export(tmp_path / "fox.ods")
    assert not (tmp_path / "fox.ods").exists()


@pytest.mark.parametrize("suffix", TABLES)
def test_tags_import_again_unchanged(
    fox, photos, survey, new_collection, marks_of, tmp_path, suffix
):
    photos.search(like=survey / HERON).save('=1+1, "é"').mark(yes=survey / HERON)
    path = tmp_path / f"tags.{suffix}"
    photos.export_tags(path, negatives=True)
    assert photos.import_labels(path).added == 0
    with new_collection("other") as other:
        other.import_labels(path)
        assert marks_of(other) == marks_of(photos)


@pytest.mark.parametrize("suffix", TABLES)
def test_the_whole_log_imports_again_unchanged(
    fox, photos, survey, new_collection, tmp_path, write, suffix
):
    fox.unmark(survey / B, by="@bo")
    fox.mark(yes=survey / HERON, boxes={survey / HERON: (0.1, 0.2, 1 / 3, 0.9)})
    photos.search(like=survey / MOSS).mark(no=survey / A)
    dropped = photos.search(like=survey / B).save("dropped")
    dropped.mark(yes=survey / B)
    dropped.delete()
    photos.import_log(write(f"search,image,relevant\n1,{A},no\n"))
    path, again = tmp_path / f"log.{suffix}", tmp_path / f"again.{suffix}"
    assert photos.export_log(path).count == 8
    assert photos.import_log(path).added == 0
    with new_collection("other") as other:
        assert other.import_log(path).concepts == ["fox"]
        other.export_log(again)
        assert other.concept("fox").marks == fox.marks
    if suffix == "parquet":
        assert pyarrow.parquet.read_table(again) == pyarrow.parquet.read_table(path)
    else:
        assert again.read_text("utf-8") == path.read_text("utf-8")


@pytest.mark.parametrize("suffix", TABLES)
def test_vectors_import_again_unchanged(photos, tmp_path, suffix):
    path = tmp_path / f"vectors.{suffix}"
    photos.export_vectors(path)
    assert photos.import_vectors(path).added == 0
    with Collection(tmp_path / "other", "external") as other:
        other.import_vectors(path)
        assert other.ids == photos.ids
        assert (other.vectors() == photos.vectors()).all()
        assert other.describe(other.ids[0])[0].paths == photos.describe(other.ids[0])[0].paths


def test_exported_vectors_never_join_another_encoders(photos, tmp_path):
    photos.export_vectors(tmp_path / "v.parquet")
    with (
        Collection(tmp_path / "other", "dinov2") as other,
        pytest.raises(EncoderError, match="classic"),
    ):
        other.import_vectors(tmp_path / "v.parquet")


@pytest.mark.parametrize("format", ["copies", "links"])
def test_a_folder_never_loses_a_file_and_never_gets_one_twice(fox, survey, tmp_path, format):
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "IMG_1.jpg").write_text("mine")
    reports = [fox.export(folder, format=format, marked=True, overwrite=True) for _ in range(2)]
    assert [(report.count, report.existing) for report in reports] == [(2, 0), (2, 2)]
    assert sorted(path.read_bytes() for path in folder.iterdir()) == sorted(
        [b"mine", (survey / A).read_bytes(), (survey / B).read_bytes()]
    )
    links = [path for path in folder.iterdir() if any(path.samefile(survey / n) for n in (A, B))]
    assert len(links) == (2 if format == "links" else 0)
    assert all(link.is_symlink() == CAN_LINK for link in links)


def test_class_folders_keep_yes_and_no_apart_and_import_again(
    fox, photos, new_collection, marks_of, tmp_path
):
    fox.export(tmp_path / "out", marked=True, negatives=True)
    assert [os.path.dirname(name) for name in files_in(tmp_path / "out")] == [
        "fox",
        "fox",
        "not_fox",
    ]
    with new_collection("other") as other:
        other.import_labels(tmp_path / "out")
        assert marks_of(other) == marks_of(photos)


def test_class_folders_keep_every_name_apart(photos, new_collection, marks_of, tmp_path):
    names = ["empty", "not_empty", "NOT_EMPTY", "a/b", "a_b", "a%2Fb", "50%", "con", "dot."]
    for name, yes, no in zip(names, photos.ids, photos.ids[1:], strict=False):
        photos.search(like=yes).save(name).mark(yes=yes, no=no)
    photos.export_tags(tmp_path / "out", marked=True, negatives=True)
    assert len({path.name.casefold() for path in (tmp_path / "out").iterdir()}) == 2 * len(names)
    with new_collection("other") as other:
        for name in "not_empty", "NOT_EMPTY":  # Or importing would take them for one.
            other.search(like=other.ids[0]).save(name)
        other.import_labels(tmp_path / "out")
        assert marks_of(other) == marks_of(photos)


def test_an_export_leaves_garbage_collection_alone(fox):
    class Download(io.BytesIO):
        def write(self, content):
            assert gc.isenabled()
            return super().write(content)

    assert fox.export(Download()).count


def test_a_concepts_name_stays_inside_the_folder(fox, tmp_path):
    fox.save("../up").export(tmp_path / "out", format="classes", marked=False)
    assert files_in(tmp_path / "out") == ["not_%2E.%2Fup/000.jpg"]


def test_a_picture_that_is_gone_is_reported(fox, survey, tmp_path):
    (survey / B).unlink()
    report = fox.export(tmp_path / "out", marked=True)
    assert (report.count, [path for path, _ in report.skipped]) == (1, [str(survey / B)])
    (survey / A).write_text("edited")
    with pytest.raises(NotFoundError, match="No picture could be exported"):
        fox.export(tmp_path / "none", marked=True)
    assert not (tmp_path / "none").exists()


@needs_any_name
def test_a_name_that_is_not_utf8_is_exported(photos, survey, tmp_path):
    path = os.path.join(survey, os.fsdecode(b"caf\xe9.jpg"))
    shutil.move(survey / HERON, path)
    photos.index(survey)
    search = photos.search(like=path)
    for name in "out.csv", "out.zip", "out.json", "out":
        assert search.export(tmp_path / name, top=1).count == 1
    assert rows_of(tmp_path / "out.csv")[0]["path"].endswith("caf\\xe9.jpg")


class Stream(io.RawIOBase):
    """A socket's side of a download: it can only be written."""

    def __init__(self):
        self.content = bytearray()

    def write(self, data):
        self.content += data
        return len(data)


def test_a_zip_streams_pictures_and_their_table(fox, survey):
    fox.export(stream := Stream(), format="zip", marked=True, negatives=True)
    archive = zipfile.ZipFile(io.BytesIO(stream.content))
    table, *pictures = archive.namelist()
    assert len(pd.read_csv(archive.open(table))) == 3
    assert [name.split("/")[0] for name in pictures] == ["fox", "fox", "not_fox"]
    assert set(map(archive.read, pictures)) == {(survey / n).read_bytes() for n in (A, B, MOSS)}


def test_coco_has_boxes_in_pixels_and_imports_again(fox, photos, survey, tmp_path):
    fox.mark(yes=survey / A, boxes={survey / A: (0.25, 0.5, 0.75, 1.0)})
    fox.export(tmp_path / "fox.json", marked=True, negatives=True)
    document = json.loads((tmp_path / "fox.json").read_text())
    boxes = {note["image_id"]: note["bbox"] for note in document["annotations"]}
    assert {image["file_name"]: boxes.get(image["id"]) for image in document["images"]} == {
        str(survey / A): [20, 30, 40, 30],
        str(survey / B): [0, 0, 80, 60],
        str(survey / MOSS): None,
    }
    assert document["categories"] == [{"id": 1, "name": "fox"}]
    assert photos.import_boxes(tmp_path / "fox.json").added == 2


def keywords(path):
    return [item.text for item in ElementTree.parse(path).iterfind(".//{*}subject/{*}Bag/{*}li")]


def test_sidecars_mirror_the_folders_and_hold_every_keyword(fox, photos, survey, tmp_path):
    photos.search(like=survey / A).save("<dawn> & dusk").mark(yes=survey / A)
    before, out = files_in(survey), tmp_path / "out"
    photos.export_tags(out, format="xmp", marked=True)
    assert files_in(out) == [f"survey/{A}.xmp", f"survey/{B}.xmp"]
    assert keywords(out / f"survey/{A}.xmp") == ["<dawn> & dusk", "fox"]
    assert photos.export_tags(out, format="xmp", marked=True).existing == 2
    with pytest.raises(ConflictError, match="nothing was written"):
        fox.export(out, format="xmp", top=4)
    assert (len(files_in(out)), files_in(survey)) == (2, before)
    fox.export(tmp_path / "short", format="xmp-short", marked=True)
    assert keywords(tmp_path / "short/survey/north/IMG_1.xmp") == ["fox"]


def test_hits_convert_to_pandas(fox):
    hits = fox.top(4)
    frame = hits.to_pandas()
    assert frame["id"].tolist() == [hit.id for hit in hits]
    assert frame["mark"].sum() == frame["mark"].isna().sum() == 2


def test_hits_show_as_thumbnails_with_names_as_text(fox):
    strangers = [Hit("<script>", None, 0, 0, None), Hit("gone", '/"><script>.jpg', 0, 0, None)]
    html = Hits([*fox.top(3), *strangers])._repr_html_()
    assert html.count("data:image/jpeg;base64,") == 3
    assert "<script>" not in html
