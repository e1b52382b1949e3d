"""A real `rarefind serve` on loopback, over a large synthetic collection."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks.feedback.blends import blends
from benchmarks.feedback.data import Labelled, as_ids
from rarefind import Collection

TOKEN = "benchmark"


@contextmanager
def fresh_collection(data: Labelled, work: Path, count: int) -> Iterator[Path]:
    """A copy of `count` blends with made-up paths. The original is made in `work` on first use."""
    original = work / f"served-{count}.rarefind"
    with Collection(original, "siglip2") as photos:
        if not len(photos):
            photos.add_vector_blocks(
                (as_ids(rows), vectors, [f"/survey/{row // 1000}/{row}.jpg" for row in rows])
                for rows, vectors in blends(data, count)
            )
    with tempfile.TemporaryDirectory(dir=work) as folder:
        yield Path(shutil.copytree(original, Path(folder, "copy.rarefind")))


@contextmanager
def serving(collection: Path, *folders: Path) -> Iterator[tuple[str, subprocess.Popen]]:
    """Yields the server's address, and its process."""
    command = [sys.executable, "-m", "rarefind", "serve", *folders, "--collection", collection]
    command += ["--port", "0", "--token", TOKEN, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().partition("/?")[0], server
        finally:
            server.terminate()


def connect(address: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {TOKEN}"}
    return httpx.Client(base_url=f"{address}/api/v1", headers=headers, timeout=120, trust_env=False)
