"""A watch follows what people and machines do to a folder."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from rarefind import Collection
from rarefind.indexing import jobs, notices, settling
from rarefind.indexing import watch as watching
from rarefind.indexing.run import OFFLINE
from tests.pictures import picture_bytes, save_document, save_picture
from tests.web.helpers import RAREFIND


@pytest.fixture
def line(photos, folder):
    photos.index(folder)
    photos.search(like=folder / "0.jpg").save("crack")
    return photos


def test_each_new_file_is_judged_once(line, folder, watch, drive, tmp_path):
    early = save_picture(folder / "early.jpg", 10)
    running = watch(line, folder)
    save_picture(tmp_path / "card" / "deep" / "a.jpg", 11)
    (tmp_path / "card").rename(folder / "card")
    new = [
        save_picture(folder / "new" / "day" / "b.png", 12, format="PNG"),
        shutil.copyfile(folder / "1.jpg", folder / "copy.jpg"),
        folder / "card" / "deep" / "a.jpg",
        save_document(folder / "inner" / "two.tif", [13, 14]),
    ]
    for path in new:
        running.judged(path)
    last = running.judged(save_picture(folder / "card" / "deep" / "last.jpg", 15))
    assert sorted(running.paths) == sorted(map(str, [early, *new, new[-1], last.path]))
    assert [each.page for each in running.verdicts if each.page] == [1, 2]
    assert (last.concept, last.id) == ("crack", line.describe(last.path)[0].id)
    assert len(line) == 12


def test_moves_and_deletions_are_followed_without_a_verdict(line, folder, watch, drive):
    line.concept("crack").filtered(folder=folder / "inner").save()
    running = watch(line)
    (folder / "1.jpg").rename(folder / "one.jpg")
    (folder / "inner").rename(folder / "outer")
    (folder / "2.jpg").unlink()
    running.until(lambda: running.total("moved") == 4 and len(line) == 5)
    paths = {path for image in line.describe(line.ids) for path in image.paths}
    assert paths == set(map(str, folder.rglob("*.jpg")))
    assert line.concept("crack").filters["folder"] == f"{folder / 'outer'}{os.sep}"
    shutil.rmtree(folder / "outer")
    running.until(lambda: len(line) == 2)
    assert (running.verdicts, running.skipped) == ([], [])


def test_what_index_passes_over_is_not_watched(line, folder, watch, drive):
    line.drop(folder / "inner")
    running = watch(line)
    for seed, name in enumerate(
        [".hidden.jpg", ".cache/a.jpg", "@eaDir/a.jpg", "inner/a.jpg", "a.lrdata/a.jpg", "a.tmp"],
        20,
    ):
        save_picture(folder / name, seed)
    running.judged(save_picture(folder / "plain.jpg", 30))
    running.judged(save_picture(folder / "plainer.jpg", 31))
    assert (len(line), running.skipped) == (5, [])


@pytest.mark.parametrize("padding", [b"", b"\0"], ids=["growing", "allocated"])
def test_a_copy_that_stalls_is_judged_when_it_is_whole(line, folder, watch, drive, padding):
    running, content = watch(line), picture_bytes(10, size=(600, 400))
    part = content[: len(content) * 9 // 10]  # Enough to be shown.
    with (folder / "slow.jpg").open("wb", buffering=0) as file:
        file.write(part + padding * (len(content) - len(part)))
        time.sleep(4 * settling.QUIET_SECONDS)
        running.judged(save_picture(folder / "quick.jpg", 11))
        file.seek(len(part))
        file.write(content[len(part) :])
    running.judged(folder / "slow.jpg")
    assert (running.total("added"), len(running.verdicts), running.skipped) == (2, 2, [])


def test_a_locked_file_is_tried_again(line, folder, watch, drive, monkeypatch):
    def locked(*file):
        raise PermissionError(errno.EACCES, "in use")

    running = watch(line)
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "open_file", locked)
        path = save_picture(folder / "locked.jpg", 10)
        running.until(lambda: running.skipped)
    running.judged(path)
    assert running.skipped == [(str(path), "cannot be read: in use")]


def test_a_drive_goes_away_and_comes_back(line, folder, watch, drive, tmp_path):
    other = save_picture(tmp_path.resolve() / "other" / "a.jpg", 10).parent
    running = watch(line, folder, other)
    away = folder.rename(tmp_path / "away")
    running.until(lambda: running.skipped)
    running.judged(save_picture(other / "b.jpg", 11))
    assert (running.skipped, len(line)) == ([(f"{folder}{os.sep}", OFFLINE)], 8)
    save_picture(away / "meanwhile.jpg", 12)
    away.rename(folder)
    running.judged(folder / "meanwhile.jpg")
    running.judged(save_picture(folder / "inner" / "later.jpg", 13))
    assert (len(line), running.total("missing")) == (10, 0)


def test_an_empty_mount_point_is_a_drive_that_left(line, folder, watch, monkeypatch, tmp_path):
    running = watch(line)
    monkeypatch.setattr(notices.FolderWatch, "_identity_now", lambda self: (-1, -1))
    monkeypatch.setattr(notices.os, "scandir", lambda path, scan=os.scandir: scan(tmp_path / "e"))
    (tmp_path / "e").mkdir()
    running.until(lambda: running.skipped)
    assert (running.skipped, len(line)) == ([(f"{folder}{os.sep}", OFFLINE)], 6)


def test_a_folder_is_deleted_and_made_again(line, folder, watch, drive):
    running = watch(line)
    shutil.rmtree(folder)
    running.judged(save_picture(folder / "a.jpg", 10))
    running.judged(save_picture(folder / "b.jpg", 11))
    running.until(lambda: len(line) == 2)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only text in names")
def test_a_name_that_is_not_text_does_not_end_it(line, folder, watch):
    running = watch(line)
    running.judged(save_picture(folder / os.fsdecode(b"\xff.jpg"), 10))
    running.judged(save_picture(folder / "plain.jpg", 11))


def test_tidying_finds_what_no_notice_told_of(line, folder, watch, monkeypatch):
    def deaf(self, change, path, notices_of=notices.FolderWatch._notices_of):
        return () if "lost" in path else notices_of(self, change, path)

    monkeypatch.setattr(notices.FolderWatch, "_notices_of", deaf)
    monkeypatch.setattr(watching, "TIDY_AFTER_SECONDS", 0.5)
    running = watch(line)
    lost = save_picture(folder / "lost.jpg", 10)
    running.judged(save_picture(folder / "told.jpg", 11))
    running.judged(lost)


def test_it_follows_what_another_process_does(line, folder, watch, tmp_path):
    first, second = watch(line), watch(other := Collection(line.path))
    path = save_picture(folder / "a.jpg", 10)
    assert first.judged(path).id == second.judged(path).id
    second.stop.set()
    other.search(like=folder / "1.jpg").save("dent")
    other.index(save_picture(tmp_path.resolve() / "more" / "b.jpg", 11).parent)
    path = str(save_picture(tmp_path.resolve() / "more" / "c.jpg", 12))
    first.until(lambda: first.paths.count(path) == 2)
    assert [each.concept for each in first.verdicts if each.path == path] == ["crack", "dent"]


def test_the_command_prints_a_json_line_for_each(line, folder):
    command = [*RAREFIND, "index", "--watch", "--concept", "crack", "-c", line.path]
    line.search(like=folder / "1.jpg").save("dent")
    line.concept("crack").mark(yes=folder / "0.jpg", no=folder / "1.jpg")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            assert any("Watching" in said for said in process.stderr)
            (folder / "broken.jpg").write_text("not a picture")
            assert "broken.jpg: not a supported picture" in process.stderr.readline()
            lines = []
            for name in "0.jpg", "1.jpg":
                shutil.copyfile(folder / name, folder / "inner" / name)
                lines.append(json.loads(process.stdout.readline()))
            process.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)
            out, err = process.communicate(timeout=30)
        finally:
            process.kill()
    assert [(each["concept"], each["verdict"], each["path"]) for each in lines] == [
        ("crack", "match", str(folder / "inner" / "0.jpg")),
        ("crack", "no match", str(folder / "inner" / "1.jpg")),
    ]
    assert (out, "Traceback" in err) == ("", False)
