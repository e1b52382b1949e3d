"""SIGKILL at seeded random moments. RAREFIND_KILLS sets how many; 200 is a full run."""

import contextlib
import importlib
import multiprocessing
import os
import random
import time

import numpy as np

from rarefind import Collection
from rarefind.indexing import intake
from tests.pictures import picture, save_picture
from tests.systems import WINDOWS

KILLS = int(os.environ.get("RAREFIND_KILLS", 8))
LABELS = 20
NEW_PICTURES = 12
# Loaded ahead, so that kills land in the work and not in an import.
SLOW_IMPORTS = [
    f"rarefind.{name}"
    for name in ("exchange.imports", "indexing.run", "learning.run", "estimators.semantic_subspace")
]


def work_until_killed(home, job, seed, pipe):
    """Does one kind of job over and over, and acknowledges each mark that was saved."""
    for name in SLOW_IMPORTS:
        importlib.import_module(name)
    intake.COMMIT_SECONDS = 0
    rng = random.Random(seed)
    photos = Collection(home / "collection")
    pipe.send(None)
    for turn in range(10**6):
        if job == "index":
            photos.index(home / "pictures")
            save_picture(home / f"new/{seed}-{turn}.jpg", 10**6 + seed * 1000 + turn).replace(
                home / f"pictures/{seed}-{turn}.jpg"
            )
        elif job == "mark":
            image, name = rng.choice(photos.ids), f"{seed}-{turn}"
            photos.concept(f"search{turn % 6}").mark(**{rng.choice(["yes", "no"]): image}, by=name)
            pipe.send((name, image))
        elif job == "import":
            rows = (f"{image},imported {seed}-{turn},yes\n" for image in photos.ids[:LABELS])
            (home / "labels.csv").write_text("id,concept,relevant\n" + "".join(rows))
            photos.import_labels(home / "labels.csv")
            if turn > 3:
                time.sleep(1)
        else:
            photos.learn()


def test_no_kill_loses_a_mark_or_mixes_up_vectors(tmp_path):
    for seed in range(30):
        save_picture(tmp_path / f"pictures/{seed}.jpg", seed)
    with Collection(tmp_path / "collection", "classic") as photos:
        photos.index(tmp_path / "pictures")
        for number in range(6):
            photos.search(like=picture(number)).save(f"search{number}")

    processes = multiprocessing.get_context("spawn" if WINDOWS else "forkserver")
    processes.set_forkserver_preload([__name__, *SLOW_IMPORTS])
    rng, acknowledged = random.Random(0), set()
    for kill in range(KILLS):
        job = ["mark", "index", "import", "learn"][kill % 4]
        for seed in range(NEW_PICTURES * (job == "index")):
            save_picture(tmp_path / f"pictures/{kill}/{seed}.jpg", 100 * (kill + 1) + seed)
        receiving, sending = processes.Pipe(duplex=False)
        child = processes.Process(target=work_until_killed, args=(tmp_path, job, kill, sending))
        child.start()
        sending.close()
        receiving.recv()
        if job == "mark":
            acknowledged.add(receiving.recv())
        time.sleep(rng.uniform(0, 0.3 if job == "learn" else 0.08))
        child.kill()
        child.join()
        assert child.exitcode == (-15 if WINDOWS else -9)
        with contextlib.suppress(EOFError, BrokenPipeError):
            while True:
                acknowledged.add(receiving.recv())

        with Collection(tmp_path / "collection") as photos:
            log = list(photos._store.marks.log())
            ids = photos._store.images.ids([mark.image for mark in log])
            assert acknowledged <= {(mark.author, i) for mark, i in zip(log, ids, strict=True)}
            imported = [c.yes for c in photos.concepts() if c.name.startswith("imported")]
            assert set(imported) <= {LABELS}
            assert len(photos.concept("search0").top(3)) == 3

    with (
        Collection(tmp_path / "collection") as photos,
        Collection(tmp_path / "c", "classic") as calm,
    ):
        photos.index(tmp_path / "pictures")
        calm.index(tmp_path / "pictures")
        assert sorted(photos.ids) == sorted(calm.ids)
        assert np.array_equal(photos.vectors(calm.ids), calm.vectors())
        assert photos.check().rebuilt == 0
