"""Time indexing on a real Dask scheduler and workers on loopback.

    python -m benchmarks.cluster scaling WORK_FOLDER [--pictures 400]
    python -m benchmarks.cluster intake WORK_FOLDER [--pictures 400000]

scaling: siglip2 on corel5k photos with one single-core worker, with two, and without a cluster.
intake: what the coordinator can take in. Workers neither read nor decode: they hash each path and
return 768 random values, so that they leave the cores to the scheduler and the coordinator.
"""

import argparse
import hashlib
import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil

from rarefind import Collection
from rarefind.indexing import intake
from rarefind.indexing.reading import Encoded, Reading
from rarefind.store import ImageRecord
from tests.cluster.servers import dask_cluster


def scaling(work: Path, data: Path, count: int) -> None:
    files = sorted((data / "corel5k/images").glob("*/*"))
    cores = sorted(os.sched_getaffinity(0))

    def rate(client=None) -> float:
        with tempfile.TemporaryDirectory() as path, Collection(path) as photos:
            photos.index(files[-32:], client=client)  # Loads the model.
            started = time.perf_counter()
            photos.index(files[:count], client=client)
            return count / (time.perf_counter() - started)

    with dask_cluster(work) as cluster:
        cluster.add_workers(1, cores[:1])
        one = rate(cluster.client)
        cluster.add_workers(1, cores[1:])
        two = rate(cluster.client)
    local = rate()
    print(f"images/s: one worker {one:.1f}, two {two:.1f} ({two / one:.2f}x), ", end="")
    print(f"no cluster {local:.1f} (two workers are at {two / local:.0%})")


def hash_paths(files):
    return [hashlib.sha256(file.path.encode()).hexdigest()[:32] for file in files]


def random_vectors(encoder, jobs):
    rng = np.random.default_rng(int(jobs[0].id, 16))
    bits = rng.integers(0x2000, 0x3C00, (len(jobs), 768), np.uint16)
    records = (
        ImageRecord(job.id, 4000, 3000, None, "Trap", row[:8].tobytes(), row[:96].tobytes())
        for job, row in zip(jobs, bits, strict=True)
    )
    return [
        Reading(record.id, [Encoded(record, vector, None, None)])
        for record, vector in zip(records, bits.view(np.float16), strict=True)
    ]


def empty_files(work: Path, count: int) -> Path:
    folder = work / f"empty-{count}"
    for number in range(0 if folder.exists() else count):
        (folder / str(number // 500)).mkdir(parents=True, exist_ok=True)
        (folder / str(number // 500) / f"IMG_{number:07}.jpg").touch()
    return folder


def coordinator_intake(work: Path, count: int) -> None:
    folder, process, samples = empty_files(work, count), psutil.Process(), []

    def sample(progress) -> None:
        memory = process.memory_info()
        if progress.stage != "scanning":
            samples.append((time.perf_counter(), time.process_time(), memory.rss - memory.shared))

    with (
        dask_cluster(work) as cluster,
        tempfile.TemporaryDirectory(dir=work) as path,
        Collection(path, "classic") as photos,
        patch.multiple(intake, identify_files=hash_paths, encode_files=random_vectors),
    ):
        photos._store.settings.set("dimensions", 768)
        cluster.add_workers(2)
        started = time.perf_counter()
        added = photos.index(folder, client=cluster.client, progress=sample).added
        ended = time.perf_counter()
    wall, cpu, memory = np.array(samples).T
    print(f"{added:,} images: {added / (wall[-1] - wall[0]):,.0f} a second, ", end="")
    print(f"{added / (cpu[-1] - cpu[0]):,.0f} for each second of the coordinator's own CPU")
    print(f"before: listing {wall[0] - started:.1f} s; after: grouping {ended - wall[-1]:.1f} s")
    quarters = (f"{part.max() / 1e6:.0f}" for part in np.array_split(memory, 4))
    print(f"most memory in each quarter of the intake: {', '.join(quarters)} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["scaling", "intake"])
    parser.add_argument("work", type=Path)
    parser.add_argument("--pictures", type=int)
    parser.add_argument("--data", type=Path, default=os.environ.get("RAREFIND_DATA"))
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    if arguments.part == "scaling":
        scaling(arguments.work.resolve(), arguments.data, arguments.pictures or 400)
    else:
        coordinator_intake(arguments.work.resolve(), arguments.pictures or 400_000)


if __name__ == "__main__":
    main()
