import hashlib
import os
import shutil
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest

from rarefind import Collection
from rarefind.errors import InvalidInputError, NotFoundError
from rarefind.indexing import intake, jobs, scan
from tests.pictures import picture_bytes, save_picture
from tests.systems import WINDOWS, needs_links


def counts(report):
    return {name: value for name, value in vars(report).items() if value and name != "skipped"}


def paths(photos):
    return sorted(path for info in photos.describe(photos.ids) for path in info.paths)


@pytest.fixture
def read(monkeypatch):
    """The paths that indexing opens."""
    opened, open_file = [], jobs.open_file
    monkeypatch.setattr(jobs, "open_file", lambda *f: opened.append(f[0]) or open_file(*f))
    return opened


def test_an_id_is_the_hash_of_the_files_bytes(photos, folder):
    assert counts(photos.index(folder)) == {"added": 6}
    expected = {hashlib.sha256(p.read_bytes()).hexdigest()[:32] for p in folder.rglob("*.jpg")}
    assert set(photos.ids) == expected


def test_an_unchanged_folder_is_not_even_read(photos, folder, read):
    photos.index(folder)
    read.clear()
    assert counts(photos.index(folder)) == {"unchanged": 6}
    assert counts(photos.index()) == {"unchanged": 6}
    assert read == []


def test_a_renamed_folder_keeps_vectors_and_marks(photos, folder, encoded):
    photos.index(folder)
    search = photos.search(like=folder / "0.jpg")
    search.mark(yes=folder / "1.jpg")
    (folder / "2.jpg").unlink()
    renamed = folder.rename(folder.with_name("renamed"))
    assert counts(photos.index(renamed)) == {"moved": 5, "missing": 1}
    assert len(encoded) == 6
    assert paths(photos) == sorted(map(str, renamed.rglob("*.jpg")))
    assert [hit.path for hit in search.top() if hit.mark] == [str(renamed / "1.jpg")]
    assert photos.status().folders == [f"{renamed}{os.sep}"]


def test_copies_are_one_image_with_several_paths(photos, folder, encoded):
    shutil.copy(folder / "0.jpg", folder / "inner/0.jpg")
    assert counts(photos.index(folder)) == {"added": 6, "copies": 1}
    shutil.copy(folder / "0.jpg", folder / "again.JPG")
    assert counts(photos.index(folder)) == {"unchanged": 7, "copies": 1}
    assert len(encoded) == len(photos) == 6
    assert len(photos.describe(folder / "again.JPG")[0].paths) == 3
    (folder / "0.jpg").unlink()
    assert counts(photos.index(folder)) == {"unchanged": 7}


def test_files_that_swap_names_swap_images_despite_equal_size_and_time(photos, tmp_path):
    first, second = (save_picture(tmp_path / f"in/{i}.bmp", i, format="BMP") for i in (0, 1))
    os.utime(first, (0, 0))
    os.utime(second, (0, 1 if WINDOWS else 0))  # Windows lists no time changed to go by.
    photos.index(first.parent)
    before = photos.vectors([first, second])
    first.rename(tmp_path / "aside")
    second.rename(first)
    (tmp_path / "aside").rename(second)
    photos.index(first.parent)
    assert np.array_equal(photos.vectors([second, first]), before)


def test_bad_files_are_reported_and_shift_nothing(photos, folder, tmp_path, read):
    (folder / "empty.jpg").touch()
    (folder / "text.png").write_text("not a picture")
    (folder / "cut.jpg").write_bytes(picture_bytes(9, (600, 400))[:3000])
    (folder / "clip.MP4").write_text("no clip")
    (folder / "raw.nef").write_text("no picture")
    (folder / "notes.txt").touch()
    expected = {"empty.jpg": "empty", "text.png": "not a", "cut.jpg": "incomplete"}
    expected |= {"clip.MP4": "video", "raw.nef": "RAW"}
    if not WINDOWS:
        (folder / "dangling.jpg").symlink_to("nowhere")
        os.mkfifo(folder / "pipe.jpg")
        expected |= {"dangling.jpg": "broken link", "pipe.jpg": "regular"}
    report = photos.index(folder)
    reasons = {os.path.basename(path): reason for path, reason in report.skipped}
    assert reasons.keys() == expected.keys()
    assert all(word in reasons[name] for name, word in expected.items())
    for path in folder.rglob("?.jpg"):
        alone = photos.search(like=path.read_bytes())._unstored.new_examples[0].vector[None]
        np.testing.assert_allclose(photos.vectors(path), alone, rtol=1e-3, atol=1e-6)
    read.clear()
    assert photos.index(folder).skipped == report.skipped
    assert sorted(photos.status().skipped) == report.skipped
    assert read == []

    save_picture(folder / "cut.jpg", 9)
    (folder / "text.png").unlink()
    assert photos.index(folder).added == 1
    assert len(photos.status().skipped) == len(expected) - 2


def test_a_file_that_changes_while_read_is_picked_up_next_time(photos, folder, monkeypatch):
    def overwrite_after_hashing(files):
        ids = jobs.identify_files(files)
        save_picture(folder / "0.jpg", 50)
        return ids

    with monkeypatch.context() as patch:
        patch.setattr(intake, "identify_files", overwrite_after_hashing)
        ((path, reason),) = photos.index(folder).skipped
    assert (path, "still being written" in reason) == (str(folder / "0.jpg"), True)
    assert counts(photos.index(folder)) == {"added": 1, "unchanged": 5}


def test_a_huge_file_is_refused_unread(photos, folder, read):
    with (folder / "huge.tif").open("wb") as file:
        file.truncate(scan.MAX_FILE_BYTES + 1)
    assert "limit of 4 GiB" in photos.index(folder).skipped[0].reason
    assert str(folder / "huge.tif") not in read


def test_awkward_names(photos, tmp_path):
    decomposed = unicodedata.normalize("NFD", "héron.jpg")
    odd = os.fsdecode(b"caf\xe9") if sys.platform == "linux" else "山猫 [2021]"
    banned_on_windows = "" if WINDOWS else '\n"'
    names = [f"{odd}/{odd}.jpg", f"a{banned_on_windows}b.jpg", "it's %_.jpg", decomposed]
    files = [save_picture(tmp_path / "in" / name, seed) for seed, name in enumerate(names)]
    assert photos.index(tmp_path / "in").added == 4
    assert paths(photos) == sorted(map(str, files))
    assert tmp_path / "in" / unicodedata.normalize("NFC", decomposed) in photos
    assert photos.index(tmp_path / "in").unchanged == 4
    assert len(photos.search(like=files[0], folder=files[0].parent).top()) == 1


@needs_links
def test_links_are_followed_once_and_never_upwards(photos, folder, tmp_path):
    save_picture(tmp_path / "elsewhere/far.jpg", 10)
    save_picture(tmp_path / "private.jpg", 11)
    (folder / "a-shortcut").symlink_to("inner")
    (folder / "inner/loop").symlink_to(folder)
    (folder / "up").symlink_to("..")
    (folder / "self").symlink_to("self")
    (folder / "drive").symlink_to(tmp_path / "elsewhere")
    (folder / "link.jpg").symlink_to("0.jpg")
    assert counts(photos.index(folder, folder / "inner")) == {"added": 7, "copies": 1}
    assert photos.describe(folder / "a-shortcut/3.jpg")[0].paths == [str(folder / "inner/3.jpg")]
    assert len(photos.search(like=folder / "0.jpg", folder=folder / "drive").top()) == 1
    assert counts(photos.index(folder)) == {"unchanged": 8}


def test_hidden_and_system_folders_and_collections_are_passed_over(folder):
    for seed, name in enumerate([".git/a", "@eaDir/a", "$RECYCLE.BIN/a", "._0", ".Trash-1/a"], 10):
        save_picture(folder / f"{name}.jpg", seed)
    save_picture(folder / "trash/a.jpg", 20)  # This is how a class of litter photos is named.
    with Collection(folder / "catalog", "classic") as photos:
        assert photos.index(folder).added == 7
        photos.thumbnail(folder / "0.jpg")
        assert photos.index(folder / ".git").added == 1
        assert counts(photos.index(folder)) == {"unchanged": 8}


def test_an_unreadable_subfolder_keeps_its_images(photos, folder, monkeypatch):
    photos.index(folder)
    scandir = os.scandir

    def refuse_inner(path):
        if b"inner" in os.fsencode(path):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse_inner)
        report = photos.index(folder)
    assert report.skipped == [(f"{folder / 'inner'}{os.sep}", "cannot be read: Permission denied")]
    assert len(photos) == 6
    assert photos.index(folder).skipped == photos.status().skipped == []


def test_an_offline_drive_or_empty_mount_point_loses_nothing(photos, folder, read):
    photos.index(folder)
    search = photos.search(like=folder / "0.jpg")
    search.mark(yes=folder / "1.jpg", no=folder / "2.jpg")
    ids, marks, unplugged = list(photos.ids), search.marks, folder.with_name("unplugged")
    folder.rename(unplugged)
    with pytest.raises(NotFoundError, match="no folder"):
        photos.index(folder)
    assert "offline" in photos.index().skipped[0].reason
    assert photos.ids == ids
    folder.mkdir()
    assert counts(photos.index(folder)) == {"missing": 6}
    assert search.top() == []
    read.clear()
    folder.rmdir()
    unplugged.rename(folder)
    assert counts(photos.index(folder)) == {"unchanged": 6}
    assert (photos.ids, search.marks, read) == (ids, marks, [])


def test_relink_spares_reading_a_copied_drive(photos, folder, read):
    photos.index(folder)
    new = shutil.copytree(folder, folder.with_name("new"))
    shutil.rmtree(folder)
    save_picture(new / "0.jpg", 30)
    folder.with_name("wrong").mkdir()
    with pytest.raises(NotFoundError, match="nothing was changed"):
        photos.relink(folder, folder.with_name("wrong"))
    read.clear()
    assert vars(photos.relink(folder, new)) == {"relinked": 5, "unconfirmed": 1}
    assert counts(photos.index()) == {"added": 1, "unchanged": 5}
    assert set(read) == {str(new / "0.jpg")}
    assert paths(photos) == sorted(map(str, new.rglob("*.jpg")))


def test_a_collection_from_a_mac_is_relinked_on_any_system(photos, folder):
    photos.index(folder)
    files, old = photos._store.files, "/Volumes/card/"
    with photos._store.database.writing():
        here = [file for each in files.directories(None) for file in files.in_directory(each)]
        files.remove(here)
        names = [Path(file.path).relative_to(folder).as_posix() for file in here]
        files.record([f._replace(path=old + name) for f, name in zip(here, names, strict=True)])
        photos._store.folders.move(f"{folder}{os.sep}", old)
    assert photos.relink("/Volumes/card", folder).relinked == 6
    assert counts(photos.index()) == {"unchanged": 6}


def test_a_deleted_file_leaves_the_results_and_its_mark_goes_on_teaching(photos, folder):
    save_picture(folder / "twin.png", 4, format="PNG")
    photos.index(folder)
    search = photos.search(like=folder / "0.jpg")
    twin = photos.describe(folder / "twin.png")[0].id
    search.mark(yes=folder / "inner/4.jpg")
    (folder / "inner/4.jpg").unlink()
    assert photos.index(folder).missing == photos.status().missing == 1
    assert len(search.scores()) == len(search.top()) == 6
    assert twin in [hit.id for hit in search.top(2)]


def test_an_edit_is_a_new_image_but_new_tags_keep_marks_and_metadata(photos, folder):
    photos.index(folder)
    search = photos.search(like=folder / "inner/5.jpg")
    search.mark(yes=[folder / "0.jpg", folder / "1.jpg"], no=folder / "2.jpg")
    photos._store.metadata.set([(photos._store.files.at(str(folder / "1.jpg")).image, "site", "A")])
    save_picture(folder / "0.jpg", 40)
    save_picture(folder / "1.jpg", 1, caption="a heron", taken="2020:01:02 03:04:05")
    (folder / "2.jpg").unlink()
    save_picture(folder / "filed/away.jpg", 2, caption="moved and tagged at once")
    assert counts(photos.index(folder)) == {"added": 3, "unchanged": 3}
    edited, tagged, filed = photos.describe(
        folder / n for n in ("0.jpg", "1.jpg", "filed/away.jpg")
    )
    assert [search.marks.get(i.id) for i in (edited, tagged, filed)] == [None, True, False]
    assert len(search.marks) == 3
    assert (tagged.metadata, tagged.taken.year) == ({"site": "A"}, 2020)


def test_a_dropped_folder_stays_out_until_it_is_named_again(photos, folder, encoded):
    photos.index(folder)
    search = photos.search(like=folder / "0.jpg")
    search.mark(yes=folder / "inner/3.jpg")
    assert photos.drop(folder / "inner") == 3
    photos.index(folder)
    assert (len(photos), len(search.marks)) == (3, 1)
    photos.index(folder / "inner")
    assert (len(photos), len(encoded)) == (6, 6)


def test_a_list_of_files(photos, folder):
    report = photos.index([folder / "0.jpg", folder / "inner/3.jpg", folder / "typo.jpg"])
    assert (report.added, report.skipped) == (2, [(str(folder / "typo.jpg"), "no such file")])
    assert counts(photos.index(folder / "1.jpg")) == {"added": 1}
    assert len(photos) == 3
    with pytest.raises(InvalidInputError, match="neither a folder nor a picture"):
        photos.index(__file__)


def test_a_first_index_takes_turns_among_folders(photos, tmp_path):
    for seed in range(30):
        save_picture(tmp_path / f"in/site{seed // 10}/{seed}.jpg", seed)
    photos.index(tmp_path / "in")
    assert len({os.path.dirname(info.paths[0]) for info in photos.describe(photos.ids[:3])}) == 3


def test_an_interrupted_index_resumes_to_the_same_result(photos, tmp_path, monkeypatch):
    for seed in range(40):
        save_picture(tmp_path / f"in/{seed}.jpg", seed)
    monkeypatch.setattr(intake, "COMMIT_SECONDS", 0)

    def interrupt(progress):
        if progress.stage == "encoding" and progress.done >= 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        photos.index(tmp_path / "in", progress=interrupt)
    assert len(photos) == 10
    assert counts(photos.index(tmp_path / "in")) == {"added": 30, "unchanged": 10}
    with Collection(tmp_path / "uninterrupted", "classic") as other:
        other.index(tmp_path / "in")
        assert np.array_equal(other.vectors(photos.ids), photos.vectors())


def test_files_that_came_with_vectors_are_not_encoded_again(photos, folder):
    vectors = np.random.default_rng(0).random((2, photos.encoder.identity.dimensions))
    photos.add_vectors(["a", "b"], vectors, [folder / "0.jpg", folder / "1.jpg"])
    assert counts(photos.index(folder)) == {"added": 4, "unchanged": 2}
    (folder / "0.jpg").chmod(0o600)
    save_picture(folder / "1.jpg", 60)
    assert counts(photos.index(folder)) == {"added": 1, "unchanged": 5}
    assert ("a" in photos, "b" in photos) == (True, False)
