"""Concepts whose names other programs write for a missing value."""

import pytest

from rarefind.exchange.formats.cells import MISSING

A, B = "north/IMG_1.jpg", "south/IMG_1.jpg"
NAMES = sorted(MISSING - {"", "nan"})  # "nan" and "NaN" are one concept


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "parquet"])
def test_they_survive_export_and_import(photos, new_collection, write, marks_of, tmp_path, format):
    rows = "".join(f"{A},{name},yes\n{B},{name},no\n" for name in NAMES)
    photos.import_labels(write("image,concept,relevant\n" + rows))
    expected = {name: {A: True, B: False} for name in NAMES}
    assert marks_of(photos) == expected

    photos.export_log(tmp_path / f"log.{format}")
    with new_collection("from-log") as other:
        other.import_log(tmp_path / f"log.{format}")
        assert marks_of(other) == expected
    with new_collection("from-labels") as other:
        for number, name in enumerate(NAMES):
            photos.concept(name).export(tmp_path / f"{number}.{format}", negatives=True)
            other.import_labels(tmp_path / f"{number}.{format}")
        assert marks_of(other) == expected


@pytest.mark.parametrize(
    ("name", "text", "concept", "expected"),
    [
        ("t.csv", f"image,label\n{A},NA\n{B},fox\n", None, {"fox": {B: True}}),
        ("t.csv", f"image,label,mark\n{A},NA,NA\n{B},fox,1\n", None, {"fox": {B: True}}),
        ("t.csv", f"image,label\n{A},NA\n{B},fox\n", "NA", {"NA": {A: True}}),
        ("t.csv", f"image\n{A}\n", "NA", {"NA": {A: True}}),
        ("t.csv", f"image,NA\n{A},1\n{B},NA\n", None, {"NA": {A: True}}),
        ("t.jsonl", f'{{"image": "{A}", "label": "NA"}}\n', None, {"NA": {A: True}}),
    ],
)
def test_na_is_no_label_only_where_nothing_makes_it_a_name(
    photos, write, marks_of, name, text, concept, expected
):
    photos.import_labels(write(text, name), concept=concept)
    assert marks_of(photos) == expected


def test_a_log_whose_searches_are_concepts_may_name_one_na(photos, write, marks_of):
    photos.import_log(write(f"concept,image,relevant\nNA,{A},yes\n"))
    assert marks_of(photos) == {"NA": {A: True}}
