"""Time every round of long searches, to their end and beyond, and of searches with many labels.

    python -m benchmarks.feedback.level [DATA] --work FOLDER [--images 1000000]

Each thing is a grocery class, mixed into 150 of the blends at a share from 0.15 to 0.6. A truthful
user starts from its text and marks the ten best a round. A round stores them and gets the next 100.
After each, the peer fits a balanced LinearSVC to the same marks and scans a float32 array.
`--exact` repeats each search with every image scored, which takes some seconds a round.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.feedback.blends import blends, parents
from benchmarks.feedback.data import Labelled, as_ids, load
from benchmarks.feedback.rounds import TOP, peer_round
from benchmarks.papers.data import argument_parser, markdown_table
from rarefind import Collection, Search

THINGS = (5, 27, 51, 73)
PLANTED = 150
LABELLED_CONCEPT = 7


def planted_rows(images: int) -> np.ndarray:
    return np.random.default_rng(2).choice(images, (len(THINGS), PLANTED), replace=False)


def open_planted(photos: Labelled, things: Labelled, work: Path, images: int) -> Collection:
    collection = Collection(work / f"{images}-planted.rarefind", "external")
    random, units, planted = np.random.default_rng(3), things.prepared(), planted_rows(images)

    def with_things(rows: range, vectors: np.ndarray) -> tuple:
        for thing, own in zip(THINGS, planted, strict=True):
            for place in own[(own >= rows.start) & (own < rows.stop)] - rows.start:
                picture = units[random.choice(np.flatnonzero(things.labels[thing]))]
                vectors[place] += random.uniform(0.15, 0.6) * (picture - vectors[place])
        return as_ids(rows), vectors, None

    if not len(collection):
        collection.add_vector_blocks(with_things(*block) for block in blends(photos, images))
    return collection


def by_candidates(search: Search) -> np.ndarray:
    return np.array([int(hit.id) for hit in search.top(TOP, unmarked=True)])


def by_every_score(search: Search) -> np.ndarray:
    scores = search.scores()
    scores[[int(image) for image in search.marks]] = -np.inf
    return np.argsort(-scores)[:TOP]


def run(
    search: Search, truth: np.ndarray, rounds: int, best: Callable, vectors: np.ndarray | None
) -> tuple[np.ndarray, int]:
    """Each round's milliseconds, ours and the peer's, and the finds."""
    times, marked, rows = [], [int(image) for image in search.marks], best(search)[:10]
    for _ in range(rounds):
        marked += rows.tolist()
        started = time.perf_counter()
        search.mark(yes=as_ids(rows[truth[rows]]), no=as_ids(rows[~truth[rows]]))
        rows = best(search)[:10]
        between = time.perf_counter()
        if vectors is not None:
            peer_round(vectors, np.array(marked), truth)
        times.append([between - started, time.perf_counter() - between])
    return 1000 * np.array(times), int(truth[marked].sum())


def labelled(collection: Collection, truth: np.ndarray, count: int) -> Search:
    """A concept imported from a table in which a tenth of the labels are yes."""
    random, name = np.random.default_rng(count), f"labels {time.time()}"
    yes, no = (random.permutation(np.flatnonzero(truth == answer)) for answer in (True, False))
    yes = yes[: min(count // 10, len(yes) // 2)]
    lines = (f"{row},{name},{truth[row]}\n" for row in np.r_[yes, no[: count - len(yes)]])
    with tempfile.TemporaryDirectory() as folder:
        (table := Path(folder, "labels.csv")).write_text("id,label,relevant\n" + "".join(lines))
        collection.import_labels(table)
    return collection.concept(name)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="where collections are kept")
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--marks", type=int, default=1000)
    parser.add_argument("--exact", action="store_true")
    arguments = parser.parse_args()
    photos, things = load(arguments.data, "corel5k"), load(arguments.data, "grocery")
    collection = open_planted(photos, things, arguments.work, arguments.images)
    vectors, rows = collection.vectors(), []

    def measure(name: str, begin: Callable[[], Search], truth: np.ndarray, rounds: int) -> None:
        times, found = run(begin(), truth, rounds, by_candidates, vectors)
        exact = run(begin(), truth, rounds, by_every_score, None)[1] if arguments.exact else ""
        (ours, peer), worst = times.mean(axis=0), np.min(times[:, 1] / times[:, 0])
        figures = f"{ours:.0f}", f"{peer:.0f}", f"{peer / ours:.1f}x", f"{worst:.1f}x"
        rows.append([name, *figures, str(found), str(exact)])

    for thing, own in zip(THINGS, planted_rows(arguments.images), strict=True):
        truth = np.isin(np.arange(arguments.images), own)
        text = things.texts[thing]
        measure(
            f"thing {thing}",
            lambda t=text: collection.search(vector=t),
            truth,
            arguments.marks // 10,
        )
    truth = photos.labels[LABELLED_CONCEPT][parents(photos, arguments.images)]
    for count in 5000, 50_000:
        measure(f"{count:,} labels", lambda n=count: labelled(collection, truth, n), truth, 5)
    header = [
        "",
        "ours, ms",
        "peer",
        "by the mean",
        "in our worst round",
        "found",
        "by exact scores",
    ]
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
