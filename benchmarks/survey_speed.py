"""Time a first `index` of a survey beside plain ONNX Runtime in float32, every frame in turn.

    python -m benchmarks.survey_speed [DATA] [--burst 3] [--large] [--seed 0]

The survey is missouri's sequences, cut into bursts and given times. It has every burst that is
empty, and so many of the others that 70% of the frames are. An event can be found once one of its
frames with the animal has a vector in the collection. The peer neither hashes nor stores.
"""

import csv
import itertools
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from benchmarks.index_speed import FULL_SIZE, REPOSITORIES, enlarged, pixels
from benchmarks.papers.data import argument_parser
from rarefind import Collection
from rarefind.common.threads import usable_cores
from rarefind.encoders.checkpoint import find_checkpoint
from rarefind.encoders.families import shape_of
from rarefind.encoders.onnx_pictures import float32_tower

EMPTY_SHARE, FOUND_SHARE, CARDS = 0.7, 0.9, 4


def choose_bursts(data: Path, length: int, seed: int) -> list[tuple[dict[str, str], ...]]:
    with open(data / "missouri/labels.csv", encoding="utf-8") as file:
        frames = {row["path"]: row for row in csv.DictReader(file)}.values()
    bursts = [
        burst
        for _, sequence in itertools.groupby(frames, lambda row: row["group"])
        for burst in itertools.batched(sequence, length, strict=False)
        if len(burst) == length
    ]
    animals = np.array([sum(row["label"] != "empty" for row in burst) for burst in bursts])
    order = np.random.default_rng(seed).permutation(len(bursts))
    order = order[np.argsort(animals[order] > 0, kind="stable")]
    shares = np.cumsum(animals[order]) / (length * np.arange(1, len(order) + 1))
    return [bursts[place] for place in sorted(order[shares <= 1 - EMPTY_SHARE])]


def write_survey(data: Path, bursts: list, folder: Path, is_large: bool) -> dict[str, int | None]:
    """For each frame, in order, its event if it shows an animal."""
    events: dict[str, int | None] = {}
    for event, burst in enumerate(bursts):
        (card := folder / f"card{CARDS * event // len(bursts)}").mkdir(exist_ok=True)
        for second, row in enumerate(burst):
            taken = datetime(2024, 5, 1) + timedelta(hours=event, seconds=second)
            (exif := Image.Exif())[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
            image, path = (
                Image.open(data / "missouri" / row["path"]),
                card / f"{len(events):04}.jpg",
            )
            image = enlarged(image, FULL_SIZE, len(events)) if is_large else image
            image.save(path, quality=90, exif=exif)
            events[str(path)] = None if row["label"] == "empty" else event
    return events


def now() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def time_to_find(events: dict[str, int | None], paths: list[str], times: list) -> np.ndarray:
    found, wanted = {None}, FOUND_SHARE * len({*events.values()} - {None})
    for path, moment in zip(paths, times, strict=True):
        found.add(events[path])
        if len(found) - 1 >= wanted:
            return moment
    raise SystemExit("Some frames were not encoded.")


def time_peer(events: dict[str, int | None], revision: str) -> tuple[np.ndarray, np.ndarray]:
    checkpoint = find_checkpoint(REPOSITORIES["siglip2"], revision)
    tower, paths = float32_tower(checkpoint, shape_of(checkpoint)), list(events)
    tower(pixels(paths[0])[None])
    began = now()
    with ThreadPoolExecutor(usable_cores()) as pool:
        times = [now() - began for _ in pool.map(lambda path: tower(pixels(path)[None]), paths)]
    return time_to_find(events, paths, times), times[-1]


def time_index(events: dict, folder: Path, photos: Collection) -> tuple[np.ndarray, np.ndarray]:
    photos.encoder.load()
    photos.encoder.encode([Image.open(path) for path in list(events)[:4]])
    store, times, began = photos._store, [], now()

    def note(progress: object) -> None:
        times.extend([now() - began] * (len(store.images.vectors("images")) - len(times)))

    report = photos.index(folder, progress=note)
    whole = now() - began
    print(f"{report.close_ups} close-ups")
    return time_to_find(events, store.files.paths(range(len(times))), times), whole


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--burst", type=int, default=3, help="frames in each")
    parser.add_argument("--large", action="store_true", help="8 megapixels, in place of 0.4")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    bursts = choose_bursts(arguments.data, arguments.burst, arguments.seed)
    with tempfile.TemporaryDirectory() as work, Collection(Path(work, "c"), "siglip2") as photos:
        (folder := Path(work, "survey").resolve()).mkdir()
        events = write_survey(arguments.data, bursts, folder, arguments.large)
        print(f"{len(events)} frames, {len({*events.values()}) - 1} events with an animal")
        ours = time_index(events, folder, photos)
        theirs = time_peer(events, photos.encoder.identity.revision)
    for name, own, peer in zip(("90% of them", "to the end"), ours, theirs, strict=True):
        ratios = peer / own
        print(
            f"{name}: {own[0]:.1f} s beside {peer[0]:.1f}, {ratios[0]:.2f}x; "
            f"processor {own[1]:.1f} s beside {peer[1]:.1f}, {ratios[1]:.2f}x"
        )


if __name__ == "__main__":
    main()
