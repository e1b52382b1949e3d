"""A sorting as one request sees it, through its filters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rarefind.catalog.events import Events
from rarefind.catalog.records import ImageInfo, describe
from rarefind.common.arrays import Doubles, Mask, Rows, RowsLike, highest, mask_of
from rarefind.estimators.feedback.classes import POOL
from rarefind.ranking.classes import ClassRanking
from rarefind.results.results import Hit, as_hits, checked_count
from rarefind.retrieval.corpus import NO_REGION
from rarefind.retrieval.members import fit_in_memory
from rarefind.retrieval.point_set import LARGE_SAMPLE_SIZE
from rarefind.retrieval.scores import Scored
from rarefind.store import SearchRecord, Store

Label = str | list[str] | None
"""A class, a list for an image that is in several, or None for one that fits none."""
NONE = -1
"""In place of a class's number."""
_LEAST_CANDIDATES = 500


@dataclass(frozen=True)
class Guess(Hit):
    """A hit whose `score` and `probability` are the chance that its `label` is right."""

    label: Label = field(kw_only=True)


@dataclass(frozen=True)
class GuessStack(Guess, ImageInfo):
    """`frames` are the ids that it stands for: those of its event that have the same label."""

    frames: list[str] = field(kw_only=True)


@dataclass(frozen=True)
class ClassCount:
    """In a large collection, all but `named` are estimates from a sample."""

    name: str | None
    """None for the images that fit no class."""
    key: str | None
    images: int
    named: int
    """Those of them that a person has named."""
    wrong: float
    """How many of the others are probably in the wrong class."""


class Judged(NamedTuple):
    rows: Rows
    members: Mask
    best: Rows
    sureness: Doubles

    def where(self, which: Mask | Rows | slice) -> Judged:
        return Judged(*(column[which] for column in self))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Sorted:
    store: Store
    ranking: ClassRanking
    events: Events
    allowed: Mask
    folder: str | None
    best_rows: Callable[[SearchRecord, int], Rows]
    """A concept's best unmarked images, which finds a class that is too rare for a sample."""

    def among(self, rows: RowsLike) -> Sorted:
        return replace(self, allowed=self.allowed & mask_of(rows, len(self.allowed)))

    def everything(self, place: int | None = None) -> Judged:
        """All the allowed images of one class, or of every class."""
        present = self.ranking.corpus.images.members.rows
        judged = Judged(present, *self.ranking.everything).where(self.allowed[present])
        return judged if place is None else judged.where(judged.members[:, place])

    def labels(self) -> dict[str, Label]:
        judged = self.everything()
        return dict(zip(self.store.images.ids(judged.rows), self._labels(judged), strict=True))

    def suggest(self, count: int) -> list[Guess]:
        return self.hits(self._suggested(checked_count(count), self._pool[0]))

    def counts(self) -> list[ClassCount]:
        (pool, copies), named = self._pool, self._named.members.sum(axis=0)
        classes = [*self.ranking.classes, None]
        wrong = copies * np.bincount(pool.best, 1 - pool.sureness, len(classes))
        images = named + (copies * pool.members.sum(axis=0)).round().astype(np.int64)
        names = [each.name if each else None for each in classes]
        keys = [each.key if each else None for each in classes]
        numbers = images.tolist(), named.tolist(), wrong.round(1).tolist()
        return list(map(ClassCount, names, keys, *numbers, strict=True))

    def page(
        self, place: int | None, count: int, seen: Sequence[int], *, named: bool, by_event: bool
    ) -> list[GuessStack]:
        """One class, least sure first; or with no `place`, the images most worth naming."""
        found = self._named if named else self._candidates(place, len(seen) + count)
        if place is not None:
            found = found.where(found.members[:, place])

        def stack_of(rows: RowsLike) -> Rows:
            return self.events.of(rows) if by_event else np.array(rows, np.int64)

        found = found.where(~np.isin(stack_of(found.rows), stack_of(seen)))
        found = found.where(np.argsort(found.sureness, kind="stable"))
        found = found.where(np.sort(np.unique(stack_of(found.rows), return_index=True)[1]))
        is_asked = place is None and not named
        shown = self._suggested(count, found) if is_asked else found.where(slice(count))
        frames = self._alike_frames(shown, named) if by_event else [*shown.rows[:, None]]
        return self._stacks(shown, frames)

    def frames(self, rows: Sequence[int]) -> list[GuessStack]:
        """Oldest first."""
        ordered = self.events.in_order(rows[0], mask_of(rows, len(self.allowed))) if rows else rows
        judged = self._judged(np.array(ordered, np.int64))
        return self._stacks(judged, [*judged.rows[:, None]])

    def _stacks(self, shown: Judged, frames: Sequence[Rows]) -> list[GuessStack]:
        images = describe(self.store, self.events, shown.rows)
        return [
            GuessStack(**vars(image) | vars(hit), frames=self.store.images.ids(own))
            for hit, image, own in zip(self.hits(shown), images, frames, strict=True)
        ]

    @cached_property
    def _open(self) -> Mask:
        return self.allowed & ~mask_of(self.ranking.named, len(self.allowed))

    @cached_property
    def _named(self) -> Judged:
        rows = self.ranking.named[self.allowed[self.ranking.named]]
        members = self.ranking.answers(rows)
        return Judged(rows, members, members.argmax(axis=1), np.ones(len(rows)))

    @cached_property
    def _pool(self) -> tuple[Judged, float]:
        """The open images, or a sample of them, and for how many each stands."""
        images, count = self.ranking.corpus.images, int(np.count_nonzero(self._open))
        if fit_in_memory(count, images.vectors):
            return self._judged(np.flatnonzero(self._open)), 1
        rows, points = images.large_sample
        if 2 * np.count_nonzero(self._open[rows]) > len(rows):
            pool = Judged(rows, *self.ranking.guess(rows, points)).where(self._open[rows])
        else:
            pool = self._judged(images.members.sample(LARGE_SAMPLE_SIZE, self._open))
        return pool, count / len(pool.rows)

    def _judged(self, rows: Rows) -> Judged:
        return Judged(rows, *self.ranking.guess(rows))

    def _candidates(self, place: int | None, depth: int) -> Judged:
        pool, copies = self._pool
        if copies == 1 or place is None or place == NONE:
            return pool
        best = self.best_rows(self.ranking.classes[place], max(2 * depth, _LEAST_CANDIDATES))
        more = self._judged(np.setdiff1d(best[self._open[best]], pool.rows))
        return Judged(*map(np.concatenate, zip(pool, more, strict=True)))

    def _suggested(self, count: int, pool: Judged) -> Judged:
        pool = pool.where(highest(-pool.sureness, max(POOL, count)))
        points = self.ranking.corpus.images.points(pool.rows[:POOL])
        chosen = self.ranking.model.worth_asking(points, 1 - pool.sureness[:POOL], min(count, 100))
        return pool.where(np.r_[chosen, np.delete(np.arange(len(pool.rows)), chosen)][:count])

    def _alike_frames(self, shown: Judged, named: bool) -> list[Rows]:
        """An answer for an animal must not go to the empty frames of its burst."""
        events = self.events.members(shown.rows, self.allowed & (self._open != named))
        frames = self._judged(np.concatenate([shown.rows[:0], *events]))
        is_still = self.ranking.corpus.images.stored.is_still
        stacks, start = [], 0
        for own, row, members in zip(events, shown.rows, shown.members, strict=True):
            is_alike = (frames.members[start : (start := start + len(own))] == members).all(axis=1)
            stacks.append(own[(is_alike & (is_still[own] == is_still[row])) | (own == row)])
        return stacks

    def _labels(self, judged: Judged) -> list[Label]:
        names = np.array([each.name for each in self.ranking.classes] + [None], object)
        labels: list[Label] = names[judged.best].tolist()
        for place in np.flatnonzero(judged.members.sum(axis=1) > 1):
            labels[place] = names[judged.members[place]].tolist()
        return labels

    def hits(self, judged: Judged) -> list[Guess]:
        rows, sureness = judged.rows, judged.sureness
        scored = Scored(rows, sureness.astype(np.float32), np.full_like(rows, NO_REGION))
        hits = as_hits(self.store, self.ranking.corpus, self.folder, scored, sureness)
        is_named = np.isin(rows, self.ranking.named).tolist()
        return [
            Guess(**vars(replace(hit, mark=True) if named else hit), label=label)
            for hit, label, named in zip(hits, self._labels(judged), is_named, strict=True)
        ]
