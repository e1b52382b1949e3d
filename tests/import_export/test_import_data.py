import json

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from rarefind import Collection
from rarefind.errors import InvalidInputError, NotFoundError, RarefindError

A, B = "north/IMG_1.jpg", "south/IMG_1.jpg"


def test_vectors_get_their_ids_and_pictures_once(tmp_path, survey, write):
    table = write(f"id,path,v0,v1\n007,survey\\north\\IMG_1.jpg,1,2\n8,{survey / B},3,4\n9,,5,6\n")
    with Collection(tmp_path / "external", "external") as photos:
        reports = [photos.import_vectors(table) for _ in range(2)]
        assert [(report.added, report.unchanged) for report in reports] == [(3, 0), (0, 3)]
        assert photos.vectors(["007", "8", "9"]).tolist() == [[1, 2], [3, 4], [5, 6]]
        paths = [info.paths for info in photos.describe(photos.ids)]
    assert paths == [[str(survey / A)], [str(survey / B)], []]


def test_ids_that_are_paths_give_pictures(tmp_path, survey, write):
    np.save(tmp_path / "v.npy", np.eye(2))
    with Collection(tmp_path / "external", "external") as photos:
        photos.import_vectors(tmp_path / "v.npy", ids=write(f"survey/{A}\nsurvey/{B}\n", "ids.txt"))
        assert photos.vectors(survey / B).tolist() == [[0, 1]]


def test_a_fault_in_the_last_batch_of_vectors_leaves_nothing(tmp_path):
    vectors = np.ones((9000, 1000), np.float16)
    vectors[-1, 5] = np.nan
    np.save(tmp_path / "v.npy", vectors)
    with Collection(tmp_path / "external", "external") as photos:
        with pytest.raises(InvalidInputError, match="row 9000: the vector holds NaN"):
            photos.import_vectors(tmp_path / "v.npy")
        assert len(photos) == 0


def test_metadata_is_attached_as_text_and_filters(photos, survey, write):
    table = write(f"Survey 2024\n\nFile;Site;Plot\n{A};Forêt;007\n{B};Moor;\n")
    assert photos.import_metadata(table).added == 3
    assert photos.describe(survey / A)[0].metadata == {"site": "Forêt", "plot": "007"}
    hits = photos.search(like=survey / A, where={"site": "Moor"}).top()
    assert [hit.path for hit in hits] == [str(survey / B)]
    report = photos.import_metadata(write(f"path,site,plot\n{A},Forêt,\n{B},Fen,\n"))
    assert (report.added, report.unchanged, report.replaced) == (1, 1, 1)
    assert photos.describe(survey / A)[0].metadata["plot"] == "007"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (f"path,site\n{A},x\n", {"columns": ["sight"]}, "no column named 'sight'.*'site'"),
        (f"path,site\n{A},x\ngone.jpg,y\n", {}, "unknown images"),
        (f"path\n{A}\n", {}, "no column beside"),
    ],
)
def test_doubtful_metadata_is_refused_whole(photos, write, text, options, message):
    with pytest.raises(RarefindError, match=message):
        photos.import_metadata(write(text), **options)
    assert photos._store.metadata.columns() == []


def test_several_rows_for_a_picture_keep_all_their_values(photos, survey, write):
    rows = f"{A},north,mallard,2\n{A},north,heron,1\n{A},north,mallard,9\n{B},south,fox,1\n"
    report = photos.import_metadata(write("file,site,species,count\n" + rows + "Total,,,13\n"))
    assert report.problems == ["line 6: it sums up the other rows."]
    expected = {"site": "north", "species": "mallard | heron", "count": "2 | 1 | 9"}
    assert photos.describe(survey / A)[0].metadata == expected
    hits = photos.search(like=survey / B, where={"species": "heron"}).top()
    assert [hit.path for hit in hits] == [str(survey / A)]
    assert photos._store.metadata.values("species", 10) == ["fox", "heron", "mallard"]


@pytest.mark.parametrize(
    ("stored", "typed", "is_found"),
    [
        ("North", "north", True),
        ("FORÊT  Est", "fore\u0302t est", True),
        ("2.0", "2", True),
        ("2", 2.0, True),
        ("0,50", "0.5", True),
        ("20", "2", False),
        ("100", "100.00", True),
        ("007", "7", False),
        ("1,000", "1", False),
        ("north-east", "north", False),
    ],
)
def test_a_filter_finds_a_value_however_it_is_spelled(
    photos, survey, write, stored, typed, is_found
):
    photos.import_metadata(write(f"file;site\n{A};{stored}\n"))
    assert len(photos.search(like=survey / B, where={"Site": typed}).top()) == is_found


def coco(*boxes, width=80, height=60, name=A):
    return {
        "images": [{"id": 1, "file_name": name, "width": width, "height": height}],
        "annotations": [{"image_id": 1, "bbox": box} for box in boxes],
    }


def megadetector(*detections, **rest):
    images = [{"file": A.replace("/", "\\"), "detections": list(detections)}]
    return {"images": [*images, {"file": "bad.jpg", "failure": "image access failure"}], **rest}


def stored_boxes(photos):
    return photos._store.images.boxes(range(photos.status().regions))


GOOD, DOUBTFUL = (
    {"conf": 0.9, "bbox": [0.25, 0.5, 0.5, 0.505]},
    {"conf": 0.1, "bbox": [0, 0, 0.5, 0.5]},
)


@pytest.mark.parametrize(
    "content",
    [
        coco([20, 30, 40, 30], None, [5, 5, 0, 0]),
        coco([200, 300, 400, 300], width=800, height=600),
        coco([20, 30, 40, 30], width=None, height=None),
        megadetector(GOOD, DOUBTFUL),
        megadetector(
            GOOD,
            DOUBTFUL | {"conf": 0.5},
            info={"detector_metadata": {"typical_detection_threshold": 0.8}},
        ),
        [{"file": A, "detections": [{"confidence": 0.9, "bbox": [20, 30, 60, 60]}]}],
    ],
)
def test_each_box_format_gives_the_same_region_once(photos, write, content):
    path = write("\ufeff" + json.dumps(content), "boxes.json")
    reports = [photos.import_boxes(path) for _ in range(2)]
    assert [(report.added, report.unchanged) for report in reports] == [(1, 0), (0, 1)]
    assert stored_boxes(photos) == [(0.25, 0.5, 0.75, 1.0)]


def test_the_least_confidence_can_be_lowered(photos, write):
    path = write(json.dumps(megadetector(GOOD, DOUBTFUL)), "boxes.json")
    assert photos.import_boxes(path, min_confidence=0.05).added == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"images": [\n{"id": 1,}]}', "line 2: not valid JSON"),
        ({"boxes": []}, "none of the known formats"),
        (coco([0.1, 0.1, 0.5, 0.5]), "not in pixels"),
        (coco([1, 1, 9, 9], width=60, height=80), "upright it is 80 x 60"),
        (coco([1, 1, 9, 9], name="gone.jpg"), "unknown images: 'gone.jpg'"),
        (coco([1, 1, 9, 9], name="IMG_1.jpg"), "could be"),
        (coco() | {"annotations": [{"image_id": 2, "bbox": [1, 1, 9, 9]}]}, "'image_id' of one"),
        (megadetector(DOUBTFUL), "no confidence of 0.2 or more"),
    ],
)
def test_a_file_without_a_usable_box_is_refused(photos, write, content, message):
    path = write(content if isinstance(content, str) else json.dumps(content), "boxes.json")
    with pytest.raises((InvalidInputError, NotFoundError), match=message):
        photos.import_boxes(path)
    assert stored_boxes(photos) == []


@pytest.mark.parametrize(
    ("odd", "problem"),
    [
        ([200, 10, 20, 20], "lies outside its picture"),
        ([10, 10, -5, 5], "negative size"),
        ([1, 2, "x", 4], "four numbers"),
        ([1, 2, 3], "four numbers"),
    ],
)
def test_an_odd_box_is_reported_and_one_over_the_edge_is_cut(photos, write, odd, problem):
    report = photos.import_boxes(write(json.dumps(coco(odd, [60, 30, 40, 15])), "boxes.json"))
    assert stored_boxes(photos) == [(0.75, 0.5, 1, 0.75)]
    assert [problem in each and "annotations[0]" in each for each in report.problems] == [True]
    assert report.notes == ["Boxes that were cut at their picture's edge: 1."]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_box_on_the_stored_pixels_turns_with_its_photo(photos, survey, write, orientation):
    picture, exif = Image.new("L", (80, 40)), Image.Exif()
    picture.paste(255, (8, 4, 24, 20))
    exif[ExifTags.Base.Orientation] = orientation
    picture.save(path := survey / "turned.png", exif=exif)
    photos.index(survey)
    content = coco([8, 4, 16, 16], height=40, name="turned.png")
    photos.import_boxes(write(json.dumps(content), "boxes.json"))
    with Image.open(path) as stored:
        expected = np.divide(ImageOps.exif_transpose(stored).getbbox(), (40, 80, 40, 80))
    assert stored_boxes(photos) == [pytest.approx(tuple(expected))]


def test_a_spreadsheets_total_is_no_vector(tmp_path, write):
    with Collection(tmp_path / "external", "external") as photos:
        photos.import_vectors(write("id,v0,v1\nsum,1,2\nb,3,4\nTotal,4,6\n"))
        assert photos.ids == ["sum", "b"]
