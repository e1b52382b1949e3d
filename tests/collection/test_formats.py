"""What released versions wrote opens whole. No fixture here may ever be made again."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from rarefind import Collection
from rarefind.store import CATALOG_NAME


def copy_of(name, tmp_path, version):
    copy = shutil.copytree(Path(__file__).parent / name, tmp_path / "copy")
    with closing(sqlite3.connect(copy / CATALOG_NAME)) as catalog:
        assert catalog.execute("PRAGMA user_version").fetchone() == (version,)
    return copy


def test_format_1_keeps_its_model_previews_and_loaded_concepts(tmp_path):
    fixture = Path(__file__).with_name("format-1-learned")
    answers = json.loads((fixture / "answers.json").read_text())
    with Collection(copy_of("format-1-learned/collection", tmp_path, 1)) as photos:
        photos.check()
        assert photos.learned_models == 1
        assert photos.concept("own").cutoff == 0.5
        assert photos.browser.preview("own", 0).startswith(b"\xff\xd8")
        assert {mark.origin for mark in photos._store.marks.log()} == {"unknown"}
        answers["again"] = answers["loaded"]
        photos.load_concept(fixture / "own.concept", "again")
        for name, given in answers.items():
            search = photos.concept(name)
            # Format 1 let a loaded concept's own pictures crowd out its pseudo-positives.
            slack = 0.05 if name in ("loaded", "again") else 0.001
            assert search.scores()[:20] == pytest.approx(given["scores"], abs=slack)
            if name != "labels":  # Format 1's release called 106 of the 240 images matches.
                assert len(search.matches()) == pytest.approx(given["matches"], abs=2)


def test_format_1_opens_whole(tmp_path):
    with Collection(copy_of("format-1", tmp_path, 1)) as photos:
        status = photos.status()
        assert (status.images, status.missing, status.regions, len(status.skipped)) == (7, 1, 1, 1)
        assert (status.folders, status.marks) == (["/pictures/"], 7)
        assert photos.check().unrepaired == []
        concept = photos.concept("héron")
        marked = {photos.describe(i)[0].paths[0]: yes for i, yes in concept.marks.items()}
        assert marked == {
            "/pictures/1.jpg": True,
            "/pictures/2.jpg": False,
            "/pictures/7.jpg": True,
        }
        assert concept.filters == {"where": {"site": ["north"]}}
        assert {hit.path for hit in concept.top()} == {"/pictures/0.jpg", "/pictures/1.jpg"}
        assert {mark.author for mark in photos._store.marks.log()} == {"first", "second"}
        first = photos.describe("/pictures/0.jpg")[0]
        assert (first.camera, str(first.taken)) == ("Trap", "2021-05-03 06:00:00")
        assert photos.restore_concept("deleted").marks == {first.id: True}


def test_format_2_opens_whole(tmp_path):
    answers = json.loads((Path(__file__).with_name("format-2") / "answers.json").read_text())
    with Collection(copy_of("format-2/collection", tmp_path, 2)) as photos:
        status = photos.status()
        assert (status.images, status.regions, status.marks) == (12, 1, 3)
        assert photos.check().unrepaired == []
        assert {view: len(each) for view, each in photos._snapshot.views.items()} == {
            "texture": 12,
            "close-up": 12,
        }
        concept = photos.concept("fox")
        assert concept.cutoff == 0.25
        assert photos.browser.preview("fox", 0).startswith(b"\xff\xd8")
        assert [mark.origin for mark in photos._store.marks.log()][-1] == "import"
        assert {hit.by: hit.boxes for hit in concept.marked(True)} == {
            "first": ((0, 0, 0.5, 0.5), (0.5, 0.5, 1, 1)),
            "second": (),
        }
        hits = {hit.path: hit for hit in concept.top()}
        assert hits.keys() == answers.keys()
        for path, (score, box) in answers.items():
            assert hits[path].score == pytest.approx(score, abs=0.01)
            assert hits[path].box == (box and tuple(box))


def test_format_3_opens_whole(tmp_path):
    with Collection(copy_of("format-3", tmp_path, 3)) as photos:
        assert photos.check().unrepaired == []
        pages = photos.describe(photos.parts("/pictures/pages.tif"))
        frames = photos.describe(photos.parts("/pictures/clip.mp4"))
        assert [each.place.page for each in pages] == [1, 2]
        assert [each.place.time for each in frames] == [0, 1, 2]
        named = photos.describe([f"/pictures/north/{number}.jpg" for number in range(3)])
        assert str(named[0].taken) == "2024-05-01 11:00:00"  # Its clock was an hour fast.
        labels = photos.sorting("species").labels()
        assert [labels[each.id] for each in named] == ["fox", ["fox", "lynx"], None]
        drawn = {hit.path for hit in photos.concept("owl").audit()}
        assert drawn == {"/pictures/pages.tif", "/pictures/north/4.jpg", "/pictures/clip.mp4"}
        assert [each.source for each in photos.imports()] == ["/pictures/labels.csv"]
