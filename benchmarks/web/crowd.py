"""Many clients mark at once, and then the server is killed. Is every acknowledged mark in the log?

    python -m benchmarks.web.crowd [DATA] --work FOLDER [--clients 20] [--seconds 60]

Half of the clients share one concept, and the others have one each. Without a pause, each fetches a
page of results with the progress, and marks ten of them, one request for each.
"""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.feedback.data import load
from benchmarks.papers.data import argument_parser
from benchmarks.web.serving import connect, fresh_collection, serving
from rarefind import Collection


@dataclass
class Outcome:
    acknowledged: list[tuple[str, str, bool, str]] = field(default_factory=list)
    statuses: Counter[int] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)


def keep_marking(address: str, key: str, name: str, deadline: float) -> Outcome:
    outcome, chance = Outcome(), random.Random(name)
    with connect(address) as client:
        while time.monotonic() < deadline:
            reply = client.post(f"/searches/{key}/results", json={"progress": True})
            outcome.statuses[reply.status_code] += 1
            for result in chance.sample(reply.json()["results"], 10) if reply.is_success else []:
                is_yes = chance.random() < result["probability"]
                marks = {"yes" if is_yes else "no": [result["id"]], "by": name}
                reply = client.post(f"/searches/{key}/marks", json=marks)
                outcome.statuses[reply.status_code] += 1
                outcome.seconds.append(reply.elapsed.total_seconds())
                if reply.is_success:
                    outcome.acknowledged.append((key, result["id"], is_yes, name))
    return outcome


def crowd(path: Path, clients: int, seconds: float) -> tuple[Outcome, int]:
    """What all the clients saw, and how many acknowledged marks the log lacks."""
    with Collection(path) as photos:
        own = [photos.search(like=image).save().key for image in photos.ids[: clients // 2 + 1]]
    keys = [own.pop()] * (clients - len(own)) + own
    with serving(path) as (address, server), ThreadPoolExecutor(clients) as pool:
        with connect(address) as client:
            client.post(f"/searches/{keys[0]}/results", json={}).raise_for_status()
        deadline = time.monotonic() + seconds
        runs = [
            pool.submit(keep_marking, address, k, f"client {n}", deadline)
            for n, k in enumerate(keys)
        ]
        total = Outcome()
        for outcome in (run.result() for run in runs):
            total.acknowledged += outcome.acknowledged
            total.statuses += outcome.statuses
            total.seconds += outcome.seconds
        server.kill()
    with Collection(path) as photos:
        log = list(photos._store.marks.log())
        ids = photos._store.images.ids([mark.image for mark in log])
    logged = Counter((m.search, i, m.relevant, m.author) for m, i in zip(log, ids, strict=True))
    return total, (Counter(total.acknowledged) - logged).total()


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="where collections are kept")
    parser.add_argument("--images", type=int, default=100_000)
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    with fresh_collection(
        load(arguments.data, "corel5k"), arguments.work, arguments.images
    ) as path:
        outcome, lost = crowd(path, arguments.clients, arguments.seconds)
    median, late = 1000 * np.percentile(outcome.seconds, [50, 95])
    print(f"Replies by status: {dict(outcome.statuses)}")
    print(f"{len(outcome.acknowledged):,} marks acknowledged, {lost} lost")
    print(f"A mark took {median:.0f} ms (median), {late:.0f} ms (95th percentile)")
    if lost or set(outcome.statuses) != {200}:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
