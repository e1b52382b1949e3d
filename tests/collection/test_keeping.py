"""Backups, folders that move, a lost cache, and collections that cannot be written."""

import os
import shutil
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest

from rarefind import Collection, Region
from rarefind.errors import ConflictError, InvalidInputError
from tests.pictures import picture_bytes, save_picture


@pytest.fixture
def concept(photos, folder):
    photos.index(folder)
    like = [picture_bytes(3), Region(folder / "4.jpg", (0, 0, 0.5, 0.5))]
    search = photos.search(like=like, folder=folder / "inner").save("thing")
    search.mark(yes=folder / "inner" / "3.jpg", no=folder / "0.jpg")
    search.set_cutoff(-5)
    return search


@pytest.fixture
def folder(folder):
    shutil.copy(folder / "inner" / "4.jpg", folder / "4.jpg")
    return folder


@pytest.mark.parametrize("told", [True, False])
def test_a_filter_follows_its_folder(photos, folder, concept, told):
    before, moved = [hit.id for hit in concept.matches()], folder.rename(folder.with_name("new"))
    photos.relink(folder, moved) if told else photos.index(moved)
    assert [hit.id for hit in concept.matches()] == before
    assert len(before) == photos.export_tags(moved / "tags.csv").count == 3
    assert photos.status().folders == [f"{moved}{os.sep}"]


def test_a_dropped_folder_in_a_filter_stops_no_export(photos, folder, concept, tmp_path):
    photos.drop(folder / "inner")
    assert (
        photos.export_tags(tmp_path / "tags.csv", filters={"without": folder / "1.jpg"}).count == 0
    )
    assert concept.narrowed(without=folder / "1.jpg").matches() == []


def test_check_keeps_previews(photos, concept):
    photos.check()
    assert all(photos.browser.preview("thing", n).startswith(b"\xff\xd8") for n in (0, 1))


@pytest.mark.parametrize("lost", ["cache", "cache/events.npz"])
def test_events_survive_the_cache(photos, tmp_path, lost):
    for seed in range(6):
        taken = f"2021:05:03 0{seed % 2}:00:00"
        save_picture(tmp_path / "card" / f"{seed}.jpg", seed, taken=taken, scene=seed % 2)
    photos.index(tmp_path / "card")
    photos.search(like=photos.ids).save("all")
    (photos.path / lost).rename(tmp_path / "lost")
    with Collection(photos.path) as reopened:
        assert reopened.concept("all").to_arrow(top=6, by_event=True)["frames"].to_pylist() == [
            3,
            3,
        ]


def test_a_backup_restores_everything(photos, concept, tmp_path):
    concept.write(tmp_path / "concept")
    photos.load_concept(tmp_path / "concept", "loaded")
    photos.backup(tmp_path / "backup.zip")
    with Collection.restore(tmp_path / "backup.zip", tmp_path / "new") as restored:
        assert restored.tags() == photos.tags()
        assert restored.browser.info("thing", 9) == photos.browser.info("thing", 9)
        assert restored.check().rebuilt == 0
    with pytest.raises(ConflictError):
        photos.backup(tmp_path / "backup.zip")
    with pytest.raises(ConflictError, match="new folder"):
        Collection.restore(tmp_path / "backup.zip", photos.path)


def test_a_backup_is_of_one_moment_while_others_write(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(150, 8))
    with Collection(tmp_path / "busy", "external") as photos:
        search = photos.search(vector=vectors[0]).save("thing")

        def work():
            for number, vector in enumerate(vectors):
                photos.add_vectors([str(number)], [vector])
                search.mark(yes=str(number))

        (writer := threading.Thread(target=work)).start()
        for number in range(8):
            photos.backup(tmp_path / f"{number}.zip")
            with Collection.restore(tmp_path / f"{number}.zip", tmp_path / str(number)) as copy:
                assert len(copy) - len(copy.concept("thing").marks) in (0, 1)
                assert copy.check().unrepaired == []
        writer.join()


@pytest.mark.parametrize("fault", ["cut", "changed", "another zip"])
def test_a_bad_backup_makes_nothing(photos, concept, tmp_path, fault):
    photos.backup(backup := tmp_path / "backup.zip")
    content = backup.read_bytes()
    backup.write_bytes(content[:-99] if fault == "cut" else content[:-999] + b"?!" + content[-997:])
    if fault == "another zip":
        with zipfile.ZipFile(backup, "w") as archive:
            archive.writestr("images.csv", "id")
    with pytest.raises(InvalidInputError, match="not a rarefind backup"):
        Collection.restore(backup, tmp_path / "empty" / "new")
    assert not list(tmp_path.glob("empty/*"))


READER = """
import io, sys, rarefind
with rarefind.Collection(sys.argv[1]) as photos:
    search = photos.concept(photos.concepts()[0].name)
    print(photos.status().marks, len(search.top()), search.export(io.BytesIO(), top=9).count)
    try:
        search.mark(no=photos.ids)
    except rarefind.RarefindError as error:
        print(error)
"""


def read_without_writing(path):
    """What another process sees once nobody, not even root, may write in `path`."""
    as_root = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    for each in (paths := [path, *path.rglob("*")]):
        each.chmod(0o555)
    try:
        return subprocess.check_output([*as_root, sys.executable, "-c", READER, path], text=True)
    finally:
        for each in paths:
            each.chmod(0o755)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's permissions")
@pytest.mark.parametrize("state", ["closed", "killed", "format 1"])
def test_a_read_only_collection_can_be_searched_and_exported(photos, concept, tmp_path, state):
    source = Path(__file__).with_name("format-1") if state == "format 1" else photos.path
    if state == "closed":
        photos.close()
    copy = shutil.copytree(
        source, tmp_path / "copy", ignore=shutil.ignore_patterns("*-shm", "cache")
    )
    assert (copy / "rarefind.sqlite-wal").exists() == (state == "killed")
    counts, refusal = read_without_writing(copy).splitlines()
    assert counts == ("7 2 2" if state == "format 1" else "2 3 3")
    assert "Cannot write to the collection" in refusal
