import json

import numpy as np
import pytest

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
        (f"path,site\n{A},x\n{B},y\n{A},z\n", {}, "line 4: 'site' is 'z', but line 2"),
        (f"path,site\n{A},x\ngone.jpg,y\n", {}, "unknown images"),
        (f"path\n{A}\n", {}, "no column beside"),
    ],
)
def test_doubtful_metadata_is_refused_whole(photos, write, text, options, message):
    with pytest.raises(RarefindError, match=message):
        photos.import_metadata(write(text), **options)
    assert photos._store.metadata.columns() == []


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
        ({"boxes": []}, "neither COCO"),
        (coco([1, 1, 9, 9], [70, 10, 20, 20]), "lies outside 'north/IMG_1.jpg', which is 80 x 60"),
        (coco([1, 1, 9, 9], [10, 10, -5, 5]), "negative size"),
        (coco([1, 1, 9, 9], [1, 2, "x", 4]), r"annotations\[1\] needs a 'bbox' of four numbers"),
        (coco([0.1, 0.1, 0.5, 0.5]), "not in pixels"),
        (coco([1, 1, 9, 9], width=60, height=80), "upright it is 80 x 60"),
        (coco([1, 1, 9, 9], name="gone.jpg"), "unknown images: 'gone.jpg'"),
        (coco([1, 1, 9, 9], name="IMG_1.jpg"), "could be"),
        (coco() | {"annotations": [{"image_id": 2, "bbox": [1, 1, 9, 9]}]}, "listed in 'images'"),
        (megadetector(GOOD, {"conf": 1, "bbox": [10, 10, 20, 20]}), "lies outside"),
        (megadetector(GOOD, "box"), r"images\[0\].detections\[1\]"),
        (megadetector(DOUBTFUL), "--min-confidence"),
    ],
)
def test_a_bad_box_file_is_refused_whole(photos, write, content, message):
    path = write(content if isinstance(content, str) else json.dumps(content), "boxes.json")
    with pytest.raises((InvalidInputError, NotFoundError), match=message):
        photos.import_boxes(path)
    assert stored_boxes(photos) == []
