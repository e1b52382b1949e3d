"""Time `Collection.index` beside two float32 peers that run the same model on the same files.

    python -m benchmarks.index_speed [DATA] [--encoder dinov2] [--pictures 120] [--rounds 3]

The peers are as strong as we could make them. Both decode JPEGs at reduced scale in threads,
and neither hashes or stores anything. ONNX Runtime runs rarefind's own float32 graph, one
picture a core. All three are warmed up first, and then take turns; the best round counts.
With `--gpu`, rarefind and transformers both run on it in half precision.

    python -m benchmarks.index_speed [DATA] --beside OTHER/src [--only traps]

This compares the processor time of the whole `rarefind index` command with that of another
release, to show what close-ups and tiles cost. The two take turns, and the best round counts.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import rarefind
from rarefind import Collection
from rarefind.common.threads import usable_cores
from rarefind.encoders import load_encoder
from rarefind.encoders.checkpoint import Checkpoint, find_checkpoint
from rarefind.encoders.families import colour_statistics, shape_of
from rarefind.encoders.onnx_pictures import float32_tower
from rarefind.encoders.torch_model import find_gpu

REPOSITORIES = {"siglip2": "google/siglip2-base-patch16-224", "dinov2": "facebook/dinov2-small"}
SIZE = (224, 224)
TORCH_BATCH, GPU_BATCH = 8, 64
WARM_UP = 12
FULL_SIZE = (3264, 2448)

Indexer = Callable[[Path], int]  # encodes a folder, and returns how many pictures it held


def pixels(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        image.draft("RGB", SIZE)
        upright = ImageOps.exif_transpose(image).convert("RGB")
    return np.asarray(upright.resize(SIZE, Image.Resampling.BILINEAR))


def pytorch_peer(checkpoint: Checkpoint, gpu: str | None) -> Indexer:
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModel.from_pretrained(checkpoint.folder)
    tower = getattr(model, "vision_model", model).to(gpu, torch.half if gpu else torch.float)
    mean, deviation = (torch.as_tensor(each, device=gpu) for each in colour_statistics(checkpoint))
    size = GPU_BATCH if gpu else TORCH_BATCH

    def prepare(paths: list[Path]) -> torch.Tensor:
        batch = torch.as_tensor(np.stack([pixels(path) for path in paths]), device=gpu)
        return ((batch - mean) / deviation).permute(0, 3, 1, 2)

    def index(folder: Path) -> int:
        paths = sorted(folder.iterdir())
        batches = [paths[i : i + size] for i in range(0, len(paths), size)]
        with ThreadPoolExecutor(usable_cores()) as pool, torch.inference_mode():
            outputs = (tower(batch).pooler_output for batch in pool.map(prepare, batches))
            return sum(len(each.cpu()) for each in outputs)

    return index


def onnx_peer(checkpoint: Checkpoint) -> Indexer:
    tower = float32_tower(checkpoint, shape_of(checkpoint))

    def index(folder: Path) -> int:
        with ThreadPoolExecutor(usable_cores()) as pool:
            return len([*pool.map(lambda path: tower(pixels(path)[None]), folder.iterdir())])

    return index


def small_jpeg(data: Path) -> Callable[[int, Path], object]:
    paths = sorted((data / "corel5k/images").rglob("*.jpeg"))
    order = np.random.default_rng(0).permutation(len(paths))
    return lambda number, target: shutil.copyfile(paths[order[number]], target)


def camera_photo(data: Path) -> Callable[[int, Path], object]:
    """Make any number of distinct pictures from a few, each as costly to decode as its source.

    They differ in height, or they would be taken for the frames of a fixed camera.
    """
    photos = [path.read_bytes() for path in sorted((data / "camera").iterdir())]

    def write(number: int, target: Path) -> None:
        variant, source = divmod(number, len(photos))
        jpeg, at = bytearray(photos[source]), 2
        while jpeg[at + 1] not in (0xC0, 0xC2):  # skip to the frame's header
            at += 2 + int.from_bytes(jpeg[at + 2 : at + 4])
        jpeg[at + 5 : at + 7] = (int.from_bytes(jpeg[at + 5 : at + 7]) - variant).to_bytes(2)
        target.write_bytes(jpeg)

    return write


def enlarged(image: Image.Image, size: tuple[int, int], seed: int) -> Image.Image:
    """With a sensor's noise, which is slow to decode."""
    large = np.asarray(image.convert("RGB").resize(size), np.int16)
    noise = np.random.default_rng(seed).integers(-6, 7, (*size[::-1], 1), np.int16)
    return Image.fromarray((large + noise).clip(0, 255).astype(np.uint8))


def in_order(folder: Path, size: tuple[int, int] | None = None) -> Callable[[int, Path], object]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())

    def write(number: int, target: Path) -> None:
        if size is None:
            shutil.copyfile(paths[number], target)
        else:
            enlarged(Image.open(paths[number]), size, number).save(target, quality=90)

    return write


def processor_seconds(source: Path, folder: Path, options: list[str]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "rarefind", "index", folder, "--collection", scratch]
        environment, before = os.environ | {"PYTHONPATH": str(source)}, os.times()
        subprocess.run(command + options, env=environment, check=True, capture_output=True)
        return sum(os.times()[2:4]) - sum(before[2:4])


def compare_releases(arguments: argparse.Namespace) -> None:
    data, count = arguments.data, arguments.pictures
    large_frames = in_order(data / "missouri/images", FULL_SIZE)
    cases = {
        "small": (small_jpeg(data), count, []),
        "camera": (camera_photo(data), count, []),
        "traps": (in_order(data / "missouri/images"), count, []),
        "large-traps": (large_frames, count, []),
        "busy-traps": (in_order(data / "cttracking/images", FULL_SIZE), min(count, 51), []),
        "tiles": (in_order(data / "gtsdb/images"), count // 3, ["--tiles"]),
        "large-tiles": (large_frames, count // 10, ["--tiles"]),
    }
    sources = Path(rarefind.__file__).parents[1], arguments.beside
    for name in [arguments.only] if arguments.only else cases:
        write, pictures, options = cases[name]
        with tempfile.TemporaryDirectory() as folder:
            for number in range(pictures):
                write(number, Path(folder, f"{number}.jpg"))
            options += ["--encoder", arguments.encoder]
            rounds = [
                [processor_seconds(source, Path(folder), options) for source in sources]
                for _ in range(arguments.rounds)
            ]
        ours, theirs = np.min(rounds, axis=0)
        print(
            f"{name}, {pictures} pictures: {ours:.1f} s beside {theirs:.1f}, {ours / theirs:.2f}x"
        )


def race(arguments: argparse.Namespace, write: Callable[[int, Path], object]) -> None:
    name, gpu = arguments.encoder, find_gpu() if arguments.gpu else None
    checkpoint = find_checkpoint(REPOSITORIES[name], load_encoder(name).identity.revision)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Collection(Path(scratch, "collection"), encoder=name) as collection,
    ):
        indexers = {
            "rarefind": lambda folder: collection.index(folder).added,
            "transformers": pytorch_peer(checkpoint, gpu),
        }
        if not gpu:
            indexers["ONNX Runtime"] = onnx_peer(checkpoint)
        rates: dict[str, list[float]] = {indexer: [] for indexer in indexers}
        first = 0
        for count in [WARM_UP] + [arguments.pictures] * arguments.rounds:
            folder = Path(scratch, f"from-{first}")
            folder.mkdir()
            for number in range(first, first + count):
                write(number, folder / f"{number}.jpg")
            first += count
            for indexer, index in indexers.items():
                started = time.perf_counter()
                if index(folder) != count:
                    raise SystemExit(f"{indexer} did not encode all {count} pictures")
                rates[indexer].append(count / (time.perf_counter() - started))
    for indexer, (_, *timed) in rates.items():
        each = ", ".join(f"{rate:.1f}" for rate in timed)
        ratio = max(rates["rarefind"][1:]) / max(timed)
        print(f"  {indexer:13}{max(timed):6.1f} pictures/s ({each}); rarefind is {ratio:.2f}x")


def main() -> None:
    kinds = {"small": small_jpeg, "camera": camera_photo}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path, default=os.environ.get("RAREFIND_DATA"))
    parser.add_argument("--encoder", choices=REPOSITORIES, default="siglip2")
    parser.add_argument("--beside", type=Path, help="the src folder of another release")
    parser.add_argument("--only", help="one kind of file, as the output names it")
    parser.add_argument("--pictures", type=int, default=120, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--gpu", action="store_true")
    arguments = parser.parse_args()
    if arguments.gpu and not find_gpu():
        parser.error("PyTorch finds no GPU")
    if arguments.data is None:
        parser.error("name the data folder, or set RAREFIND_DATA")
    os.environ["RAREFIND_RUNTIME"] = "auto" if arguments.gpu else "onnx"
    if arguments.beside:
        compare_releases(arguments)
        return
    for kind in [arguments.only] if arguments.only else kinds:
        print(f"{arguments.encoder}, {kind} JPEGs, {usable_cores()} cores")
        race(arguments, kinds[kind](arguments.data))


if __name__ == "__main__":
    main()
