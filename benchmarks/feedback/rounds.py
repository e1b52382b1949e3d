"""Time a round: store 10 marks, refit on 100, and return the top 100 unmarked images.

    python -m benchmarks.feedback.rounds [DATA] --work FOLDER [--images 1000000]

The peer fits a balanced LinearSVC to the same marks and scans a float32 array; it stores nothing.
With `--views` it is also timed on all three side by side. Both have their vectors in memory.
Half of the searches start from text. Half mark what is suggested, and half mark a random mix of
matches and others, which gives a concept many looks. `--recall` checks the top 100 against exact
scores instead of timing, also before any mark.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from sklearn.svm import LinearSVC

from benchmarks.feedback.blends import REGIONS_EACH, open_blends, parents
from benchmarks.feedback.data import Labelled, as_ids, load
from benchmarks.papers.data import argument_parser
from rarefind import Collection, Search

TOP = 100
MARKS = 100


class Session:
    """A search with 90 marks made, and the next ten chosen."""

    def __init__(self, photos: Collection, data: Labelled, number: int, **filters) -> None:
        random, concept = np.random.default_rng(number), number * 7 % len(data.labels)
        regions = len(photos._snapshot.region_images)
        self.truth = data.labels[concept][parents(data, regions or len(photos))]
        if regions:
            self.truth = self.truth.reshape(-1, REGIONS_EACH).any(axis=1)
        self.is_text = number % 2 == 0
        self.query = (
            {"vector": data.texts[concept]}
            if self.is_text
            else {"like": str(random.choice(np.flatnonzero(self.truth)))}
        )
        self.search = photos.search(**self.query, **filters)
        matches, others = np.flatnonzero(self.truth), np.flatnonzero(~self.truth)
        mix = random.permutation(np.r_[random.choice(matches, 30), random.choice(others, 70)])
        self.rows = np.empty(0, int)
        for start in range(0, MARKS, 10):
            self.mark()
            batch = [int(hit.id) for hit in self.search.suggest(10)]
            self.rows = np.r_[self.rows, batch if number % 4 < 2 else mix[start : start + 10]]

    def mark(self) -> None:
        rows = self.rows[-10:]
        self.search.mark(yes=as_ids(rows[self.truth[rows]]), no=as_ids(rows[~self.truth[rows]]))


def peer_round(vectors: np.ndarray, marked: np.ndarray, truth: np.ndarray) -> np.ndarray:
    answers = truth[marked]
    answers[0] = not answers[1:].all()  # An SVM needs both answers.
    svm = LinearSVC(class_weight="balanced").fit(vectors[marked], answers)
    scores = vectors @ svm.coef_[0].astype(np.float32)
    scores[marked] = -np.inf
    best = np.argpartition(scores, -TOP)[-TOP:]
    return best[np.argsort(-scores[best])]


def recall(search: Search) -> int:
    hits = search.top(TOP, unmarked=True)  # First, while the exact scores are unknown.
    scores = search.scores()
    scores[~search._results().allowed] = -np.inf
    scores[[int(image) for image in search.marks]] = -np.inf
    rows = [int(hit.id) for hit in hits]
    return int((scores[rows] >= np.partition(scores, -TOP)[-TOP]).sum())


def read_into_file_cache(photos: Collection) -> None:
    for path in photos.path.rglob("*.f16"):
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass


def private_gigabytes() -> float:
    memory = psutil.Process().memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) / 1e9


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="where collections are kept")
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--searches", type=int, default=16)
    parser.add_argument("--no-peer", action="store_true", help="its array takes 3 GB a million")
    parser.add_argument("--variants", action="store_true", help="also with a filter and regions")
    parser.add_argument("--views", action="store_true", help="with textures and close-ups")
    parser.add_argument("--recall", action="store_true")
    arguments = parser.parse_args()
    data = load(arguments.data, "corel5k")
    photos = open_blends(data, arguments.work, arguments.images, views=arguments.views)
    kinds = {"round": (photos, {})}
    if arguments.variants:
        kinds["round, 1% filter"] = photos, {"where": {"site": "a"}}
        kinds["round, regions"] = (
            open_blends(data, arguments.work, arguments.images, regions=True),
            {},
        )
    for collection, _ in kinds.values():
        read_into_file_cache(collection)
    figures = defaultdict(list)

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        figures[f"{name}, ms"].append(1000 * (time.perf_counter() - started))

    sessions = []
    for number in range(arguments.searches):
        for kind, (collection, filters) in kinds.items():
            session = Session(collection, data, number, **filters)
            if arguments.recall:
                session.mark()
                start = "text" if session.is_text else "example"
                figures[f"{kind}, from {start}"].append(recall(session.search))
                unmarked = collection.search(**session.query, **filters)
                figures[f"{kind}, from {start}, no marks"].append(recall(unmarked))
                continue
            with timed(kind):
                session.mark()
                session.search.top(TOP, unmarked=True)
            if kind == "round":
                sessions.append(session)
                with timed("then histogram and remaining"):
                    session.search.histogram(), session.search.remaining()
                with timed("then suggest"):
                    session.search.suggest(10)
    print(f"{arguments.images:,} vectors; {private_gigabytes():.2f} GB that is not file cache")
    if sessions and not arguments.no_peer:
        vectors = photos.vectors()
        for views in (1, 3) if arguments.views else (1,):
            vectors = np.tile(vectors, views)  # The blends' views hold the same values.
            for session in sessions:
                with timed(f"peer's round on {views} x {data.vectors.shape[1]} values"):
                    peer_round(vectors, session.rows, session.truth)
    for name, values in figures.items():
        low, median, high = np.percentile(values, [0, 50, 100])
        print(f"{name}: mean {np.mean(values):.1f}, median {median:.1f}, {low:.1f} to {high:.1f}")


if __name__ == "__main__":
    main()
