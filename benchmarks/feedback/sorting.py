"""Sorting a whole collection into classes, beside logistic regression with margin sampling.

    python -m benchmarks.feedback.sorting [DATA] --work FOLDER [--derive | --tuning | --time IMAGES]

A truthful user names ten suggestions a round. A picture is wrong unless it has exactly its class,
so one that is left unsorted is wrong. Grocery's odd rows, magnetic-tile and missouri's sequences of
even number were used for tuning; `--derive` fits SURENESS to them. The peer is fitted (C = 100) to
the centred answers and each class's centred text, and asks by least margin.
"""

import csv
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.feedback.data import load
from benchmarks.feedback.field import FieldSet
from benchmarks.feedback.methods import ROUND
from benchmarks.papers.data import argument_parser, markdown_table
from rarefind import Collection, Sorting
from rarefind.estimators.feedback.classes import SURENESS
from rarefind.estimators.feedback.views import WHOLE
from rarefind.estimators.kernel import unit_rows

SHARES = (0, 0.05, 0.1, 0.2)
TUNING = ("grocery, odd rows", "missouri, even sequences", "magnetic-tile")
REPORTED = ("grocery, even rows", "missouri, odd sequences", "missouri")


class Task(NamedTuple):
    sorting: Sorting
    ids: np.ndarray
    truth: np.ndarray
    """Each picture's place among the classes."""
    vectors: np.ndarray
    texts: np.ndarray

    def rounds(self, shares=SHARES) -> Iterator[int | None]:
        """The size of each round, and None whenever a share has been answered."""
        answered = 0
        for share in shares:
            while (size := min(ROUND, round(share * len(self.ids)) - answered)) > 0:
                answered += size
                yield size
            yield None


@contextmanager
def open_task(data: Path, work: Path, name: str) -> Iterator[Task]:
    name, _, half = name.partition(", ")
    if name == "grocery":
        grocery = load(data, name)
        grocery = grocery.rows(np.arange(len(grocery.vectors)) % 2 == half.startswith("odd"))
        with grocery.collection() as photos:
            sorting = photos.sort({f"class {n}": text for n, text in enumerate(grocery.texts)})
            truth = grocery.labels.argmax(axis=0)
            yield Task(sorting, np.array(photos.ids), truth, grocery.vectors, grocery.texts)
        return
    FieldSet.open(data, work, name).photos.close()
    with open(data / name / "labels.csv", encoding="utf-8") as file:
        labels = {row["path"]: row["label"] for row in csv.DictReader(file)}
    words, truth = np.unique([*labels.values()], return_inverse=True)
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(work / f"{name}.rarefind", Path(copy, f"{name}.rarefind"))
        field = FieldSet.open(data, Path(copy), name)
        with field.photos as photos:
            ids, kept = (
                np.array(field.ids),
                (field.groups % 2 == half.startswith("odd")) | (not half),
            )
            sorting = photos.sort({word: f"a photo of a {word}" for word in words.tolist()})
            texts = np.array([photos.encoder.encode_text(f"a photo of a {w}") for w in words])
            sorting = sorting.filtered(without=ids[~kept].tolist())
            yield Task(sorting, ids[kept], truth[kept], field.views()[WHOLE][kept], texts)


def answer(task: Task, count: int) -> None:
    classes, places = task.sorting.classes, dict(zip(task.ids.tolist(), task.truth, strict=True))
    task.sorting.mark({hit.id: classes[places[hit.id]] for hit in task.sorting.suggest(count)})


def ours(task: Task) -> Iterator[tuple[float, float]]:
    """The share of pictures that are wrong, and the share that the product says are."""
    classes = task.sorting.classes
    for size in task.rounds():
        if size:
            answer(task, size)
            continue
        labels = task.sorting.labels()
        wrong = [labels[i] != classes[own] for i, own in zip(task.ids, task.truth, strict=True)]
        yield np.mean(wrong), sum(each.wrong for each in task.sorting.counts()) / len(wrong)


class Peer:
    def __init__(self, vectors: np.ndarray, texts: np.ndarray) -> None:
        self._vectors, self._texts = vectors, unit_rows(texts) - unit_rows(texts).mean(axis=0)
        self.rows, self.answers = np.empty(0, int), np.empty(0, int)

    def chances(self) -> np.ndarray:
        known = np.vstack([self._texts, self._vectors[self.rows]])
        classes = np.r_[np.arange(len(self._texts)), self.answers]
        model = LogisticRegression(alpha=1 / 100, max_iter=300).fit(known, classes)
        return model.predict_proba(self._vectors)

    def ask(self, count: int, truth: np.ndarray) -> None:
        second, first = np.partition(self.chances(), -2, axis=1)[:, -2:].T
        margins = first - second
        margins[self.rows] = np.inf
        asked = np.argpartition(margins, count)[:count]
        self.rows, self.answers = np.r_[self.rows, asked], np.r_[self.answers, truth[asked]]


def centred(vectors: np.ndarray) -> np.ndarray:
    units = unit_rows(vectors)
    units -= units.mean(axis=0)
    return units


def theirs(task: Task) -> Iterator[float]:
    peer = Peer(centred(task.vectors), task.texts)
    for size in task.rounds():
        if size:
            peer.ask(size, task.truth)
            continue
        labels = peer.chances().argmax(axis=1)
        labels[peer.rows] = peer.answers
        yield np.mean(labels != task.truth)


def derive(data: Path, work: Path) -> dict[str, float]:
    signs, is_right, weights = [], [], []
    for name in TUNING:
        with open_task(data, work, name) as task:
            for size in task.rounds((0, 0.01, 0.025, 0.05, 0.1, 0.2)):
                if size:
                    answer(task, size)
                    continue
                found = task.sorting._sorted()
                rows = np.array([*map(found.store.images.rows_of(task.ids).get, task.ids)])
                is_open = ~np.isin(rows, found.ranking.named)
                points = found.ranking.corpus.images.points(rows[is_open])
                guesses = found.ranking.model.guess(points)
                signs.append(guesses.signs)
                is_right.append(guesses.best == task.truth[is_open])
                weights.append(np.full(len(points), 1000 / len(rows)))
    model = LogisticRegression(fit_intercept=False)
    model.fit(np.vstack(signs), np.concatenate(is_right), np.concatenate(weights))
    return dict(zip(SURENESS, model.coef_[0].round(2).tolist(), strict=True))


def time_rounds(data: Path, work: Path, images: int, classes: int = 30, rounds: int = 20) -> None:
    """Grocery's first classes, repeated with noise."""
    grocery, random = load(data, "grocery"), np.random.default_rng(0)
    own = np.flatnonzero(grocery.labels[:classes].any(axis=0))
    sources = random.choice(own, images)
    vectors, truth = unit_rows(grocery.vectors)[sources], grocery.labels.argmax(axis=0)[sources]
    for block in np.array_split(vectors, 100):
        block += 0.01 * random.standard_normal(block.shape, np.float32)
    with Collection(work / f"{images}-classes.rarefind", "external") as photos:
        if not len(photos):
            photos.add_vectors([*map(str, range(images))], vectors)
        names = [f"{time.time()} {number}" for number in range(classes)]
        sorting = photos.sort(dict(zip(names, grocery.texts, strict=False)), names[0])
        peer, seconds = Peer(centred(vectors), grocery.texts[:classes]), []
        hits = sorting.suggest(ROUND)
        for _ in range(rounds):
            began = time.perf_counter()
            sorting.mark({hit.id: names[truth[int(hit.id)]] for hit in hits})
            hits, _ = sorting.suggest(ROUND), sorting.counts()
            middle = time.perf_counter()
            peer.ask(ROUND, truth)
            seconds.append((middle - began, time.perf_counter() - middle))
    own, other = np.mean(seconds, axis=0)
    print(f"A round among {images:,}: {own:.3f} s against {other:.3f} s, {other / own:.1f}x")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="where collections are kept")
    parser.add_argument("--derive", action="store_true", help="fit and print SURENESS")
    parser.add_argument("--tuning", action="store_true", help="report the tuning sets")
    parser.add_argument("--time", type=int, metavar="IMAGES", help="time rounds among so many")
    arguments = parser.parse_args()
    if arguments.derive:
        return print(derive(arguments.data, arguments.work))
    if arguments.time:
        return time_rounds(arguments.data, arguments.work, arguments.time)
    rows = []
    for name in TUNING if arguments.tuning else REPORTED:
        with open_task(arguments.data, arguments.work, name) as task:
            columns = [*theirs(task)], *zip(*ours(task), strict=True)
        rows.append([name, *(" / ".join(f"{x:.3f}" for x in column) for column in columns)])
    print(f"Wrong after answers for {' / '.join(f'{share:.0%}' for share in SHARES)}\n")
    return print(markdown_table(["", "peer", "rarefind", "rarefind's estimate"], rows))


if __name__ == "__main__":
    main()
