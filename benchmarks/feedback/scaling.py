"""How `learn` grows with the log, and `tags` with the collection, each beside a tenth of the size.

    python -m benchmarks.feedback.scaling [DATA] --work FOLDER

Each search has 25 marks: 10 on matches and 15 on random images. `learn` runs on 100,000 images.
"""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.feedback.blends import open_blends, parents
from benchmarks.feedback.data import Labelled, as_ids, load
from benchmarks.papers.data import argument_parser
from rarefind import Collection

YES, NO = 10, 15


@contextmanager
def with_concepts(data: Labelled, work: Path, images: int, count: int) -> Iterator[Collection]:
    """A copy of the blends, with `count` concepts and no other searches."""
    random, ingredients = np.random.default_rng(0), parents(data, images)
    with tempfile.TemporaryDirectory(dir=work) as folder:
        with open_blends(data, work, images) as original:
            shutil.copytree(original.path, folder, dirs_exist_ok=True)
        with Collection(folder) as photos:
            with photos._store.database.writing():
                for earlier in photos._store.searches.logged():
                    photos._store.searches.delete(earlier.key)
                for number in range(count):
                    truth = data.labels[number % len(data.labels)][ingredients]
                    yes, no = (np.flatnonzero(truth == answer) for answer in (True, False))
                    search = photos.search(like=str(random.choice(yes))).save(f"concept {number}")
                    search.mark(
                        yes=as_ids(random.choice(yes, YES, replace=False)),
                        no=as_ids(random.choice(no, NO, replace=False)),
                    )
            yield photos


def report(name: str, work: Callable[[], object]) -> None:
    started, processor = time.perf_counter(), time.process_time()
    outcome = work()
    seconds, processor = time.perf_counter() - started, time.process_time() - processor
    print(f"{name}: {seconds:.1f} s, {processor:.1f} s of processor time; {outcome}", flush=True)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="where collections are kept")
    arguments = parser.parse_args()
    data = load(arguments.data, "corel5k")
    arguments.work.mkdir(parents=True, exist_ok=True)
    for marks in 10_000, 100_000:
        with with_concepts(data, arguments.work, 100_000, marks // (YES + NO)) as photos:
            report(f"learn on {marks:,} marks", photos.learn)
    for images in 100_000, 1_000_000:
        with with_concepts(data, arguments.work, images, 100) as photos:
            report(
                f"100 concepts over {images:,} images",
                lambda: f"{sum(map(len, photos.tags().values())):,} tags",
            )


if __name__ == "__main__":
    main()
