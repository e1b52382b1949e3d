"""Time whole-collection features through Python, HTTP and the command line.

    python -m benchmarks.web.features [DATA] --work FOLDER [--images 30000 300000]

The collection is synthetic blends of corel5k, with five concepts of 40 marks and a sorting of ten
classes. A mark is made before each job, so that nothing is answered from memory. Later pages are
the median of the second to the tenth. A command is a new process.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

import httpx
import numpy as np

from benchmarks.feedback.blends import parents
from benchmarks.feedback.data import Labelled, as_ids, load
from benchmarks.papers.data import argument_parser, markdown_table
from benchmarks.web.serving import connect, fresh_collection, serving
from rarefind import Collection

CONCEPTS = [f"concept {number}" for number in range(5)]
CLASSES = {f"class {number}": 5 + 9 * number for number in range(10)}
PAGE = 60


def seconds(job: Callable[[], object]) -> float:
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


def teach(photos: Collection, data: Labelled) -> None:
    parent = parents(data, len(photos))
    for number, name in enumerate(CONCEPTS):
        search, truth = photos.search(vector=data.texts[number]).save(name), data.labels[number]
        for _ in range(4):
            rows = np.array([int(hit.id) for hit in search.suggest(10)])
            search.mark(as_ids(rows[truth[parent[rows]]]), as_ids(rows[~truth[parent[rows]]]))
    photos.sort({name: data.texts[place] for name, place in CLASSES.items()}, "kinds")


def jobs(photos: Collection, out: Path) -> dict[str, tuple]:
    """For each: the call in Python, the request, and the command."""
    first, others = CONCEPTS[0], CONCEPTS[1:]
    search, sorting, path = photos.concept(first), photos.sorting("kinds"), f"/searches/{first}"
    to, sizes = ["--to", out, "--overwrite"], count(100)
    without = [word for name in others for word in ("--without-concept", name)]
    return {
        "the count": (search.remaining, (f"{path}/progress", {}), ["remaining", first]),
        "hits without four concepts": (
            lambda: search.filtered(without_concepts=others).top(PAGE),
            (f"{path}/results", {"filters": {"without_concepts": others}}),
            ["export", first, "--top", str(PAGE), *without, *to],
        ),
        "drawing an audit": (
            lambda: search.audit(next(sizes)),
            (f"{path}/audit", {"count": 99}),
            ["audit", first, "-n", "98"],
        ),
        "a sorting's suggestions": (
            lambda: sorting.suggest(PAGE),
            ("/sortings/kinds/results", {}),
            ["sort", "kinds", "--suggest", str(PAGE)],
        ),
        "a sorting's table": (
            lambda: sorting.export(out, overwrite=True),
            ("/sortings/kinds/export", {}),
            ["sort", "kinds", *to],
        ),
        "an overview": (photos.overview, ("/overview", {}), ["overview"]),
        "detections of a concept": (
            lambda: photos.export_detections(out, first, overwrite=True),
            ("/exports/detections", {"search": first}),
            ["export", first, "--detections", *to],
        ),
        "a table of all but one": (
            lambda: photos.export_all(out, but=[first], overwrite=True),
            ("/exports/all", {"concepts": [first], "format": "csv"}),
            ["export", "--all-but", first, *to],
        ),
    }


def time_jobs(photos: Collection, client: httpx.Client) -> list[list[str]]:
    def request(path: str, body: dict) -> None:
        reply = client.post(path, json=body).raise_for_status()
        if reply.status_code == 201:
            client.get(f"/exports/{reply.json()['plan']}").raise_for_status()

    def command(*words: object) -> None:
        whole = [sys.executable, "-m", "rarefind", *words, "-c", photos.path]
        subprocess.run(whole, check=True, capture_output=True)

    rows, marked = [], count()
    request(f"/searches/{CONCEPTS[0]}/results", {"filters": {"without_concepts": CONCEPTS[1:]}})
    for name, (call, asked, words) in jobs(photos, photos.path.with_name("out.csv")).items():
        rows.append([name])
        for job in call, lambda a=asked: request(*a), lambda w=words: command(*w):
            photos.concept(CONCEPTS[0]).mark(no=(image := str(next(marked))))
            photos.sorting("kinds").mark({image: None})
            rows[-1].append(f"{seconds(job):.2f}")
    return rows


def time_pages(photos: Collection, client: httpx.Client) -> str:
    search = photos.concept(CONCEPTS[0])
    search.set_cutoff(search.top(len(photos) // 20)[-1].score)

    def later_page(view: str) -> float:
        seen, times = [], []
        for _ in range(10):
            asked = (
                f"/searches/{search.key}/results",
                {"view": view, "seen": seen, "by_event": True},
            )
            if view == "browse":
                asked = "/images/browse", {"start": len(photos) // 2 + len(seen)}
            began = time.perf_counter()
            reply = client.post(asked[0], json=asked[1]).raise_for_status().json()
            times.append(time.perf_counter() - began)
            seen += [each["id"] for each in (reply if view == "browse" else reply["results"])]
        return 1000 * float(np.median(times[1:]))

    return ", ".join(f"{view} {later_page(view):.0f} ms" for view in ("best", "matches", "browse"))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="where collections are kept")
    parser.add_argument("--images", type=int, nargs="+", default=[30_000, 300_000])
    arguments = parser.parse_args()
    data = load(arguments.data, "corel5k")
    for images in arguments.images:
        with fresh_collection(data, arguments.work, images) as path, Collection(path) as photos:
            teach(photos, data)
            with serving(path) as (address, _), connect(address) as client:
                rows = time_jobs(photos, client)
                print(markdown_table([f"seconds at {images:,}", "Python", "HTTP", "command"], rows))
                print(f"Later pages over HTTP: {time_pages(photos, client)}\n", flush=True)


if __name__ == "__main__":
    main()
