"""From a query and its marks to the vectors that teach, choosing among any regions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rarefind.ranking.gallery import WHOLE, Gallery
from rarefind.ranking.model import Model
from rarefind.ranking.regression import Evidence, regress
from rarefind.ranking.retrieval import Retrieval
from rarefind.ranking.space import Floats, Mask, Points, Rows
from rarefind.store import Box

MOST_MARKS_FITTED = 50_000


@dataclass(frozen=True, eq=False)
class Query:
    text: Floats | None
    """The vector of a text."""
    examples: Floats
    example_rows: Rows
    """The rows of those examples that are images of the collection."""
    carried: Floats
    """The vectors of marks that were made in another collection."""
    carried_relevant: Mask


@dataclass(frozen=True, eq=False)
class Answers:
    """The marks that count in a search, oldest first."""

    rows: Rows
    relevant: Mask
    boxes: Mapping[int, Box] = field(default_factory=dict)
    """For some yes rows, the part of the picture that was meant."""
    drawn: Mapping[int, Floats] = field(default_factory=dict)
    """The vectors of those boxes, where they are known."""

    def __getitem__(self, which: Rows | Mask) -> "Answers":
        return replace(self, rows=self.rows[which], relevant=self.relevant[which])

    @cached_property
    def by_row(self) -> dict[int, bool]:
        return dict(zip(self.rows.tolist(), self.relevant.tolist(), strict=True))

    def thinned(self, count: int = MOST_MARKS_FITTED) -> "Answers":
        """At most `count` marks, evenly spread. The rarer answer is the last to lose any."""
        if len(self.rows) <= count:
            return self
        rare, common = sorted(map(np.flatnonzero, (self.relevant, ~self.relevant)), key=len)
        room = min(len(rare), count // 2)
        kept = [
            places[np.linspace(0, len(places) - 1, size).astype(np.int64)]
            for places, size in ((rare, room), (common, count - room))
        ]
        return self[np.sort(np.concatenate(kept))]


class Teachers:
    """The query's examples and carried marks, then one view of each mark, then further no views.

    `regions` is each mark's view, or WHOLE. A no teaches from its `other_regions` entry as well.
    """

    def __init__(
        self, gallery: Gallery, query: Query, answers: Answers, regions: Rows, other_regions: Rows
    ) -> None:
        self._gallery = gallery
        further = ~answers.relevant & (other_regions != regions)
        self._views = (
            np.r_[answers.rows, answers.rows[further]],
            np.r_[regions, other_regions[further]],
        )
        self._given = np.concatenate([query.examples, query.carried])
        self.marks = slice(len(self._given), len(self._given) + len(regions))
        """Where each mark's own view is."""
        drawn = np.flatnonzero(np.isin(answers.rows, list(answers.drawn)))
        self._drawn = {self.marks.start + at: answers.drawn[answers.rows[at]] for at in drawn}

        points = Points.join([gallery.space.points(self._given), gallery.points(*self._views)])
        if self._drawn:
            points[np.array([*self._drawn])] = gallery.space.points(
                np.array([*self._drawn.values()])
            )
        examples = np.ones(len(query.examples), bool)
        relevant = np.r_[
            examples, query.carried_relevant, answers.relevant, answers.relevant[further]
        ]
        self.evidence = Evidence(points, relevant, len(examples))

    def vectors(self) -> Floats:
        """The evidence as the encoder gave it, which any space can use."""
        vectors = np.concatenate([self._given, self._gallery.vectors(*self._views)])
        for place, vector in self._drawn.items():
            vectors[place] = vector
        return vectors

    def is_image(self) -> Mask:
        """Which points are whole images of the collection."""
        is_image: Mask = np.r_[np.zeros(len(self._given), bool), self._views[1] == WHOLE]
        is_image[list(self._drawn)] = False
        return is_image


def gather_teachers(
    gallery: Gallery, query: Query, answers: Answers, prior: Callable[[Evidence], Model]
) -> Teachers:
    """A yes teaches from its drawn or best region, and a no from those that mislead most."""
    whole = np.full_like(answers.rows, WHOLE)
    if not len(gallery.regions) or not gallery.region_counts[answers.rows].any():
        return Teachers(gallery, query, answers, whole, whole)

    def best_regions(teachers: Teachers, rows: Rows) -> Rows:
        model = regress(prior(teachers.evidence), teachers.evidence).model
        return Retrieval(gallery, replace(model, known=model.known & False)).of(rows).regions

    has_query = query.text is not None or len(query.examples) or query.carried_relevant.any()
    sure = np.isin(answers.rows, list(answers.drawn))
    if not has_query and not sure.any():
        sure[:] = True
    first = best_regions(
        Teachers(gallery, query, answers[sure], whole[sure], whole[sure]), answers.rows
    )
    # A yes would vouch for whichever region it taught from, so the other half chooses for it.
    second = first.copy()
    halves = np.cumsum(answers.relevant) % 2 == 0
    for half in halves, ~halves:
        rest = ~(half & answers.relevant)
        teachers = Teachers(gallery, query, answers[rest], first[rest], first[rest])
        second[half] = best_regions(teachers, answers.rows[half])
    return Teachers(gallery, query, answers, np.where(answers.relevant, second, first), second)
