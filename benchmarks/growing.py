"""Time new files in collections of several sizes, of which the smallest is the peer.

    python -m benchmarks.growing WORK_FOLDER [--sizes 10000 100000 1000000] [--only verdict]

- verdict: from writing a camera trap's frame into a watched folder until `watch` has given its
  verdict for each of three concepts.
- ten: `index` of ten more frames, and then the first search, which must not be left with the work.

The frames and the encoder are real. The rest of each collection is made up, once: photos with
dates, sketches, vectors and textures, a thousand to a folder. A million take 4 GB.
"""

import argparse
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from rarefind import Collection
from rarefind.store import FileRecord, ImageRecord
from rarefind.store.views import TEXTURE, ViewRecord

CONCEPTS = ("a deer", "a bird", "a wild boar")
_AT_ONCE = 10_000
_FIRST_FRAMES = 20


def made_up(work: Path, count: int, data: Path) -> Path:
    path = work / f"made-up-{count}.rarefind"
    if not path.exists():
        shutil.rmtree(draft := path.with_suffix(".draft"), ignore_errors=True)
        with Collection(draft, "siglip2") as photos:
            for start in range(0, count, _AT_ONCE):
                _add_made_up(photos, range(start, min(start + _AT_ONCE, count)))
            Camera(photos, data)
            for text in CONCEPTS:
                search = photos.search(text).save(text)
                marked = [hit.id for hit in search.top(40)]
                search.mark(yes=marked[:10], no=marked[10:])
        draft.rename(path)
    return path


def _add_made_up(photos: Collection, rows: range) -> None:
    store, rng = photos._store, np.random.default_rng(rows.start)
    times = np.datetime64("2020-01-01T00:00:00") + np.array(rows).astype("timedelta64[m]")
    records = [
        ImageRecord(
            rng.bytes(16).hex(), 4000, 3000, str(taken), "X", *map(rng.bytes, (16, 192, 192))
        )
        for taken in times
    ]
    vectors, textures = (rng.random((2, len(rows), 768), np.float32) - 0.5).astype(np.float16)
    with store.database.writing():
        store.images.add(records, vectors)
        store.views.add(TEXTURE, list(map(ViewRecord, rows)), textures)
        paths = (os.path.abspath(f"/made-up/{row // 1000}/{row}.jpg") for row in rows)
        store.files.record([FileRecord(p, (1, 1, 1), r) for p, r in zip(paths, rows, strict=True)])


class Camera:
    """It shoots missouri's frames in order, round and round. A caption makes each file new."""

    def __init__(self, photos: Collection, data: Path) -> None:
        self.photos, self.folder = photos, photos.path.with_suffix("") / "camera"
        self._frames = sorted((data / "missouri/images").rglob("*.jpg"))
        self.folder.mkdir(parents=True, exist_ok=True)
        self._count = len([*self.folder.iterdir()])
        self.shoot(_FIRST_FRAMES - self._count)
        photos.index(self.folder)

    def shoot(self, count: int) -> None:
        for _ in range(count):
            (exif := Image.Exif())[ExifTags.Base.ImageDescription] = str(self._count)
            frame = Image.open(self._frames[self._count % len(self._frames)])
            frame.save(self.folder / f"{self._count:05}.jpg", quality=90, exif=exif)
            self._count += 1


def timed(work, *details) -> tuple[float, float]:
    wall, processor = time.perf_counter(), time.process_time()
    work(*details)
    return time.perf_counter() - wall, time.process_time() - processor


def verdict_times(camera: Camera) -> Iterator[dict[str, tuple[float, float]]]:
    with closing(camera.photos.watch(camera.folder)) as verdicts:
        while True:
            camera.shoot(1)
            yield {"verdict": timed(lambda: [next(verdicts) for _ in CONCEPTS])}


def index_times(camera: Camera) -> Iterator[dict[str, tuple[float, float]]]:
    photos = camera.photos

    def search() -> None:
        photos.describe([hit.id for hit in photos.concept(CONCEPTS[0]).top(20)])

    while True:
        camera.shoot(10)
        index, first = timed(photos.index, camera.folder), timed(search)
        yield {"ten files": index, "ten files and a search": tuple(np.add(index, first))}


def main() -> None:
    cases = {"verdict": (verdict_times, 9), "ten": (index_times, 3)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("--data", type=Path, default=os.environ.get("RAREFIND_DATA"))
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--only", choices=cases)
    arguments = parser.parse_args()
    collections = [made_up(arguments.work, size, arguments.data) for size in arguments.sizes]
    for case, rounds in [cases[arguments.only]] if arguments.only else cases.values():
        with ExitStack() as stack:
            opened = [stack.enter_context(Collection(path)) for path in collections]
            cameras = [Camera(photos, arguments.data) for photos in opened]
            timers = [stack.enter_context(closing(case(camera))) for camera in cameras]
            _, *times = [[next(timer) for timer in timers] for _ in range(1 + rounds)]
        for name in times[0][0]:
            medians = np.median([[each[name] for each in turn] for turn in times], axis=0)
            for place, (size, (wall, busy)) in enumerate(
                zip(arguments.sizes, medians, strict=True)
            ):
                worst = max(turn[place][name][0] for turn in times)
                print(
                    f"{name} at {size:,}: {wall:.2f} s, {wall / medians[0, 0]:.2f}x; at worst "
                    f"{worst:.2f} s; processor {busy:.2f} s, {busy / medians[0, 1]:.2f}x"
                )


if __name__ == "__main__":
    main()
