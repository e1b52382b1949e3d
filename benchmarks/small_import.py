"""Time importing metadata for ten images into collections of two sizes.

python benchmarks/small_import.py
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from rarefind import Collection
from rarefind.store import FileRecord, ImageRecord

SIZES = (10_000, 1_000_000)
NAMES = {"id": "id{0}", "path": "site{1}/P{0}.jpg", "bare name": "P{0}.jpg"}


def filled(folder: Path, count: int) -> Collection:
    """Made-up images, a thousand to a folder, each of which has a site already."""
    photos = Collection(folder, "external")
    store, rows = photos._store, range(count)
    store.images.add([ImageRecord(f"id{row}") for row in rows], np.ones((count, 2), np.float16))
    store.files.record([FileRecord(f"/survey/site{r // 1000}/P{r}.jpg", None, r) for r in rows])
    store.folders.add("indexed", "/survey/")
    store.metadata.set((row, "site", str(row // 1000)) for row in rows)
    return photos


def seconds(photos: Collection, table: Path, names: list[str]) -> float:
    table.write_text("image,site\n" + "".join(f"{name},{time.time()}\n" for name in names))
    start = time.perf_counter()
    photos.import_metadata(table)
    return time.perf_counter() - start


def main() -> None:
    for count in SIZES:
        with tempfile.TemporaryDirectory() as home, filled(Path(home, "c"), count) as photos:
            for kind, form in NAMES.items():
                names = [form.format(row, row // 1000) for row in range(0, count, count // 10)]
                times = [seconds(photos, Path(home, "sites.csv"), names) for _ in range(5)]
                print(f"{count:,} images, by {kind}: {1000 * statistics.median(times):.0f} ms")


if __name__ == "__main__":
    main()
