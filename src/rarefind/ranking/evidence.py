"""From a query and its marks to the vectors that teach, choosing among any regions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rarefind.ranking.gallery import WHOLE, Gallery
from rarefind.ranking.model import Model
from rarefind.ranking.regression import Evidence, regress
from rarefind.ranking.retrieval import Retrieval
from rarefind.ranking.space import Floats, Mask, Rows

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
    drawn: Mapping[int, Floats] = field(default_factory=dict)
    """For some yes rows, the vector of the part of the picture that was meant."""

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


@dataclass(frozen=True, eq=False)
class Teachers:
    """The query's examples, then its carried marks, one view of each mark, and further no views."""

    vectors: Floats
    evidence: Evidence
    marks: slice
    """Where the views of the marks are."""
    regions: Rows
    """Which region each of those is, or WHOLE."""


def gather_teachers(
    gallery: Gallery, query: Query, answers: Answers, prior: Callable[[Evidence], Model]
) -> Teachers:
    """A yes teaches from its drawn or best region, and a no from those that mislead most."""
    whole = np.full_like(answers.rows, WHOLE)
    if not len(gallery.regions) or not gallery.region_counts[answers.rows].any():
        return _teachers(gallery, query, answers, whole, whole)

    def best_regions(teachers: Teachers, rows: Rows) -> Rows:
        model = regress(prior(teachers.evidence), teachers.evidence).model
        return Retrieval(gallery, replace(model, known=model.known & False)).of(rows).regions

    has_query = query.text is not None or len(query.examples) or query.carried_relevant.any()
    sure = np.isin(answers.rows, list(answers.drawn))
    if not has_query and not sure.any():
        sure[:] = True
    first = best_regions(
        _teachers(gallery, query, answers[sure], whole[sure], whole[sure]), answers.rows
    )
    # A yes would vouch for whichever region it taught from, so the other half chooses for it.
    second = first.copy()
    halves = np.cumsum(answers.relevant) % 2 == 0
    for half in halves, ~halves:
        rest = ~(half & answers.relevant)
        teachers = _teachers(gallery, query, answers[rest], first[rest], first[rest])
        second[half] = best_regions(teachers, answers.rows[half])
    return _teachers(gallery, query, answers, np.where(answers.relevant, second, first), second)


def _teachers(
    gallery: Gallery, query: Query, answers: Answers, regions: Rows, other_regions: Rows
) -> Teachers:
    marked = gallery.vectors(answers.rows, regions)
    for place in np.flatnonzero(np.isin(answers.rows, list(answers.drawn))):
        marked[place] = answers.drawn[int(answers.rows[place])]
    further = ~answers.relevant & (other_regions != regions)
    others = gallery.vectors(answers.rows[further], other_regions[further])
    vectors = np.concatenate([query.examples, query.carried, marked, others])
    examples, start = len(query.examples), len(query.examples) + len(query.carried)
    relevant = np.concatenate(
        [
            np.ones(examples, bool),
            query.carried_relevant,
            answers.relevant,
            further[further] & False,
        ]
    )
    evidence = Evidence(gallery.space.points(vectors), relevant, examples)
    return Teachers(vectors, evidence, slice(start, start + len(marked)), regions)
