"""What int8 costs: the MAP of unmarked text and example queries, beside float32's.

    python -m benchmarks.encoder_quality [DATA] [--encoder dinov2]

Every picture of corel5k and grocery is encoded as `rarefind index` would, and ranked by cosine.
The concepts are corel5k's keywords on 20 to 100 pictures and grocery's classes. A text query is
"a photo of CONCEPT"; every picture of a concept serves in turn as its example query.
"""

import argparse
import csv
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np

from rarefind.encoders import Encoder, load_encoder
from rarefind.media.decode import decode
from rarefind.metrics import mean_average_precision


def unit(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def encode_files(encoder: Encoder, paths: list[Path]) -> np.ndarray:
    def encode_batch(start: int) -> np.ndarray:
        pictures = []
        for path in paths[start : start + encoder.batch_size]:
            with path.open("rb") as file:
                pictures.append(decode(file, encoder.side).image)
        return encoder.encode(pictures).astype(np.float16)

    encoder.load()
    with ThreadPoolExecutor(encoder.workers) as pool:
        return np.concatenate([*pool.map(encode_batch, range(0, len(paths), encoder.batch_size))])


def example_map(vectors: np.ndarray, relevant: np.ndarray) -> float:
    per_concept = []
    for members in relevant:
        examples = np.flatnonzero(members)
        others = np.arange(len(vectors)) != examples[:, None]
        shape = (len(examples), -1)
        scores = (vectors[examples] @ vectors.T)[others].reshape(shape)
        truth = np.broadcast_to(members, others.shape)[others].reshape(shape)
        per_concept.append(mean_average_precision(truth, scores))
    return float(np.mean(per_concept))


def compare(folder: Path, name: str) -> None:
    with (folder / "labels.csv").open() as file:
        lines = {row: line for row, line in enumerate(csv.DictReader(file)) if line["path"]}
    paths = [folder / line["path"] for line in lines.values()]
    labels = [line.get("keywords", line["label"]).split(";") for line in lines.values()]
    texts = (folder / "siglip2-text.txt").read_text().splitlines()
    relevant = np.array([[t.removeprefix("a photo of ") in own for own in labels] for t in texts])

    encoder = load_encoder(name)
    default = unit(encode_files(encoder, paths))
    if (reference := folder / f"{name}.npy").exists():
        float32 = unit(np.load(reference)[list(lines)])
    else:
        with patch.dict(os.environ, RAREFIND_RUNTIME="onnx-float32"):
            float32 = unit(encode_files(load_encoder(name), paths))

    cosines = (default * float32).sum(axis=1)
    print(
        f"{name} on {folder.name} ({len(paths)} pictures): cosine to float32 {cosines.mean():.4f}, "
        f"first percentile {np.percentile(cosines, 1):.4f}, least {cosines.min():.4f}"
    )
    maps = {"example": [example_map(vectors, relevant) for vectors in (default, float32)]}
    if encoder.reads_text:
        queries = np.stack([encoder.encode_text(text) for text in texts])
        maps["text"] = [mean_average_precision(relevant, queries @ v.T) for v in (default, float32)]
    for query, (ours, exact) in maps.items():
        print(f"  {query} MAP {ours:.4f}, float32 {exact:.4f}: {ours / exact:.2%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path, default=os.environ.get("RAREFIND_DATA"))
    parser.add_argument("--encoder", default="siglip2")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("name the data folder, or set RAREFIND_DATA")
    for photo_set in ("grocery", "corel5k"):
        compare(arguments.data / photo_set, arguments.encoder)


if __name__ == "__main__":
    main()
