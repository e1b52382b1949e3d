"""What tiles gain on small things and cost on large ones. The pictures are synthetic.

    python -m benchmarks.tiles WORK_FOLDER

Small things: each frame is a random crop of a camera photo with one corel5k photo pasted in, at
5 to 15% of the frame's width. A concept is a keyword, and is in at most 1% of the frames.
Large things: grocery photos, enlarged until they get tiles. A concept is a class.

Only even pictures may be marked, and MAP after marks is on the odd ones. Every second concept is
reported, so that the others are free for tuning. Collections are kept in the work folder.
"""

import argparse
import csv
import json
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from rarefind import Collection, Search
from rarefind.metrics import average_precision

FRAMES = 400
FRAME_SIZE = (1600, 1200)
GROCERY_PER_CLASS = 4
GROCERY_SIDE = 512
MARKS = 30


@dataclass(frozen=True)
class Picture:
    name: str
    words: list[str]
    box: list[float] | None = None


def read_labels(folder: Path) -> list[dict[str, str]]:
    with (folder / "labels.csv").open(newline="") as file:
        return [row for row in csv.DictReader(file) if row["path"]]


def paste_frames(data: Path, folder: Path) -> list[Picture]:
    rng = np.random.default_rng(0)
    photos = [(r["path"], set(r["keywords"].split(";"))) for r in read_labels(data / "corel5k")]
    frequency = Counter(word for _, words in photos for word in words)
    concepts = {word for word, count in frequency.items() if 20 <= count <= 100}
    used: Counter[str] = Counter()
    chosen = []
    for i in rng.permutation(len(photos)):
        path, words = photos[i][0], sorted(photos[i][1] & concepts)
        if words and len(chosen) < FRAMES and all(used[word] < FRAMES // 100 for word in words):
            used.update(words)
            chosen.append((path, words))
    fillers = [path for path, words in photos if not words & concepts]
    chosen += [(path, []) for path in rng.permutation(fillers)[: FRAMES - len(chosen)]]

    scenes = [ImageOps.exif_transpose(Image.open(p)) for p in sorted((data / "camera").iterdir())]
    pictures = []
    for number, i in enumerate(rng.permutation(FRAMES)):
        scene = scenes[rng.integers(len(scenes))]
        width = min(scene.width, scene.height * 4 / 3) * rng.uniform(0.4, 1)
        left, top = rng.uniform(0, [scene.width - width, scene.height - width * 3 / 4])
        frame = scene.resize(FRAME_SIZE, box=(left, top, left + width, top + width * 3 / 4))
        frame = ImageOps.mirror(frame) if rng.random() < 0.5 else frame
        thing = Image.open(data / "corel5k" / chosen[i][0])
        thing = ImageOps.scale(thing, rng.uniform(0.05, 0.15) * frame.width / thing.width)
        corner = rng.integers(np.subtract(frame.size, thing.size))
        frame.paste(thing, tuple(corner.tolist()))
        frame.save(folder / f"{number}.jpg", quality=90)
        box = np.r_[corner, corner + thing.size] / (FRAME_SIZE * 2)
        pictures.append(Picture(f"{number}.jpg", chosen[i][1], box.tolist()))
    return pictures


def enlarge_grocery(data: Path, folder: Path) -> list[Picture]:
    rows = read_labels(data / "grocery")
    rng, pictures = np.random.default_rng(0), []
    for label in sorted({row["label"] for row in rows}):
        paths = [row["path"] for row in rows if row["label"] == label]
        for path in rng.permutation(paths)[:GROCERY_PER_CLASS]:
            photo = Image.open(data / "grocery" / path)
            pictures.append(Picture(f"{len(pictures)}.jpg", [label]))
            photo = ImageOps.scale(photo, GROCERY_SIDE / min(photo.size))
            photo.save(folder / pictures[-1].name, quality=90)
    return pictures


def prepare(name: str, data: Path, work: Path) -> tuple[list[Picture], Collection, Collection]:
    """The pictures, and a collection of them without tiles and one with."""
    folder, truth = work / name, work / f"{name}.json"
    if not truth.exists():
        folder.mkdir(parents=True, exist_ok=True)
        made = (paste_frames if name == "small" else enlarge_grocery)(data, folder)
        truth.write_text(json.dumps([vars(picture) for picture in made]))
    pictures = [Picture(**fields) for fields in json.loads(truth.read_text())]
    tiled = Collection(work / f"{name}-tiles.rarefind", tiles=True)
    tiled.index(folder)
    plain = Collection(work / f"{name}-plain.rarefind")
    paths = [folder / picture.name for picture in pictures]
    plain.add_vectors([info.id for info in tiled.describe(paths)], tiled.vectors(paths), paths)
    return pictures, plain, tiled


def overlaps(first: list[float], second: tuple[float, ...]) -> bool:
    return all(max(first[i], second[i]) < min(first[i + 2], second[i + 2]) for i in (0, 1))


def measure(photos: Collection, ids: list[str], pictures: list[Picture], half: int) -> dict:
    order = np.array([photos.ids.index(image) for image in ids])
    by_id = dict(zip(ids, pictures, strict=True))
    from_text, after_marks, boxed = [], [], []

    def precision(search: Search, truth: np.ndarray, rows: slice) -> float:
        return float(average_precision(truth[rows], search.scores()[order][rows]))

    for word in sorted({word for picture in pictures for word in picture.words})[half::2]:
        truth = np.array([word in picture.words for picture in pictures])
        search = photos.search(f"a photo of {word}")
        from_text.append(precision(search, truth, slice(None)))
        for hit in search.top(10):
            if word in by_id[hit.id].words and (box := by_id[hit.id].box):
                boxed.append(hit.box is not None and overlaps(box, hit.box))
        if truth[1::2].any():
            for _ in range(MARKS // 10):
                asked = [hit.id for hit in search.suggest(10, among=ids[::2])]
                yes = [image for image in asked if word in by_id[image].words]
                search.mark(yes=yes, no=set(asked) - set(yes))
            after_marks.append(precision(search, truth, slice(1, None, 2)))
    return {
        "concepts": len(from_text),
        "MAP from text": np.mean(from_text),
        f"MAP after {MARKS} marks": np.mean(after_marks),
        **({f"box overlaps, of {len(boxed)} true hits": np.mean(boxed)} if boxed else {}),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--data", type=Path, default=os.environ.get("RAREFIND_DATA"))
    parser.add_argument("--tuning", action="store_true", help="use the concepts for tuning")
    arguments = parser.parse_args()
    for name in ("small", "large"):
        pictures, plain, tiled = prepare(name, arguments.data, arguments.work)
        ids = [info.id for info in tiled.describe(arguments.work / name / p.name for p in pictures)]
        for label, photos in ("without tiles", plain), ("with tiles", tiled):
            figures = measure(photos, ids, pictures, half=0 if arguments.tuning else 1)
            print(f"{name} things, {label}:", *(f"{k} {v:.3g};" for k, v in figures.items()))


if __name__ == "__main__":
    main()
