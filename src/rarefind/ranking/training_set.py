"""From a query and its marks to the vectors that teach, choosing among any regions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rarefind.estimators.feedback.model import Model
from rarefind.estimators.feedback.regression import Evidence, regress
from rarefind.estimators.space import Floats, Mask, Points, Rows
from rarefind.retrieval.corpus import WHOLE, Gallery
from rarefind.retrieval.retrieval import Retrieval
from rarefind.store import Box

MOST_MARKS_FITTED = 50_000
COMPARABLE = 0.5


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

    @cached_property
    def is_drawn(self) -> Mask:
        return np.isin(self.rows, list(self.drawn))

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
    """The query's examples and carried marks, then one view of each mark, then further views.

    `regions` has each mark's view, or WHOLE. Each of `further` is some marks, by their places, and
    another view of each.
    """

    def __init__(
        self,
        gallery: Gallery,
        query: Query,
        answers: Answers,
        regions: Rows,
        further: Sequence[tuple[Rows, Rows]] = (),
    ) -> None:
        self._gallery = gallery
        places, regions = map(
            np.concatenate, zip((np.arange(len(regions)), regions), *further, strict=True)
        )
        self._views = answers.rows[places], regions
        self._given = np.concatenate([query.examples, query.carried])
        self.marks = slice(len(self._given), len(self._given) + len(answers.rows))
        """Where each mark's own view is."""
        drawn = np.flatnonzero(answers.is_drawn)
        self._drawn = {self.marks.start + at: answers.drawn[answers.rows[at]] for at in drawn}

        points = Points.join([gallery.space.points(self._given), gallery.points(*self._views)])
        if self._drawn:
            drawn_vectors = np.array(list(self._drawn.values()))
            points[self.marks.start + drawn] = gallery.space.points(drawn_vectors)
        examples = np.ones(len(query.examples), bool)
        relevant = np.concatenate([examples, query.carried_relevant, answers.relevant[places]])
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
    """A yes teaches from its drawn or best region, and a no from those that mislead most.

    The whole picture teaches too where it answers the query nearly as well as its best region.
    """
    whole = np.full_like(answers.rows, WHOLE)
    if not len(gallery.regions) or not gallery.region_counts[answers.rows].any():
        return Teachers(gallery, query, answers, whole)

    def taught_by(which: Mask, regions: Rows) -> Retrieval:
        evidence = Teachers(gallery, query, answers[which], regions[which]).evidence
        model = regress(prior(evidence), evidence).model
        return Retrieval(gallery, replace(model, known=np.zeros_like(model.known)))

    has_query = query.text is not None or len(query.examples) or query.carried_relevant.any()
    is_sure = answers.is_drawn | (not has_query and not answers.is_drawn.any())
    by_query = taught_by(is_sure, whole)
    first = by_query.of(answers.rows)

    # A yes would vouch for whichever region it taught from, so the other half chooses for it.
    chosen = first.regions.copy()
    is_odd = np.cumsum(answers.relevant) % 2 == 1
    for half in is_odd, ~is_odd:
        by_others = taught_by(~(half & answers.relevant), first.regions)
        chosen[half] = by_others.of(answers.rows[half]).regions

    handicaps = by_query.handicaps(answers.rows)
    whole_scores = by_query.views(gallery.images, answers.rows).scores + handicaps
    is_comparable = whole_scores > COMPARABLE * (first.scores + handicaps)
    also_whole = np.flatnonzero(is_comparable & (chosen != WHOLE) & ~answers.is_drawn)
    also_first = np.flatnonzero(
        ~answers.relevant & (first.regions != chosen) & (first.regions != WHOLE)
    )
    further = (also_whole, whole[also_whole]), (also_first, first.regions[also_first])
    return Teachers(gallery, query, answers, chosen, further)
