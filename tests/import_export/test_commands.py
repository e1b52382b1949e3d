import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from rarefind import Collection


@pytest.fixture
def rarefind(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-c", "from rarefind.cli import main; main()", *arguments]
        command += ["--collection", tmp_path / "photos.rarefind"]
        return subprocess.run(command, capture_output=True, encoding="utf-8")

    return run


def test_labels_and_metadata_in_and_a_filtered_table_out(photos, survey, rarefind, write):
    labels = write("image;fox\nnorth\\IMG_1.jpg;ja\nsouth\\IMG_1.jpg;ja\n", "labels.csv")
    assert rarefind("import", "labels", labels).stdout == "Added 2 marks to 1 concept: 'fox'.\n"
    sites = write("image,site\nsouth/IMG_1.jpg,moor\n")
    assert json.loads(rarefind("import", "metadata", sites, "--json").stdout)["added"] == 1
    exported = rarefind("export", "fox", "--where", "site=moor", "--to", "-").stdout
    assert [row["path"] for row in csv.DictReader(exported.splitlines())] == [
        str(survey / "south/IMG_1.jpg")
    ]


def test_a_question_a_preview_an_import_and_its_undo(photos, rarefind, write, marks_of):
    labels = "import", "labels", write("file,Tier\nnorth/IMG_1.jpg,fox\n")
    asked = rarefind(*labels)
    assert (asked.returncode, "--column Tier" in asked.stderr) == (1, True)
    assert rarefind(*labels, "--column", "Tier", "--preview").stdout.startswith("Would add 1 mark")
    assert photos.imports() == []
    assert "rarefind import undo 1" in rarefind(*labels, "--column", "Tier").stderr
    assert marks_of(photos) == {"fox": {"north/IMG_1.jpg": True}}
    assert "table.csv" in rarefind("import", "list").stdout
    undone = rarefind("import", "undo").stdout
    assert undone == "Took back import 1: 1 mark, 0 values and 1 concept.\n"
    assert marks_of(photos) == {}


def test_a_concept_file_is_previewed(photos, rarefind, tmp_path):
    photos.search(like=photos.ids[0]).write(tmp_path / "fox.concept")
    run = rarefind("import", "concept", tmp_path / "fox.concept", "--preview")
    assert (run.stdout, photos.concepts()) == ("Would add 1 concept: 'fox'.\n", [])


def test_a_preview_of_vectors_makes_no_collection(rarefind, write, tmp_path):
    run = rarefind("import", "vectors", write("id,v0,v1\na,1,2\n"), "--preview")
    assert run.stdout == "Would add 1 vector.\n"
    assert not (tmp_path / "photos.rarefind").exists()


def test_vectors_make_an_external_collection(rarefind, tmp_path):
    np.savez(tmp_path / "v.npz", ids=["a", "b"], vectors=np.eye(2))
    assert rarefind("import", "vectors", tmp_path / "v.npz").stdout == "Added 2 vectors.\n"
    with Collection(tmp_path / "photos.rarefind") as photos:
        assert (photos.status().encoder, photos.ids) == ("external", ["a", "b"])


def test_a_failed_first_import_leaves_one_line_and_no_collection(rarefind, write, tmp_path):
    run = rarefind("import", "vectors", write("id,v0,v1\na,1,2\nb,1,NaN\n"))
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (1, "", 1)
    assert "line 3" in run.stderr
    assert not (tmp_path / "photos.rarefind").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["fxo"], "no concept named"), ([], "Export one thing"), (["--log", "--top", "3"], "whole")],
)
def test_a_wrong_export_writes_nothing(photos, rarefind, tmp_path, arguments, message):
    run = rarefind("export", *arguments, "--to", tmp_path / "new/out.csv")
    assert run.returncode == 1
    assert message in run.stderr
    assert not (tmp_path / "new").exists()
