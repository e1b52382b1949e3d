import os
import unicodedata
from pathlib import Path

import numpy as np
import pytest

from rarefind.exchange.imports.references import ImageFinder
from rarefind.store import FileRecord, ImageRecord, Store

SURVEY = Path("/mnt/survey").absolute()
PATHS = [
    str(SURVEY / "site1/100CAM/IMG_1.JPG"),
    str(SURVEY / "site2/100CAM/IMG_1.JPG"),
    unicodedata.normalize("NFD", str(SURVEY / "forêt/héron.jpg")),
    str(SURVEY / "007.png"),
    str(SURVEY / "case/a.jpg"),
    str(SURVEY / "case/A.jpg"),
    "s3://bucket/traps/b.jpg",
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("references"), create=True)
    rows = store.images.add([ImageRecord(f"id{i}") for i in range(7)], np.ones((7, 2), np.float16))
    store.files.record([FileRecord(path, None, row) for path, row in zip(PATHS, rows, strict=True)])
    store.folders.add("indexed", f"{SURVEY}{os.sep}")
    store.folders.add("indexed", "s3://bucket/traps/")
    return store


@pytest.mark.parametrize(
    ("reference", "row"),
    [
        ("id1", 1),
        ("/mnt/survey/site2/100CAM/IMG_1.JPG", 1),
        ("site2/100CAM/IMG_1.JPG", 1),
        (".\\site2\\100cam\\img_1.jpg", 1),
        ("D:\\backup\\survey\\site2\\100CAM\\IMG_1.JPG", 1),
        ("\\\\nas\\renamed\\site1\\100CAM\\IMG_1.JPG", 0),
        ("forêt/héron.jpg", 2),
        ((SURVEY / "forêt/héron.jpg").as_uri(), 2),
        ("héron.jpg", 2),
        ("007", 3),
        ("case/A.jpg", 5),
        ("s3://bucket/traps/b.jpg", 6),
        ("7", None),
        ("", None),
        ("site3/100CAM/IMG_1.JPG", None),
        ("elsewhere/007.png", None),
        ("D:\\survey\\site1\\héron.jpg", None),
    ],
)
def test_a_reference_finds_its_own_image_or_none(store, tmp_path, reference, row):
    assert ImageFinder(store, tmp_path).rows([reference]) == [row]


def test_a_path_is_first_tried_beside_its_table(store):
    finder = ImageFinder(store, SURVEY / "site2")
    assert finder.rows(["100CAM/IMG_1.JPG", "../007.png"]) == [1, 3]


@pytest.mark.parametrize("reference", ["IMG_1.JPG", "100CAM/IMG_1.JPG", "case/a.JPG"])
def test_a_path_that_fits_two_images_is_refused(store, tmp_path, reference):
    finder = ImageFinder(store, tmp_path)
    assert finder.rows([reference]) == [None]
    assert "Give more of its path" in finder.ambiguous[reference]


def test_a_table_on_one_drive_names_pictures_on_another(tmp_path):
    store = Store(tmp_path / "collection", create=True)
    store.images.add([ImageRecord("a")], np.ones((1, 2), np.float16))
    store.files.record([FileRecord("D:/survey/1.jpg", None, 0)])
    assert ImageFinder(store, tmp_path).rows(["D:\\survey\\1.jpg", "1.jpg"]) == [0, 0]


def test_a_few_names_are_found_without_listing_their_folders(store, tmp_path, monkeypatch):
    monkeypatch.delattr(type(store.files), "in_directory")
    assert ImageFinder(store, tmp_path).rows(["007.png", PATHS[1], "case/a.jpg"]) == [3, 1, 4]


def test_two_folders_elsewhere_are_never_taken_for_one_here(store, tmp_path):
    years = [f"D:/{year}/site1/100CAM/IMG_1.JPG" for year in (2023, 2024)]
    assert ImageFinder(store, tmp_path).rows(years) == [None, None]
    assert ImageFinder(store, tmp_path).rows([years[0], "D:/survey/007.png"]) == [None, 3]


def test_spellings_may_be_mixed(store, tmp_path):
    references = [PATHS[0], "site2/100CAM/IMG_1.JPG", "D:\\survey\\case\\a.jpg"]
    assert ImageFinder(store, tmp_path).rows(references) == [0, 1, 4]


def test_pictures_that_came_with_vectors_keep_their_folders_apart(tmp_path):
    store = Store(tmp_path / "collection", create=True)
    store.images.add([ImageRecord("a"), ImageRecord("b")], np.ones((2, 2), np.float16))
    store.files.record([FileRecord("/x/site1/CAM/1.jpg", None, 0)])
    sites = ["D:/site1/CAM/1.jpg", "D:/site2/CAM/1.jpg"]
    assert ImageFinder(store, tmp_path).rows(sites) == [0, None]
    store.files.record([FileRecord("/x/1.jpg", None, 1)])
    assert ImageFinder(store, tmp_path).rows(["site3/CAM/1.jpg"]) == [None]
    assert ImageFinder(store, tmp_path).rows(["1.jpg", "site1/CAM/1.jpg"]) == [1, 0]


def test_a_name_is_found_among_many_folders_without_listing_them(tmp_path, monkeypatch):
    store, count = Store(tmp_path, create=True), 60
    store.images.add([ImageRecord(f"id{i}") for i in range(count)], np.ones((count, 2), np.float16))
    paths = [SURVEY / f"site{i}/DCIM/{i % 59}.jpg" for i in range(count)]
    store.files.record([FileRecord(str(path), None, row) for row, path in enumerate(paths)])
    finder = ImageFinder(store, tmp_path)
    assert finder.rows(["0.jpg"]) == [None]
    assert "could be" in finder.ambiguous["0.jpg"]
    monkeypatch.delattr(type(store.files), "in_directory")
    assert finder.rows(["7.jpg"]) == finder.rows(["DCIM/7.jpg"]) == [7]
