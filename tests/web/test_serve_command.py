import json
import os
import subprocess

import numpy as np
import psutil
import pytest

from benchmarks.web.crowd import crowd
from rarefind import Collection
from rarefind.web.background import Job
from rarefind.web.served import ServedCollection
from rarefind.web.server import listen
from tests.systems import WINDOWS, press_ctrl_c
from tests.web.helpers import RAREFIND, started, wait_until


def run(*arguments):
    return subprocess.run(
        [*RAREFIND, *map(str, arguments)], capture_output=True, text=True, timeout=60
    )


def test_from_a_folder_to_marks_beside_the_command_line(folder, tmp_path):
    collection = ("--collection", tmp_path / "new.rarefind")
    with started(folder, "--encoder", "classic", *collection) as served:
        server, client = served.process, served.api
        assert client.base_url.host == "127.0.0.1"
        wait_until(lambda: client.get("/activity").json()["images"] == 6)
        found = run("search", "--like", folder / "0.jpg", "--save", "lynx", "--json", *collection)
        first = json.loads(found.stdout)[0]["id"]
        assert run("mark", "lynx", "--yes", first, *collection).returncode == 0
        assert [mark["id"] for mark in client.get("/searches/lynx/marks").json()] == [first]
        press_ctrl_c(server)
        assert "Traceback" not in server.communicate(timeout=30)[1]


def test_the_indexer_gives_way_and_dies_with_the_server(folder, tmp_path):
    with Collection(tmp_path / "busy.rarefind", "classic") as photos:
        photos.index(folder)
        # While another writer holds the collection, the indexer cannot finish by itself.
        with (
            photos._store.database.exclusive(),
            started(folder.parent, "-c", photos.path) as served,
        ):
            # On Windows, an environment's python.exe starts the real one as its child.
            family = psutil.Process(served.process.pid).children
            low = psutil.BELOW_NORMAL_PRIORITY_CLASS if WINDOWS else min(os.nice(0) + 10, 19)
            wait_until(lambda: any(each.nice() == low for each in family(recursive=True)))
            (indexer,) = (each for each in family(recursive=True) if each.nice() == low)
            served.process.kill()
            wait_until(lambda: not indexer.is_running() or indexer.status() == "zombie", 20)


@pytest.mark.parametrize("fault", ["folder", "port", "token"])
def test_a_mistake_creates_nothing(folder, tmp_path, fault):
    with listen("127.0.0.1", 0) as taken:
        arguments, cause = {
            "folder": ([tmp_path / "typo", "--port", 0], "There is no folder"),
            "port": ([folder, "--port", taken.getsockname()[1]], "is in use"),
            "token": ([folder, "--port", 0, "--token", " "], "A token is"),
        }[fault]
        result = run("serve", *arguments, "--no-browser", "-c", tmp_path / "new.rarefind")
    assert (result.returncode, cause in result.stderr) == (1, True)
    assert not (tmp_path / "new.rarefind").exists()


def test_twenty_clients_lose_no_mark(tmp_path):
    with Collection(tmp_path / "shared.rarefind", "external") as photos:
        vectors = np.random.default_rng(0).normal(size=(5000, 16))
        photos.add_vectors([str(row) for row in range(5000)], vectors)
    outcome, lost = crowd(photos.path, clients=20, seconds=2)
    assert (set(outcome.statuses), lost) == ({200}, 0)
    assert len({name for *_, name in outcome.acknowledged}) > 1


def test_a_failure_is_shown_only_once_the_job_can_be_tried_again(photos, tmp_path, monkeypatch):
    while_ending = []
    with ServedCollection(photos.path) as served:
        job = Job(served, "index")
        monkeypatch.setattr(served, "catch_up", lambda: while_ending.append(job.state))
        job.start(folders=[str(tmp_path / "absent")])
        wait_until(lambda: not job.state.running)
    assert "absent" in job.state.error
    assert [(state.running, state.error) for state in while_ending] == [(True, None)]
