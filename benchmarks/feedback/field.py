"""Searches in field pictures, scored on groups of pictures that the user never marks.

    python -m benchmarks.feedback.field [DATA] --work FOLDER

Each set's pictures are indexed with no option, and gtsdb's also with tiles. A concept is a label on
12 or more pictures, and a group is a burst or the exposures of one object. For each seed the
concept's groups are dealt alternately to two sides, and all others at random. Ten suggestions a
round are marked on one side, and average precision is taken on the other. A search starts from
"a photo of a WORD", or from a random example. Concepts are sorted by name: those of even index were
used for tuning, and the others are held out.
"""

import csv
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.feedback.methods import PEERS, ROUND, Start
from benchmarks.papers.data import argument_parser, markdown_table
from rarefind import Collection
from rarefind.estimators.feedback.views import PART, TEXTURE, WHOLE
from rarefind.estimators.kernel import unit_rows
from rarefind.metrics import average_precision

SETS = ("missouri", "magnetic-tile", "gtsdb", "gtsdb-tiles")
HALVES = ("tuning", "held out")
NO_CONCEPT = {"empty", "free"}
FEWEST_PICTURES = 12
MARKS = (20, 50, 100)


@dataclass(frozen=True, eq=False)
class FieldSet:
    photos: Collection
    ids: list[str]
    groups: np.ndarray
    texts: np.ndarray
    labels: np.ndarray
    """(n_concepts, n_pictures)"""

    @classmethod
    def open(cls, data: Path, work: Path, name: str) -> FieldSet:
        folder = data / name.removesuffix("-tiles")
        with open(folder / "labels.csv", encoding="utf-8") as file:
            boxes = list(csv.DictReader(file))
        groups = {box["path"]: int(box["group"]) for box in boxes}
        shown = {(box["path"], box["label"]) for box in boxes}
        words = np.array(sorted({box["label"] for box in boxes} - NO_CONCEPT))
        labels = np.array([[(path, word) in shown for path in groups] for word in words])
        kept = labels.sum(axis=1) >= FEWEST_PICTURES
        photos = Collection(work / f"{name}.rarefind")
        if not len(photos):
            photos.index(folder / "images", tiles=name.endswith("-tiles"))
        ids = [image.id for image in photos.describe([folder / path for path in groups])]
        texts = np.array([photos.encoder.encode_text(f"a photo of a {w}") for w in words[kept]])
        return cls(photos, ids, np.array([*groups.values()]), texts, labels[kept])

    def views(self) -> dict[str, np.ndarray]:
        """Each picture's stored views. Its part is its close-up, or the mean of its tiles."""
        corpus = self.photos._searchers.current.corpus
        rows = np.array([corpus.snapshot.present_rows[self.photos.ids.index(i)] for i in self.ids])
        views = dict(corpus.images.stored[rows].read().vectors)
        if PART in views:
            views[PART] = np.where(views[PART].any(axis=1)[:, None], views[PART], views[WHOLE])
        if len(corpus.regions.vectors):
            tiles = (corpus.regions.vectors[corpus.regions_of(row)] for row in rows[:, None])
            views[PART] = np.array([unit_rows(each).sum(axis=0) for each in tiles])
        return views


class Rarefind:
    """The shipped product, through its public API alone."""

    def __init__(self, data: FieldSet, start: Start) -> None:
        self._ids, self._rows = np.array(data.ids), {id: row for row, id in enumerate(data.ids)}
        self._order = [*map({id: at for at, id in enumerate(data.photos.ids)}.get, data.ids)]
        query = {"vector": start} if isinstance(start, np.ndarray) else {"like": data.ids[start]}
        self.search = data.photos.search(**query)

    def ask(self, allowed: np.ndarray) -> np.ndarray:
        hits = self.search.suggest(ROUND, among=self._ids[allowed].tolist())
        return np.array([self._rows[hit.id] for hit in hits])

    def tell(self, rows: np.ndarray, answers: np.ndarray) -> None:
        self.search.mark(self._ids[rows[answers]].tolist(), self._ids[rows[~answers]].tolist())

    def scores(self) -> np.ndarray:
        return self.search.scores()[self._order]


def peers(views: dict[str, np.ndarray]) -> Iterator[Callable]:
    """Each peer on some views side by side. A text is repeated for those that can read it."""
    vectors = unit_rows(np.hstack([unit_rows(each) for each in views.values()]))

    def begin(peer: Callable, start: Start) -> object:
        if isinstance(start, np.ndarray):
            start = np.concatenate([start * (view != TEXTURE) for view in views])
        return peer(vectors, start)

    return (partial(begin, peer) for peer in PEERS.values())


def run(data: FieldSet, method: Callable, half: str, from_text: bool, trials: int) -> np.ndarray:
    """The mean average precision after each of MARKS."""
    concepts, figures = range(HALVES.index(half), len(data.labels), 2), []
    for concept in concepts:
        truth = data.labels[concept]
        for seed in range(math.ceil(trials / len(concepts))):
            random = np.random.default_rng([concept, seed])
            sides = random.integers(2, size=data.groups.max() + 1)
            own = random.permutation(np.unique(data.groups[truth]))
            sides[own] = np.arange(len(own)) % 2
            allowed, scored = sides[data.groups] == 0, sides[data.groups] == 1
            example = int(random.choice(np.flatnonzero(truth & allowed)))
            allowed[example] = from_text
            search = method(data.texts[concept] if from_text else example)
            for marks in range(ROUND, MARKS[-1] + 1, ROUND):
                rows = search.ask(allowed)
                search.tell(rows, truth[rows])
                allowed[rows] = False
                if marks in MARKS:
                    figures.append(average_precision(truth[scored], search.scores()[scored]))
    return np.reshape(figures, (-1, len(MARKS))).mean(axis=0)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="where collections are kept")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--half", choices=HALVES, default=HALVES[1])
    parser.add_argument("--trials", type=int, default=32, help="for each set and start")
    arguments = parser.parse_args()
    rows = []
    for name in arguments.sets:
        data = FieldSet.open(arguments.data, arguments.work, name)
        views = data.views()
        columns = [[partial(Rarefind, data)], [*peers({WHOLE: views[WHOLE]})], [*peers(views)]]
        for start in "text", "example":
            measure = partial(
                run, half=arguments.half, from_text=start == "text", trials=arguments.trials
            )
            best = (np.max([measure(data, each) for each in column], axis=0) for column in columns)
            rows.append([f"{name}, {start}", *(" / ".join(f"{x:.3f}" for x in b) for b in best)])
    print(f"MAP after {' / '.join(map(str, MARKS))} marks, on the {arguments.half} concepts\n")
    print(markdown_table(["", "rarefind", "best peer", "best peer on the same views"], rows))


if __name__ == "__main__":
    main()
