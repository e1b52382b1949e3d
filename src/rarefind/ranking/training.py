"""From a query and its marks to the vectors that are fitted, choosing among any regions."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rarefind.common.arrays import Floats, Mask, Rows
from rarefind.estimators.feedback.model import Model
from rarefind.estimators.feedback.regression import TrainingSet, regress
from rarefind.estimators.space import Points
from rarefind.ranking.inputs import MarkSet, Query, balanced_places
from rarefind.retrieval.corpus import WHOLE, Corpus
from rarefind.retrieval.scores import ImageScores

MOST_MARKS_FITTED = 50_000
COMPARABLE = 0.5


class Training:
    """The query's examples and carried marks, then a vector for each mark, then further ones.

    `regions` has each mark's region, or WHOLE. Each of `further` is some marks, by their places,
    and another region of each. Drawn boxes take the place of a mark's region.
    """

    def __init__(
        self,
        corpus: Corpus,
        query: Query,
        marks: MarkSet,
        regions: Rows,
        further: Sequence[tuple[Rows, Rows]] = (),
    ) -> None:
        self.marks, self._corpus = marks, corpus
        boxed = np.flatnonzero(marks.is_drawn)
        boxes = [marks.drawn[row] for row in marks.rows[boxed]]
        again = np.repeat(boxed, [len(each) - 1 for each in boxes]).astype(np.int64)
        parts = (np.arange(len(regions)), regions), *further, (again, np.full_like(again, WHOLE))
        places, regions = map(np.concatenate, zip(*parts, strict=True))
        self._stored = marks.rows[places], regions
        self._given = np.concatenate([query.examples, query.carried])
        start, stop = len(self._given), len(self._given) + len(places)
        self.own = slice(start, start + len(marks.rows))
        """Where each mark's first vector is."""
        self._drawn_places = np.r_[start + boxed, stop - len(again) : stop]
        firsts, others = [each[:1] for each in boxes], [each[1:] for each in boxes]
        self._drawn = np.concatenate([self._given[:0], *firsts, *others])

        points = Points.join([corpus.space.points(self._given), corpus.points(*self._stored)])
        points[self._drawn_places] = corpus.space.points(self._drawn)
        examples = np.ones(len(query.examples), bool)
        relevant = np.concatenate([examples, query.carried_relevant, marks.relevant[places]])
        self.set = TrainingSet(points, relevant, len(examples))
        self.origins = np.concatenate([query.carried_origins, marks.origins[places]])
        """Of each vector after the examples."""

    def vectors(self) -> Floats:
        """As the encoder gave them, so that any space can use them."""
        vectors = np.concatenate([self._given, self._corpus.vectors(*self._stored)])
        vectors[self._drawn_places] = self._drawn
        return vectors

    def is_image(self) -> Mask:
        """Which vectors are those of whole images that are present."""
        rows, regions = self._stored
        is_whole = (regions == WHOLE) & self._corpus.snapshot.present[rows]
        is_image: Mask = np.r_[np.zeros(len(self._given), bool), is_whole]
        is_image[self._drawn_places] = False
        return is_image


def gather_training(
    corpus: Corpus,
    query: Query,
    marks: MarkSet,
    prior: Callable[[TrainingSet], Model],
    most_marks: int = MOST_MARKS_FITTED,
) -> Training:
    """A yes teaches from its drawn or best region, and a no from those that mislead most.

    The whole picture teaches too where it answers the query nearly as well as its best region.
    """
    # By content, so that the order in which the marks were made changes nothing.
    marks = marks[np.lexsort((marks.relevant, corpus.images.members.checksums[marks.rows]))]
    marks = marks[balanced_places(marks.relevant, most_marks)]
    whole = np.full_like(marks.rows, WHOLE)
    if not len(corpus.regions_of(marks.rows)):
        return Training(corpus, query, marks, whole)

    def taught_by(which: Mask, regions: Rows) -> ImageScores:
        training = Training(corpus, query, marks[which], regions[which]).set
        model = regress(prior(training), training).model
        return ImageScores(corpus, replace(model, known=np.zeros_like(model.known)))

    has_query = not query.is_blank or query.carried_relevant.any()
    by_query = taught_by(marks.is_drawn | (not has_query and not marks.is_drawn.any()), whole)
    first = by_query.of(marks.rows)

    # A yes would vouch for whichever region it taught from, so the other half chooses for it.
    chosen = first.regions.copy()
    is_odd = np.cumsum(marks.relevant) % 2 == 1
    for half in is_odd, ~is_odd:
        by_others = taught_by(~(half & marks.relevant), first.regions)
        chosen[half] = by_others.of(marks.rows[half]).regions

    penalties = by_query.penalties(marks.rows)
    whole_scores = by_query.in_set(corpus.images, marks.rows).scores + penalties
    is_comparable = whole_scores > COMPARABLE * (first.scores + penalties)
    also_whole = np.flatnonzero(is_comparable & (chosen != WHOLE) & ~marks.is_drawn)
    also_first = np.flatnonzero(
        ~marks.relevant & (first.regions != chosen) & (first.regions != WHOLE)
    )
    further = (also_whole, whole[also_whole]), (also_first, first.regions[also_first])
    return Training(corpus, query, marks, chosen, further)
