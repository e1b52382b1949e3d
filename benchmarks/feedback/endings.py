"""Searches of every kind that the count must hold for, each marked truthfully to its end."""

import csv
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.feedback.data import SETS, Labelled, load
from benchmarks.feedback.field import HALVES, FieldSet
from rarefind import Collection, Search
from rarefind.encoders import load_encoder

FIELD_SETS = ("missouri", "magnetic-tile")
ABSENT_IN_FIELD = tuple(f"absent in {name}" for name in FIELD_SETS)
KINDS = (
    *SETS,
    *FIELD_SETS,
    "scarce",
    "broad",
    "common",
    "imported",
    "copies",
    "filtered",
    "absent",
    *ABSENT_IN_FIELD,
)
_BROAD = 100
"""corel5k's broad keywords are on more images than this."""


@dataclass(frozen=True, eq=False)
class Case:
    kind: str
    search: Search
    wanted: set[str]
    """The ids of the matches that pass its filters."""
    by_suggestions: bool
    """Whether its user marks suggestions, or else the best results."""

    @property
    def found(self) -> int:
        return len(self.wanted.intersection(self.search.marks))

    @property
    def left(self) -> int:
        return len(self.wanted) - self.found

    def answer(self, ids: list[str]) -> None:
        self.search.mark(
            [i for i in ids if i in self.wanted], [i for i in ids if i not in self.wanted]
        )

    def rounds(self, most: int) -> Iterator[int]:
        """Yields the number of answers: 0, and then after each page of 10, and later of 20."""
        yield (answers := 0)
        while answers < most:
            size = 10 if answers < 60 else 20
            ask = self.search.suggest if self.by_suggestions else self.search.top
            hits = ask(size) if self.by_suggestions else ask(size, unmarked=True)
            if not hits:
                return
            self.answer([hit.id for hit in hits])
            yield (answers := answers + len(hits))


class Cases:
    """Those of one half of the concepts. Starts, and ways of marking, take turns."""

    def __init__(self, data: Path, work: Path, half: str) -> None:
        self._data, self._work, self._first = data, work, HALVES.index(half)
        self._sets = [load(data, name) for name in SETS]

    def of(self, kind: str) -> Iterator[Case]:
        self._kind, self._random, self._turn = kind, np.random.default_rng(self._first), 0
        if kind in (*FIELD_SETS, *ABSENT_IN_FIELD):
            yield from self._field(kind.removeprefix("absent in "))
        elif kind == "broad":
            yield from self._broad()
        else:
            for data in self._sets:
                if kind == data.name:
                    yield from self._plain(data)
                elif kind not in SETS:
                    yield from getattr(self, f"_{kind}")(data)

    def _concepts(self, data: Labelled | FieldSet, step: int = 2) -> range:
        return range(self._first, len(data.labels), step)

    def _case(
        self, photos: Collection, ids, truth: np.ndarray, text: np.ndarray, **filters
    ) -> Case:
        self._turn += 1
        wanted = np.array(ids)[truth].tolist()
        from_example = wanted and self._turn % 2
        query = {"like": str(self._random.choice(wanted))} if from_example else {"vector": text}
        return Case(self._kind, photos.search(**query, **filters), set(wanted), self._turn % 4 < 2)

    def _each(self, data: Labelled, concepts, repeats: int = 1) -> Iterator[Case]:
        with data.collection() as photos:
            for concept in np.repeat(concepts, repeats):
                yield self._case(photos, photos.ids, data.labels[concept], data.texts[concept])

    def _plain(self, data: Labelled) -> Iterator[Case]:
        yield from self._each(data, self._concepts(data), 2)

    def _field(self, name: str) -> Iterator[Case]:
        """In a copy of the indexed set: each concept eight times, or else grocery's texts."""
        FieldSet.open(self._data, self._work, name).photos.close()
        with tempfile.TemporaryDirectory() as copy:
            shutil.copytree(self._work / f"{name}.rarefind", Path(copy, f"{name}.rarefind"))
            data = FieldSet.open(self._data, Path(copy), name)
            queries = [(data.labels[c], data.texts[c]) for c in np.repeat(self._concepts(data), 8)]
            if self._kind in ABSENT_IN_FIELD:
                nowhere, grocery = np.zeros(len(data.ids), bool), self._sets[1]
                queries = [(nowhere, grocery.texts[c]) for c in self._concepts(grocery, 4)]
            with data.photos as photos:
                for truth, text in queries:
                    yield self._case(photos, data.ids, truth, text)

    def _scarce(self, data: Labelled) -> Iterator[Case]:
        """3 to 13 matches, in all of the set, a half or a fifth."""
        for part, share in enumerate((1, 0.5, 0.2)):
            concepts = self._concepts(data)[part::3]
            kept = (self._random.random(len(data.vectors)) < share) & ~data.labels[concepts].any(
                axis=0
            )
            for own in map(np.flatnonzero, data.labels[concepts]):
                kept[self._random.permutation(own)[: self._random.integers(3, 14)]] = True
            yield from self._each(data.rows(kept), concepts)

    def _broad(self) -> Iterator[Case]:
        """corel5k's keywords such as "water", on 100 to 1,100 images."""
        with open(self._data / "corel5k" / "labels.csv", encoding="utf-8") as file:
            tags = [row["keywords"].split(";") for row in csv.DictReader(file)]
        counts, encoder = Counter(word for own in tags for word in own), load_encoder("siglip2")
        words = sorted(word for word, count in counts.items() if count > _BROAD)
        labels = np.array([[word in own for own in tags] for word in words])
        texts = np.array([encoder.encode_text(f"a photo of {word}") for word in words])
        data = replace(self._sets[0], labels=labels, texts=texts)
        yield from self._each(data, self._concepts(data))

    def _common(self, data: Labelled) -> Iterator[Case]:
        """A tenth to a half of a small collection."""
        for concept in self._concepts(data, 6):
            truth = data.labels[concept]
            share = self._random.uniform(1, 9) * truth.mean()
            yield from self._each(
                data.rows(truth | (self._random.random(len(truth)) < share)), [concept]
            )

    def _imported(self, data: Labelled) -> Iterator[Case]:
        """Some of the matches come as labels, with no other labels, 40 or 200."""
        with data.collection() as photos:
            for concept in self._concepts(data, 4):
                case = self._case(photos, photos.ids, data.labels[concept], data.texts[concept])
                others = sorted({*photos.ids} - case.wanted)
                yes = self._random.permutation(sorted(case.wanted))
                yes = yes[: round(len(yes) * self._random.choice([0.15, 0.4, 0.7]))]
                no = self._random.permutation(others)[: self._random.choice([0, 0, 40, 200])]
                case.search.mark(yes.tolist(), no.tolist(), origin="import")
                yield case

    def _copies(self, data: Labelled) -> Iterator[Case]:
        """A third of the set, with each image three times."""
        third = np.flatnonzero(self._random.random(len(data.vectors)) < 1 / 3)
        yield from self._each(data.rows(np.repeat(third, 3)), self._concepts(data, 6))

    def _filtered(self, data: Labelled) -> Iterator[Case]:
        """The search sees a third of the collection."""
        passes = self._random.random(len(data.vectors)) < 1 / 3
        with data.collection() as photos:
            others = np.array(photos.ids)[~passes].tolist()
            for concept in self._concepts(data, 6):
                truth = data.labels[concept] & passes
                yield self._case(photos, photos.ids, truth, data.texts[concept], without=others)

    def _absent(self, data: Labelled) -> Iterator[Case]:
        """The other set's texts, and the set's own once their matches are taken out."""
        [other] = (each for each in self._sets if each is not data)
        foreign = replace(
            data, texts=other.texts, labels=np.zeros((len(other.texts), len(data.vectors)), bool)
        )
        yield from self._each(foreign, self._concepts(other, 6))
        concepts = self._concepts(data, 6)
        yield from self._each(data.rows(~data.labels[concepts].any(axis=0)), concepts)
