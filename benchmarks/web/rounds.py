"""Time the page's round over HTTP against the same round in Python, and while the server indexes.

    python -m benchmarks.web.rounds [DATA] --work FOLDER [--images 1000000] [--indexing]

A round stores ten marks and fetches the 60 best unmarked images. Over HTTP it takes the page's two
requests, and also brings stacks, details, the histogram and the remaining count. The two sides take
turns on twin searches with the same marks, in the same collection.

`--indexing` compares the HTTP round on an idle server with the same while it indexes corel5k.
"""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.feedback.blends import parents
from benchmarks.feedback.data import Labelled, load
from benchmarks.papers.data import argument_parser
from benchmarks.web.serving import connect, fresh_collection, serving
from rarefind import Collection, Search

PAGE = 60
ROUNDS = 10
Round = Callable[[list[str], list[str]], list[str]]


def python_round(search: Search) -> Round:
    def run(yes: list[str], no: list[str]) -> list[str]:
        search.mark(yes, no)
        return [hit.id for hit in search.top(PAGE, unmarked=True)]

    return run


def http_round(client: httpx.Client, search: Search) -> Round:
    wanted = {"count": PAGE, "by_event": True, "progress": True, "filters": {}}

    def run(yes: list[str], no: list[str]) -> list[str]:
        client.post(f"/searches/{search.key}/marks", json={"yes": yes, "no": no}).raise_for_status()
        reply = client.post(f"/searches/{search.key}/results", json=wanted).raise_for_status()
        return [result["id"] for result in reply.json()["results"]]

    return run


def timings(
    photos: Collection, data: Labelled, searches: int, *sides: Callable[[Search], Round]
) -> Iterator[list[float]]:
    """Each side's milliseconds for each round. Half of the searches start from an example."""
    parent = parents(data, len(photos))
    for number in range(searches):
        concept = number * 7 % len(data.labels)
        matches = {str(row) for row in np.flatnonzero(data.labels[concept][parent])}
        query = {"like": min(matches)} if number % 2 else {"vector": data.texts[concept]}
        rounds = [side(photos.search(**query).save()) for side in sides]
        best, *_ = (run([], []) for run in rounds)
        for _ in range(ROUNDS):
            yes, no = ([i for i in best[:10] if (i in matches) == mark] for mark in (True, False))
            times = []
            for run in rounds:
                started = time.perf_counter()
                best = run(yes, no)
                times.append(1000 * (time.perf_counter() - started))
            yield times


def report(name: str, times: np.ndarray) -> None:
    median, late = np.percentile(times, [50, 95])
    print(f"{name}: median {median:.1f}, mean {times.mean():.1f}, 95th percentile {late:.1f} ms")


def against_python(photos: Collection, data: Labelled, searches: int) -> None:
    with serving(photos.path) as (address, _), connect(address) as client:
        sides = python_round, lambda search: http_round(client, search)
        python, http = np.array(list(timings(photos, data, searches, *sides))).T
    report("Python", python)
    report("HTTP", http)
    report("HTTP less Python", http - python)


def while_indexing(photos: Collection, data: Labelled, searches: int, pictures: Path) -> None:
    for name, folders in ("idle", []), ("indexing", [pictures]):
        with serving(photos.path, *folders) as (address, _), connect(address) as client:
            while folders and not client.get("/activity").json()["indexing"]["total"]:
                time.sleep(0.2)
            while folders and not client.get("/activity").json()["indexing"]["done"]:
                time.sleep(0.2)
            before = client.get("/activity").json()["images"]
            times = list(timings(photos, data, searches, lambda search: http_round(client, search)))
            after = client.get("/activity").json()
        report(f"{name} ({after['images'] - before} images came in)", np.array(times))
        if folders and not after["indexing"]["running"]:
            raise SystemExit("Indexing ended before the timing did.")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="where collections are kept")
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--searches", type=int, default=12)
    parser.add_argument("--indexing", action="store_true")
    arguments = parser.parse_args()
    threadpool_limits(1, "blas")  # As in the server. It makes Python's round quicker, too.
    data = load(arguments.data, "corel5k")
    with (
        fresh_collection(data, arguments.work, arguments.images) as path,
        Collection(path) as photos,
    ):
        print(f"{len(photos):,} images, {arguments.searches * ROUNDS} rounds")
        if arguments.indexing:
            while_indexing(photos, data, arguments.searches, arguments.data / "corel5k" / "images")
        else:
            against_python(photos, data, arguments.searches)


if __name__ == "__main__":
    main()
