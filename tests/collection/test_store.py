import errno
import os
import shutil
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from rarefind import Collection
from rarefind.errors import (
    BusyError,
    ConflictError,
    EncoderError,
    InvalidInputError,
    NotFoundError,
    StorageError,
)
from rarefind.store import CATALOG_NAME, database, disk, migrations, vectors
from tests.systems import WINDOWS

VECTORS = np.random.default_rng(0).normal(size=(20, 8)).astype(np.float16)
IDS = [f"{number:03}" for number in range(20)]


@pytest.fixture
def external(tmp_path):
    with Collection(tmp_path / "external", "external") as collection:
        collection.add_vectors(IDS, VECTORS)
        yield collection


def test_widening_is_exact_for_every_finite_float16():
    values = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    values = values[np.isfinite(values)]
    assert np.array_equal(vectors.widened(values), values.astype(np.float32))


def test_vectors_come_back_across_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "SHARD_ROWS", 6)
    with Collection(tmp_path / "c", "external") as photos:
        photos.add_vectors(IDS[:7], VECTORS[:7])
        assert photos.add_vectors(IDS, VECTORS) == 13
        assert photos.ids == IDS
        assert np.array_equal(photos.vectors(IDS[::-1]), VECTORS[::-1])
        assert np.array_equal(photos._snapshot.vectors[4:15], VECTORS[4:15])


@pytest.mark.parametrize(
    ("ids", "rows", "error", "cause"),
    [
        (["a", "b"], [[1] * 8, [np.nan] * 8], InvalidInputError, "'b' holds NaN"),
        (["a"], [[1] * 9], InvalidInputError, "9 values each"),
        (["a"], [[1e6] * 8], InvalidInputError, "Multiply all vectors"),
        (["a"], [[1e-9] * 8], InvalidInputError, "Multiply all vectors"),
        (["a", "b"], [[1] * 8], InvalidInputError, "2 ids but 1 vectors"),
        (["a", "b"], [[1] * 8, [1]], InvalidInputError, "differ in length"),
        (["a"], [["1"] * 8], InvalidInputError, "real numbers"),
        ([7], [[1] * 8], InvalidInputError, "must be a text"),
        (["a", "a"], [[1] * 8, [2] * 8], ConflictError, "'a' already has another"),
        (["a", "001"], [[1] * 8, [2] * 8], ConflictError, "'001' already has another"),
    ],
)
def test_bad_vectors_add_nothing(external, ids, rows, error, cause):
    with pytest.raises(error, match=cause):
        external.add_vector_blocks([(["fine"], [[1] * 8], None), (ids, rows, None)])
    assert external.ids == IDS


def test_a_collection_sees_fixed_images_until_it_writes_or_refreshes(external):
    search = external.search(like=IDS[0])
    with Collection(external.path) as other:
        other.add_vectors(["new"], VECTORS[:1])
        assert len(external.ids) == len(search.scores()) == len(search.top(99)) == 20
        external.refresh()
        assert len(external.ids) == len(search.scores()) == 21
        other.add_vectors(["newer"], VECTORS[:1])
    search.mark(yes="newer")
    assert len(external) == 22


def test_the_latest_mark_counts_and_the_log_keeps_all(external):
    search = external.search(like=IDS[0]).save("thing")
    search.mark(yes=IDS[1:3], by="ranger")
    search.mark(no=IDS[1])
    search.unmark(IDS[2])
    with pytest.raises(NotFoundError, match="typo"):
        search.mark(yes=[IDS[5], "typo"])
    with Collection(external.path) as reopened:
        assert reopened.concept("thing").marks == {IDS[1]: False}
        log = list(reopened._store.marks.log())
    assert [mark.relevant for mark in log] == [True, True, False, None]
    assert log[0].author == "ranger"


def test_concepts_are_named_renamed_deleted_and_restored(external):
    external.search(like=IDS[0]).save("héron").mark(yes=IDS[1])
    with pytest.raises(ConflictError, match="already a concept"):
        external.search(like=IDS[2]).save("he\u0301ron ")
    with pytest.raises(NotFoundError, match="Did you mean 'héron'"):
        external.concept("heron")
    external.concept("héron").save("egret").delete()
    assert external.concepts() == []
    assert external.restore_concept("egret").marks == {IDS[1]: True}


def test_encoders_are_never_mixed(external):
    with pytest.raises(EncoderError, match="made with the encoder external"):
        Collection(external.path, "classic")


def test_a_folder_of_other_files_never_becomes_a_collection(folder):
    before = sorted(folder.rglob("*"))
    with pytest.raises(StorageError, match="holds other files"):
        Collection(folder, "classic")
    assert sorted(folder.rglob("*")) == before


@pytest.mark.skipif(WINDOWS, reason="Windows has shares in place of mounts")
def test_a_network_drive_is_refused(tmp_path, monkeypatch):
    mounts = [SimpleNamespace(mountpoint=str(tmp_path), fstype="nfs4", opts="rw")]
    monkeypatch.setattr(disk.psutil, "disk_partitions", lambda all: mounts)
    with pytest.raises(StorageError, match="network drive"):
        Collection(tmp_path / "c", "classic")
    assert not (tmp_path / "c").exists()


@pytest.mark.skipif(not WINDOWS, reason="only Windows has such paths")
def test_a_share_is_refused(monkeypatch):
    monkeypatch.setattr(os.path, "realpath", lambda *_, **__: r"\\localhost\share\c")
    with pytest.raises(StorageError, match="network drive"):
        Collection("X:/c", "classic")


def test_a_closed_collection_can_be_deleted_while_its_searches_live(photos, folder):
    photos.index(folder)
    search = photos.search(like=folder / "0.jpg")
    assert len(search.top(3)) == 3
    photos.close()
    if sys.platform == "linux":
        assert str(photos.path) not in Path("/proc/self/maps").read_text()
    shutil.rmtree(photos.path)


def test_a_newer_format_is_refused(external):
    external._store.database.rows("PRAGMA user_version = 99")
    with pytest.raises(StorageError, match="version 99, from a newer rarefind"):
        Collection(external.path)


def test_a_migration_is_all_or_nothing_and_keeps_marks(external, monkeypatch):
    external.search(like=IDS[0]).save("thing").mark(yes=IDS[1])

    def add_column(catalog):
        catalog.rows("ALTER TABLE marks ADD COLUMN note TEXT")

    def fail_half_way(catalog):
        add_column(catalog)
        catalog.rows("SELECT * FROM nothing")

    released = migrations.MIGRATIONS
    monkeypatch.setattr(migrations, "MIGRATIONS", [*released, fail_half_way])
    with pytest.raises(StorageError):
        Collection(external.path)
    monkeypatch.setattr(migrations, "MIGRATIONS", [*released, add_column])
    with Collection(external.path) as migrated:
        assert migrated.status().format_version == len(released) + 1
        assert migrated._store.database.rows("SELECT relevant, note FROM marks") == [(1, None)]


def test_writers_take_turns(external):
    search = external.search(like=IDS[0]).save("thing")

    def work(number):
        with Collection(external.path) as own:
            own.add_vectors([f"new{number}"], VECTORS[number : number + 1])
            own.concept("thing").mark(yes=IDS[number])

    threads = [threading.Thread(target=work, args=[number]) for number in range(8)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert search.marks == dict.fromkeys(IDS[:8], True)
    assert np.array_equal(external.vectors(f"new{number}" for number in range(8)), VECTORS[:8])


def test_a_writer_that_waits_too_long_is_told_so_and_readers_go_on(external, monkeypatch):
    monkeypatch.setattr(database, "WRITER_WAIT_SECONDS", 0.05)
    with Collection(external.path) as other, external._store.database.writing():
        assert len(other.search(like=IDS[0]).top(3)) == 3
        with pytest.raises(BusyError, match="Try again"):
            other.search(like=IDS[0]).mark(yes=IDS[1])


def test_a_full_disk_loses_nothing(external, monkeypatch):
    search = external.search(like=IDS[0])
    search.mark(yes=IDS[1])

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(StorageError, match="is full"):
            external.add_vectors(["lost"], VECTORS[:1])
    external._store.database.rows("PRAGMA max_page_count = 1")
    with pytest.raises(StorageError, match="is full"):
        search.mark(no=IDS, by="a long name" * 100)
    external._store.database.rows("PRAGMA max_page_count = 100000")
    external.add_vectors(["kept"], VECTORS[3:4])
    assert (external.ids, search.marks) == ([*IDS, "kept"], {IDS[1]: True})
    assert np.array_equal(external.vectors("kept"), VECTORS[3:4])


@pytest.mark.parametrize("damage", ["overwritten", "cut", "deleted"])
def test_check_rebuilds_damaged_vectors(photos, folder, damage):
    photos.index(folder)
    photos.add_boxes({folder / "0.jpg": [(0, 0, 0.5, 0.5)]})
    photos.search(like=folder / "0.jpg").save("thing").mark(yes=folder / "1.jpg")
    before, region = photos.vectors(), photos._snapshot.region_vectors[:]
    assert photos.check().rebuilt == 0
    for shard in photos.path.glob("*/*.f16"):
        content = shard.read_bytes()
        shard.unlink()
        if damage != "deleted":
            shard.write_bytes(content[:-10] + (b"\xff" * 10 if damage == "overwritten" else b""))
    with Collection(photos.path) as damaged:
        if damage != "overwritten":
            with pytest.raises(StorageError, match="rarefind check"):
                damaged.vectors()
        report = damaged.check()
        assert (report.rebuilt, report.unrepaired) == (7 if damage == "deleted" else 2, [])
        assert np.array_equal(damaged.vectors(), before)
        assert np.array_equal(damaged._snapshot.region_vectors[:], region)
        assert len(damaged.concept("thing").marks) == 1


def test_a_damaged_vector_without_a_picture_is_named_and_can_be_added_again(external):
    with next(external.path.glob("images/*")).open("r+b") as shard:
        shard.write(b"\xff" * 4)
    assert external.check().unrepaired == [IDS[0]]
    assert np.isfinite(external.search(like=IDS[1]).scores()).all()
    external.add_vectors(IDS, VECTORS)
    assert external.check().unrepaired == []
    assert np.array_equal(external.vectors(), VECTORS)


def test_a_catalog_that_is_not_a_database_is_named(tmp_path):
    (tmp_path / CATALOG_NAME).write_text("something else" * 100)
    with pytest.raises(StorageError, match="not a database"):
        Collection(tmp_path)
