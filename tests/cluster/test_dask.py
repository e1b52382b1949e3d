import subprocess
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest

from rarefind import Collection
from rarefind.errors import ClusterError
from rarefind.indexing import cluster as coordination
from rarefind.indexing import intake
from rarefind.retrieval import shards
from tests.cluster.servers import LOOPBACK, dask_cluster, free_ports, wait_until
from tests.pictures import save_picture
from tests.scenes import save_frames, views_by_id, walk


@pytest.fixture(scope="module")
def local(tmp_path_factory, many):
    with Collection(tmp_path_factory.mktemp("local"), "classic") as collection:
        collection.index(many)
        yield collection


@contextmanager
def on_workers(client, statement, undo):
    client.run(exec, f"import dataclasses, os, time, rarefind.indexing.jobs as b; {statement}", {})
    try:
        yield
    finally:
        client.run(exec, f"import rarefind.indexing.jobs as b; {undo}", {})


def slowed(client):
    return on_workers(
        client,
        "b.quick = b.load; b.load = lambda *a, **k: time.sleep(0.01) or b.quick(*a, **k)",
        undo="b.load = getattr(b, 'quick', b.load)",
    )


def assert_same(photos, local):
    assert sorted(photos.ids) == sorted(local.ids)
    assert len(photos._snapshot.vectors) == len(local)
    assert np.array_equal(photos.vectors(local.ids), local.vectors())


def test_a_cluster_gives_the_same_ids_and_vectors(cluster, photos, many, local, encoded):
    report = photos.index(many, client=cluster.client)
    assert (report.added, report.skipped) == (300, local.status().skipped)
    assert photos.ids == local.ids
    assert_same(photos, local)
    assert encoded == []


def test_tiles_are_encoded_on_the_cluster(cluster, photos, folder, encoded):
    save_picture(folder / "large.jpg", 10, size=(640, 480))
    assert photos.index(folder, tiles=True, client=cluster.client).regions == 5
    assert encoded == []


def test_a_cluster_gives_the_same_views(cluster, tmp_path):
    save_frames(tmp_path / "card", 1, walk(4, empty=3))
    with (
        Collection(tmp_path / "a", "dinov2") as here,
        Collection(tmp_path / "b", "dinov2") as there,
    ):
        here.index(tmp_path / "card")
        assert there.index(tmp_path / "card", client=cluster.client).close_ups == 4
        assert there.encoder._pictures is None
        there.check()  # Discards the grey sketches, so that workers must make them again.
        save_frames(tmp_path / "card", 1, [[]], first=10)
        here.index()
        there.index(client=cluster.client)
        assert views_by_id(there) == views_by_id(here)


def test_concepts_and_statistics_map_over_shards(cluster, local, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_ROWS", 64)
    for number in range(2):
        search = local.search(like=local.ids[number]).save(f"concept {number}")
        search.mark(yes=[hit.id for hit in search.top(5)], no=local.ids[-3:])
    tags = local.tags(client=cluster.client)
    assert tags == local.tags()
    assert all(len(hits) >= 5 for hits in tags.values())
    moments = local._searchers.current.corpus.moments(local._workers(cluster.client).map)
    assert moments.count == len(local)


def test_a_killed_coordinator_resumes(cluster, photos, many, local):
    command = [sys.executable, "-m", "rarefind", "index", many, "--scheduler", cluster.address]
    command += ["--collection", photos.path]
    with slowed(cluster.client), subprocess.Popen(command) as first:
        wait_until(lambda: photos.refresh() or len(photos))
        first.kill()
    photos.refresh()
    assert len(photos) < len(local)
    subprocess.run(command, check=True)
    photos.refresh()
    assert_same(photos, local)


def test_a_worker_that_cannot_see_the_files_stops_the_run(cluster, photos, folder):
    blind = "b.seeing = b.open_file; b.open_file = lambda path, stamp: b.seeing(path + '!')"
    with (
        on_workers(cluster.client, blind, undo="b.open_file = b.seeing"),
        pytest.raises(ClusterError, match="can be read here but not on a worker"),
    ):
        photos.index(folder, client=cluster.client)
    assert photos.status().skipped == []


def test_a_worker_with_another_revision_stops_the_run(cluster, photos, folder):
    imports = "from rarefind.encoders.classic import ClassicEncoder as C; "
    imports += "from rarefind.indexing import cluster; cluster._worker_encoder.cache_clear(); "
    change = "b.own = C.identity; C.identity = dataclasses.replace(C.identity, revision='other')"
    with (
        on_workers(cluster.client, imports + change, undo=imports + "C.identity = b.own"),
        pytest.raises(ClusterError, match="A worker has revision other"),
    ):
        photos.index(folder, client=cluster.client)
    assert len(photos) == 0


def test_a_killed_worker_costs_no_image(cluster, photos, many, local, monkeypatch):
    monkeypatch.setattr(intake, "COMMIT_SECONDS", 0.05)

    def kill_one(progress):
        if progress.stage == "encoding" and progress.done > 20 and len(cluster.workers) == 2:
            cluster.workers.pop().kill()

    with slowed(cluster.client):
        assert photos.index(many, client=cluster.client, progress=kill_one).added == 300
    assert len(cluster.workers) == 1
    assert_same(photos, local)


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(coordination, "CONNECT_SECONDS", 0.2)
    address = f"tcp://{LOOPBACK}:{free_ports(1)[0]}"
    with pytest.raises(ClusterError, match=address), coordination.connect(address):
        pass


def test_no_workers_and_a_dead_scheduler_are_errors_not_hangs(
    photos, folder, tmp_path, monkeypatch
):
    with dask_cluster(tmp_path) as empty, coordination.connect(empty.address) as client:
        with monkeypatch.context() as patch:
            patch.setattr(coordination, "NO_WORKER_SECONDS", 0.2)
            with pytest.raises(ClusterError, match="no worker"):
                photos.index(folder, client=client)
        empty.client.close()
        threading.Timer(0.5, empty.scheduler.kill).start()
        with pytest.raises(ClusterError, match="connection to the Dask scheduler was lost"):
            photos.index(folder, client=client)
