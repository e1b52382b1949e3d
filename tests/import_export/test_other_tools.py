"""Each tool's file for a fox in the same box of one picture."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter
from PIL import Image

from rarefind import Collection
from rarefind.errors import InvalidInputError
from rarefind.exchange.imports import ImportQuestionError

A, B, C = "north/IMG_1.jpg", "south/IMG_1.jpg", "other/007.jpg"
BOX, EXTENT = (0.25, 0.5, 0.75, 1.0), [0.25, 0.5, 0.5, 0.5]
FOUND = {"category": "1", "conf": 0.9, "bbox": EXTENT}
TAXON = "0f;mammalia;carnivora;canidae;vulpes;vulpes;fox"
RECTANGLE = {"x": 25, "y": 50, "width": 50, "height": 50, "rectanglelabels": ["fox"]}
SIZE = {"original_width": 80, "original_height": 60}
UPLOAD = "/data/upload/3/0a1b2c3d-007.jpg"
VOC = """<annotation><filename>007.jpg</filename><size><width>80</width><height>60</height></size>
<object><name>fox</name><bndbox><xmin>21</xmin><ymin>31</ymin><xmax>60</xmax><ymax>60</ymax></bndbox>
</object></annotation>"""
MEDIA = f"""mediaID,deploymentID,timestamp,filePath,fileName
m1,d1,2024-05-01T12:00:00+02:00,https://example.org/m1/file,007.jpg
m2,d1,2024-05-02T12:00:00+02:00,{A},
"""
OBSERVATIONS = (
    "deploymentID,mediaID,eventStart,eventEnd,observationType,scientificName,"
    "classificationMethod,bboxX,bboxY,bboxWidth,bboxHeight\n"
)


def coco(**annotation):
    return {
        "images": [{"id": "c", "file_name": C, "width": 80, "height": 60}],
        "categories": [{"id": 0, "name": "empty"}, {"id": 1, "name": "fox"}],
        "annotations": [
            {"image_id": "c", "category_id": 1, **annotation},
            {"image_id": "c", "category_id": 0},
        ],
    }


def camtrap(method):
    rows = f"d1,m1,,,animal,fox,{method},0.25,0.5,0.5,0.5\nd1,m2,,,blank,,human,,,,\n"
    return {"observations.csv": OBSERVATIONS + rows, "media.csv": MEDIA}


def task(key, value=RECTANGLE, image=UPLOAD):
    cancelled = {"was_cancelled": True, "result": [{"value": {"choices": ["owl"]}}]}
    return [{"data": {"image": image}, key: [{"result": [SIZE | {"value": value}]}, cancelled]}]


BY_PEOPLE = {
    "coco": {"a.json": coco(bbox=[20, 30, 40, 30])},
    "coco camera traps": {"a.json": coco(bbox_relative=EXTENT)},
    "camtrap dp": camtrap("human"),
    "label studio": {"a.json": task("annotations")},
    "label studio, local files": {"a.json": task("annotations", image=f"/data/local-files/?d={C}")},
    "label studio, turned": {
        "a.json": task(
            "annotations", RECTANGLE | {"x": 75, "width": 37.5, "height": 200 / 3, "rotation": 90}
        )
    },
    "json-min": {"a.json": [{"annotation_id": 1, "image": UPLOAD, "label": [RECTANGLE | SIZE]}]},
    "voc": {"Annotations/x.xml": VOC},
    "yolo": {"data.yaml": "names: [owl, fox]", "labels/val/007.txt": "1 0.5 0.75 0.5 0.5\n"},
    "yolo, polygon": {"labels/007.txt": "0 .25 .5 .75 .5 .5 1\n", "classes.txt": "fox\n"},
}
BY_MACHINES = {
    "coco results": ({"a.json": coco(bbox=[20, 30, 40, 30], score=0.9)}, "fox"),
    "camtrap dp": (camtrap("machine"), "fox"),
    "label studio": ({"a.json": task("predictions")}, "fox"),
    "yolo": ({"labels/007.txt": "0 0.5 0.75 0.5 0.5 0.9\n", "obj.names": "fox"}, "fox"),
    "megadetector": (
        {
            "a.json": {
                "info": {"detector": "md_v4.1.0.pb"},
                "detection_categories": {"1": "animal"},
                "classification_categories": {"0": "fox", "1": "owl"},
                "images": [
                    {
                        "file": C,
                        "detections": [
                            FOUND | {"classifications": [["0", 0.9], ["1", 0.1]]},
                            FOUND | {"conf": 0.7, "bbox": [0, 0, 0.5, 0.5]},
                            FOUND | {"category": "4", "bbox": [0, 0, 0.2, 0.2]},
                        ],
                    }
                ],
            }
        },
        "animal | fox",
    ),
    "speciesnet": (
        {
            "a.json": {
                "predictions": [
                    {
                        "filepath": C,
                        "detections": [FOUND | {"label": "animal"}],
                        "prediction": TAXON,
                    },
                    {"filepath": A, "detections": [], "prediction": "f1;;;;;;blank"},
                ]
            }
        },
        "animal | fox",
    ),
    "pytorch-wildlife": (
        {
            "a.json": {
                "det_categories": {"0": "animal"},
                "clf_categories": {"3": "fox"},
                "annotations": [
                    {"img_id": C, "bbox": [[20, 30, 60, 60]], "det_category": [0]}
                    | {"det_confidence": [0.9], "clf_category": [3], "clf_confidence": [0.8]}
                ],
            }
        },
        "animal | fox",
    ),
}


@pytest.fixture
def saved(tmp_path):
    def save(files):
        for name, content in files.items():
            (path := tmp_path / "tool" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / "tool" / next(iter(files)).partition("/")[0]

    return save


def boxes_of(photos):
    return photos._store.images.boxes(range(photos.status().regions))


@pytest.mark.parametrize("tool", BY_PEOPLE)
def test_peoples_boxes_give_marks_and_regions(photos, saved, marks_of, tool):
    source = saved(BY_PEOPLE[tool])
    assert photos.import_labels(source).problems == photos.import_boxes(source).problems == []
    assert (marks_of(photos), boxes_of(photos)) == ({"fox": {C: True}}, [BOX])


@pytest.mark.parametrize("tool", BY_MACHINES)
def test_a_machines_names_are_filters_and_never_marks(photos, survey, saved, tool):
    source = saved(BY_MACHINES[tool][0])
    photos.import_labels(source)
    photos.import_boxes(source)
    assert (photos.status().marks, photos.concepts(), boxes_of(photos)) == (0, [], [BOX])
    assert photos.describe(survey / C)[0].metadata == {"detected": BY_MACHINES[tool][1]}
    hits = photos.search(like=survey / A, where={"detected": "Fox"}).top()
    assert [hit.path for hit in hits] == [str(survey / C)]


def test_concepts_start_from_a_detectors_names_without_marks(photos, survey, saved):
    report = photos.import_boxes(saved(BY_MACHINES["speciesnet"][0]), start_concepts=True)
    assert (report.concepts, photos.status().marks) == (["animal", "fox"], 0)
    assert Path(photos.concept("fox").top(1)[0].path).parent == survey / "other"
    assert photos.undo_import().concepts == ["animal", "fox"]


def test_a_training_set_of_renamed_copies(photos, survey, saved, marks_of):
    source = saved({"data.yaml": "names: {0: fox}", "train/labels/x.txt": "0 .5 .5 .2 .2\nx\n"})
    (source.parent / "train/images").mkdir()
    shutil.copy(survey / B, source.parent / "train/images/x.jpg")
    report = photos.import_labels(source.parent)
    assert marks_of(photos) == {"fox": {B: True}}
    assert [problem.partition(":")[0] for problem in report.problems] == [
        "train/labels/x.txt, line 2"
    ]


def test_an_event_of_camtrap_dp_covers_the_media_of_its_time(photos, survey, saved, marks_of):
    event = "d1,,2024-05-01T09:59:00Z,2024-05-01T10:01:00Z,animal,fox,human,,,,\n"
    sites = "deploymentID,locationName\nd1,Moor\n"
    saved({"observations.csv": OBSERVATIONS + event, "deployments.csv": sites})
    package = saved({"media.csv": MEDIA}).parent
    photos.import_labels(package)
    photos.import_metadata(package, columns=["station", "scientificName"])
    assert marks_of(photos) == {"fox": {C: True}}
    assert [image.metadata for image in photos.describe([survey / C, survey / A])] == [
        {"station": "Moor", "scientificname": "fox"},
        {"station": "Moor"},
    ]


@pytest.mark.parametrize("counts", [(1, 0, 0), (0, 0, 0)])
@pytest.mark.parametrize("form", ["csv", "ddb"])
def test_timelapse_gives_its_species_and_no_flag(photos, tmp_path, marks_of, form, counts):
    names = "File,RelativePath,DeleteFlag,Dark,Species,Count"
    rows = [
        ("IMG_1.jpg", "north", "false", "true", "fox", counts[0]),
        ("IMG_1.jpg", "south", "true", "false", "", counts[1]),
        ("007.jpg", "other", "false", "false", "owl", counts[2]),
    ]
    path = tmp_path / f"TimelapseData.{form}"
    if form == "csv":
        path.write_text("\n".join([names, *(",".join(map(str, row)) for row in rows)]))
    else:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(f"CREATE TABLE DataTable ({names})")
            database.executemany("INSERT INTO DataTable VALUES (?, ?, ?, ?, ?, ?)", rows)
    report = photos.import_labels(path)
    uncounted = {} if any(counts) else {"owl": {C: True}}
    assert (marks_of(photos), len(report.problems)) == ({"fox": {A: True}} | uncounted, any(counts))


def test_a_file_that_cannot_be_indexed_is_reported(photos, survey, write):
    (survey / "north/broken.jpg").write_bytes(b"no picture")
    os.utime(survey / "north/broken.jpg", (1e9, 1e9))
    photos.index(survey)
    report = photos.import_labels(write(f"file,label\n{A},fox\nnorth/broken.jpg,fox\n"))
    assert (report.added, report.unknown) == (1, [])
    assert report.problems[0].startswith("line 3: 'north/broken.jpg' is not indexed")


def xmp(flat=(), tree=()):
    def bag(words):
        return f"<r:Bag>{''.join(f'<r:li>{word}</r:li>' for word in words)}</r:Bag>"

    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
        <r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><r:Description>
        <subject xmlns="http://purl.org/dc/elements/1.1/">{bag(flat)}</subject>
        <hierarchicalSubject xmlns="http://ns.adobe.com/lightroom/1.0/">{bag(tree)}
        </hierarchicalSubject></r:Description></r:RDF></x:xmpmeta>""".encode()


def test_keywords_from_inside_pictures_and_from_sidecars(photos, survey, marks_of):
    (folder := survey / "tagged").mkdir()
    windows = Image.Exif()
    windows[0x9C9E] = "owl;héron\0".encode("utf-16-le")
    tags = {
        "inside.jpg": {"xmp": xmp(["Species", "fox"], ["Species|Canids|fox", "Site|Moor"])},
        "inside.tif": {"tiffinfo": {700: xmp(["hare"])}},
        "windows.jpg": {"exif": windows},
        "long.jpg": {"xmp": xmp(["corrected since"])},
        "short.jpg": {},
        "iptc.jpg": {
            "extra": b"\xff\xed\0\x24Photoshop 3.0\08BIM\4\4\0\0\0\0\0\x08\x1c\2\x19\0\3elk"
        },
    }
    for number, (name, options) in enumerate(tags.items()):
        Image.new("RGB", (40, 30), (40 * number, 0, 0)).save(folder / name, **options)
    (folder / "long.jpg.xmp").write_bytes(xmp(["lynx"]))
    (folder / "short.xmp").write_bytes(xmp(["boar"], ["darktable|exported"]))
    (folder / "broken.xmp").write_text("<x")
    photos.index(survey)

    with pytest.raises(ImportQuestionError, match="keywords='Species'"):
        photos.import_labels(folder)
    assert photos.import_labels(folder, keywords="Species").concepts == ["fox"]
    report = photos.import_labels(folder, keywords="all")
    assert {name: [Path(path).name for path in own] for name, own in marks_of(photos).items()} == {
        "fox": ["inside.jpg"],
        "Moor": ["inside.jpg"],
        "hare": ["inside.tif"],
        "owl": ["windows.jpg"],
        "héron": ["windows.jpg"],
        "lynx": ["long.jpg"],
        "boar": ["short.jpg"],
        "elk": ["iptc.jpg"],
    }
    assert report.problems == ["broken.xmp: needs to be well-formed XMP."]
    photos.import_metadata(folder)
    assert photos.describe(folder / "inside.jpg")[0].metadata == {"species": "fox", "site": "Moor"}


def test_a_clip_named_whole_or_at_a_moment(photos, survey, write):
    frames = photos.describe([survey / f"north/IMG_{number}.jpg" for number in (1, 2, 3)])
    first, *later = ids = [frame.id for frame in frames]
    with photos._store.database.writing():
        for seconds, frame in zip((0, 2, 4), ids, strict=True):
            photos._store.database.rows(
                "UPDATE images SET seconds = ?, first = ? WHERE id = ?",
                *(seconds, photos._store.images.row_of(first) if seconds else None, frame),
            )
    rows = f"{A},fox,yes,\n{A},owl,no,\n{A},hare,yes,3.9\n{first},boar,no,\n"
    report = photos.import_labels(write("file,label,relevant,seconds\n" + rows))
    assert {name: photos.concept(name).marks for name in report.concepts} == {
        "fox": {first: True},
        "owl": dict.fromkeys(ids, False),
        "hare": {later[1]: True},
        "boar": {first: False},
    }
    assert report.notes == ["Clips or documents whose yes went to their first frame or page: 1."]


@pytest.mark.parametrize(
    "text",
    [
        f"absolute_path,relative_path,label\nD:/survey,{A},fox\n",
        "Station,File,Species\nnorth,IMG_1.jpg,fox\n",
    ],
)
def test_a_picture_is_named_by_two_columns(photos, write, marks_of, text):
    photos.import_labels(write(text))
    assert marks_of(photos) == {"fox": {A: True}}


def test_a_merged_cell_speaks_for_each_of_its_rows(photos, tmp_path, marks_of):
    with xlsxwriter.Workbook(path := tmp_path / "labels.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["file", A, "other/000.jpg"])
        sheet.write("B1", "species")
        sheet.merge_range("B2:B3", "fox")
    photos.import_labels(path)
    assert marks_of(photos) == {"fox": {A: True, "other/000.jpg": True}}


def test_an_archive_is_to_be_unpacked(photos, write):
    with pytest.raises(InvalidInputError, match="Unpack it"):
        photos.import_labels(write("PK", "package.zip"))


@pytest.fixture
def real():
    folder = Path(os.environ.get("RAREFIND_DATA", "")) / "other-tools"
    if not folder.is_dir():
        pytest.skip("needs other-tools in $RAREFIND_DATA")
    return folder


@pytest.mark.parametrize(
    ("name", "picture", "column", "value"),
    [
        ("camtrap-dp/datapackage.json", "20210531082538-RCNX0031.JPG", "detected", "Ardea"),
        ("camtrap-dp/media.csv", "20200709093328-RCNX0001.JPG", "sex", "female"),
        ("megadetector/output.json", "ena24_7904.jpg", "detected", "animal"),
        ("speciesnet/output_classifier.json", "bear.jpg", "detected", "american black bear"),
        ("speciesnet/output_detector.json", "bear.jpg", "detected", "animal"),
        ("speciesnet/output_ensemble.json", "bear.jpg", "detected", "animal | american black bear"),
        ("timelapse", "Station1/Deployment1b/IMG_001.jpg", "station_name", "New York"),
        ("xmp/photoshop.xmp", "photoshop.jpg", "keywords", "coffee | computer | desk"),
        ("xmp", "_27A1434.JPG", "keywords", "persego | santagiuliana | varie"),
    ],
)
def test_real_files(real, tmp_path, name, picture, column, value):
    (path := tmp_path / "card" / picture).parent.mkdir(parents=True)
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)).save(path)
    source = shutil.copytree(real, tmp_path / "real", ignore=shutil.ignore_patterns("*.jpg")) / name
    with Collection(tmp_path / "collection", "classic") as photos:
        photos.index(tmp_path / "card")
        assert photos.import_metadata(source, skip_unknown=True).problems == []
        assert photos.describe(path)[0].metadata[column] == value
