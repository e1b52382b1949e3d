"""Time `index` over unchanged files beside a bare `os.scandir` and `stat` walk.

    python -m benchmarks.rescan WORK_FOLDER [--files 100000] [--per-folder 500]

Both are timed inside this process and as new processes, taking turns, with a warm file cache.
"""

import argparse
import inspect
import io
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

from rarefind import Collection


def tiny_pictures(root: Path, count: int, per_folder: int = 500) -> Path:
    """A folder of different 16 x 16 JPEGs, made once."""
    folder = root / f"tiny-{count}-{per_folder}"
    if not folder.exists():
        rng, draft = np.random.default_rng(0), folder.with_suffix(".draft")
        for number in range(count):
            directory, file = draft / str(number // per_folder), io.BytesIO()
            directory.mkdir(parents=True, exist_ok=True)
            Image.fromarray(rng.integers(0, 256, (16, 16, 3), np.uint8)).save(file, "JPEG")
            (directory / f"IMG_{number:07}.jpg").write_bytes(file.getvalue())
        draft.rename(folder)
    return folder


def walk(folder):
    for entry in os.scandir(folder):
        if entry.is_dir():
            walk(entry.path)
        else:
            entry.stat()


def compare(label: str, ours, peer, rounds: int = 7) -> None:
    def seconds(work) -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    times = [(seconds(ours), seconds(peer)) for _ in range(rounds)]
    our_time, peer_time = map(statistics.median, zip(*times, strict=True))
    print(f"{label}: index {our_time:.3f} s, walk {peer_time:.3f} s, {our_time / peer_time:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--per-folder", type=int, default=500)
    arguments = parser.parse_args()
    folder = tiny_pictures(arguments.work, arguments.files, arguments.per_folder)
    path = folder.with_suffix(".rarefind")

    def index() -> None:
        with Collection(path, "classic") as photos:
            photos.index(folder)

    def run(*words) -> None:
        subprocess.run([sys.executable, *words], check=True, capture_output=True)

    index()
    compare("Python", index, lambda: walk(folder))
    script = f"import os, sys\n{inspect.getsource(walk)}\nwalk(sys.argv[1])"
    compare(
        "New process",
        lambda: run("-m", "rarefind", "index", folder, "--collection", path),
        lambda: run("-c", script, folder),
    )


if __name__ == "__main__":
    main()
