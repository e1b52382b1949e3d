import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest

from docs import commands
from rarefind import Collection, __version__
from tests.pictures import save_picture
from tests.systems import OWN_CONSOLE, needs_any_name, press_ctrl_c


@pytest.fixture
def indexed(rarefind, folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert rarefind("index", ".", "--encoder", "classic").out == b"6 added; 6 images in all.\n"
    assert rarefind("search", "--like", "0.jpg", "--save", "thing").code == 0


def test_search_mark_and_suggest(rarefind, indexed, folder):
    assert rarefind("mark", "thing", "--yes", "1.jpg", "--no", "2.jpg", "--no", "0.jpg").code == 0
    rarefind("mark", "thing", "--clear", "0.jpg")
    hits = json.loads(rarefind("search", "--concept", "thing", "--json").out)
    assert {hit["path"] for hit in hits[:2]} == {str(folder / "0.jpg"), str(folder / "1.jpg")}
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)
    piped = rarefind("search", "--concept", "thing")
    assert (piped.out.decode().splitlines(), piped.err) == ([hit["path"] for hit in hits], "")
    assert len(rarefind("suggest", "thing").out.splitlines()) == 4
    assert len(rarefind("search", "--concept", "thing", "--folder", "inner").out.splitlines()) == 3
    (listed,) = json.loads(rarefind("concepts", "--json").out)
    assert (listed["name"], listed["yes"], listed["no"]) == ("thing", 1, 1)


@needs_any_name
def test_odd_names_survive_a_pipe_and_never_steer_the_terminal(rarefind, indexed, folder):
    odd = save_picture(folder / os.fsdecode(b"\xff\n\x1b[2J.jpg"), 10)
    (folder / "\x1b[2Jbroken.jpg").touch()
    assert "\x1b" not in rarefind("index").err
    assert b"\\x1b[2Jbroken.jpg: the file is empty" in rarefind("status").out
    assert rarefind("search", "--like", odd, "--top", 1, "--null").out == os.fsencode(odd) + b"\0"
    assert len(rarefind("search", "--like", odd).out.splitlines()) == 7


def test_a_name_outside_the_code_page_is_written_to_a_file(rarefind, indexed, folder):
    (folder / "山猫.jpg").touch()
    rarefind("index")
    command = [sys.executable, "-m", "rarefind", "status"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "山猫.jpg: the file is empty" in printed.decode()


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", *(["mbcs"] if sys.platform == "win32" else [])]
)
def test_lists_of_files(rarefind, folder, tmp_path, encoding):
    listed, accented = tmp_path / "list.txt", (folder / "1.jpg").rename(folder / "é.jpg")
    listed.write_bytes(f'{folder}/0.jpg\r\n\r\n"{accented}"\r\n'.encode(encoding))
    report = rarefind("index", "--files-from", listed, "--encoder", "classic", "--json").out
    assert json.loads(report)["added"] == 2
    rarefind("index", folder)
    assert len(rarefind("search", "--like", folder / "0.jpg", "--without", listed).out.split()) == 4


def test_the_cost_of_tiles_comes_first(rarefind, indexed, folder):
    save_picture(folder / "large.jpg", 10, size=(640, 480))
    done = rarefind("index", folder, "--tiles")
    assert "1 picture encodes up to 5 tiles: about 5 times" in done.err
    assert b"5 regions" in done.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["index", "nowhere"], "no folder or file at nowhere"),
        (["index", ".", "--encoder", "dinov2"], "made with the encoder classic"),
        (["search"], "Give a text"),
        (["search", "a heron"], "cannot read text"),
        (["search", "--like", "nowhere.jpg"], "neither an indexed image nor a file"),
        (["search", "--like", "0.jpg", "--save", "thing"], "already a concept"),
        (["search", "--like", "0.jpg", "--where", "site"], "COLUMN=VALUE"),
        (["search", "--like", "0.jpg", "--without", "nowhere.txt"], "nowhere.txt: No such file"),
        (["search", "--concept", "thin"], "Did you mean 'thing'"),
        (["mark", "other", "--yes", "0.jpg"], "no concept named 'other'"),
        (["mark", "thing", "--yes", "0.jpg", "--no", "nowhere.jpg"], "'nowhere.jpg' is not the id"),
        (["mark", "thing", "--yes", "0.jpg", "--no", "./0.jpg"], "two different answers"),
        (["drop", "nowhere"], "No indexed file"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(rarefind, indexed, arguments, cause):
    before = rarefind("status", "--json").out
    failed = rarefind(*arguments)
    assert (failed.code, failed.out, len(failed.err.splitlines())) == (1, b"", 1)
    assert cause in failed.err
    assert rarefind("status", "--json").out == before


@pytest.mark.parametrize(
    "arguments",
    [
        ["status"],
        ["search", "x"],
        ["index"],
        ["index", "nowhere"],
        ["index", ".", "--encoder", "clasic"],
        ["import", "vectors", "nan.npz", "--encoder", "external"],
    ],
)
def test_a_typo_creates_nothing(rarefind, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    np.savez("nan.npz", ids=["a", "b"], vectors=[[1, 2], [3, np.nan]])
    failed = rarefind(*arguments)
    assert (failed.code, len(failed.err.splitlines())) == (1, 1)
    assert not (tmp_path / "collection").exists()


def test_version(rarefind):
    assert rarefind("--version").out == f"rarefind {__version__}\n".encode()


def test_ctrl_c_says_so_and_keeps_what_was_done(tmp_path, photos):
    for seed in range(1500):
        save_picture(tmp_path / f"in/{seed}.jpg", seed)
    quick_commits = "from rarefind.indexing import intake; intake.COMMIT_SECONDS = 0; "
    command = [sys.executable, "-c", quick_commits + "from rarefind.cli import main; main()"]
    command += ["index", tmp_path / "in", "--collection", photos.path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **OWN_CONSOLE) as process:
        while process.poll() is None and not (photos.refresh() or len(photos)):
            time.sleep(0.01)
        press_ctrl_c(process)
        assert process.stderr.read().startswith("Stopped.")
    assert process.returncode == 130
    with Collection(photos.path) as reopened:
        assert 0 < len(reopened) == 1500 - reopened.index(tmp_path / "in").added < 1500


def test_the_main_job_on_real_photos(rarefind, data):
    tigers = sorted((data / "corel5k/images/108000").iterdir())[:12]
    others = sorted((data / "corel5k/images").glob("*/*"))[::100]
    others = [path for path in others if path.parent != tigers[0].parent]
    assert rarefind("index", *tigers, *others).code == 0
    found = rarefind("search", "a tiger", "--top", 8, "--save", "tiger").out.decode().splitlines()
    assert set(found) <= set(map(str, tigers))
    rarefind("mark", "tiger", "--yes", found[0], "--yes", found[1], "--no", others[0])
    rest = rarefind("search", "--concept", "tiger", "--unmarked", "--top", 10).out.decode()
    assert set(rest.splitlines()) == set(map(str, tigers)) - set(found[:2])


def test_the_reference_page_matches_the_help():
    assert commands.PAGE.read_text(encoding="utf-8") == commands.page(), "python -m docs.commands"
