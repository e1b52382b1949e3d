"""Time `rarefind search TEXT` as a new process, beside a transformers and NumPy script.

    python -m benchmarks.search_start [DATA] [--images 100000]

The vectors are blends of corel5k's. The peer loads only the text tower and maps a float32 file of
unit vectors. Each runs once to warm the file cache and Python's bytecode; then they take turns.
The two lists differ somewhat, since the peer ranks by plain cosine.
"""

import argparse
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import numpy as np

from rarefind import Collection
from rarefind.encoders import load_encoder
from rarefind.encoders.hub import snapshot_folder

TEXT = "a tiger"
PEER = """
import sys
import numpy as np, torch
from transformers import AutoTokenizer, SiglipTextModel

folder, vectors, text = sys.argv[1:]
tokenizer, model = AutoTokenizer.from_pretrained(folder), SiglipTextModel.from_pretrained(folder)
ids = tokenizer(text, padding="max_length", max_length=64, return_tensors="pt").input_ids
with torch.inference_mode():
    scores = np.load(vectors, mmap_mode="r") @ model(ids).pooler_output[0].numpy()
best = np.argpartition(-scores, 20)[:20]
print(*best[np.argsort(-scores[best])], sep="\\n")
"""


def blends(source: np.ndarray, count: int) -> np.ndarray:
    random = np.random.default_rng(0)
    first, second = random.integers(len(source), size=(2, count))
    vectors = source[first] + random.random((count, 1), np.float32) * source[second]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def run(command: list[str | Path]) -> tuple[float, set[str]]:
    """Return the seconds taken and the ids printed."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    started = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return time.perf_counter() - started, set(done.stdout.split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path, default=os.environ.get("RAREFIND_DATA"))
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("name the data folder, or set RAREFIND_DATA")

    vectors = blends(np.load(arguments.data / "corel5k/siglip2.npy"), arguments.images)
    revision = load_encoder("siglip2").identity.revision
    model = snapshot_folder("google/siglip2-base-patch16-224", revision)
    with tempfile.TemporaryDirectory() as scratch:
        path, plain = Path(scratch, "collection"), Path(scratch, "vectors.npy")
        with Collection(path) as collection:
            collection.add_vectors([str(row) for row in range(len(vectors))], vectors)
        np.save(plain, vectors)
        rarefind = Path(sysconfig.get_path("scripts"), "rarefind")
        ours = [rarefind, "search", TEXT, "--top", "20", "--collection", path]
        peer = [sys.executable, "-c", PEER, model, plain, TEXT]
        (_, our_ids), (_, peer_ids) = run(ours), run(peer)
        times = [(run(ours)[0], run(peer)[0]) for _ in range(arguments.rounds)]

    our_time, peer_time = map(statistics.median, zip(*times, strict=True))
    print(f"{arguments.images:,} images; {len(our_ids & peer_ids)} of the top 20 in common")
    print(f"rarefind {our_time:.2f} s, transformers {peer_time:.2f} s: {peer_time / our_time:.1f}x")


if __name__ == "__main__":
    main()
