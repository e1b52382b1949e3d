"""From a query and its marks to the vectors that are fitted, choosing among any regions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rarefind.common.arrays import Doubles, Mask, Rows, balanced_places
from rarefind.common.threads import in_parallel
from rarefind.estimators.feedback.model import Model
from rarefind.estimators.feedback.regression import TrainingSet, regress
from rarefind.estimators.feedback.views import PART, Points, Views
from rarefind.ranking.inputs import MarkSet, Query
from rarefind.retrieval.corpus import NO_REGION, Corpus
from rarefind.retrieval.scores import ImageScores, Scored

MOST_MARKS_FITTED = 50_000
JUDGE_ANCHORS = 96
"""For the models that only choose among a picture's parts. On street signs, more gain nothing."""


class Picking(NamedTuple):
    most: int
    decisiveness: float
    """A part that scores 1 / this more than another is e times as likely to be the one meant."""
    whole_first: bool


MARK_PICKING = Picking(4, 24, whole_first=False)
EXAMPLE_PICKING = Picking(64, 8, whole_first=True)
"""An example may have nothing else to go by, so it keeps all its parts in doubt."""


class Parts(NamedTuple):
    """Images, or regions of them, each with the chance that its image's answer is about it."""

    images: Rows
    regions: Rows
    relevant: Mask
    shares: Doubles
    ranks: Rows
    """Among its image's parts, from 0 for the one that stands for it."""

    @classmethod
    def whole(cls, images: Rows, relevant: Mask) -> Parts:
        zeros = np.zeros_like(images)
        return cls(images, zeros + NO_REGION, relevant, np.ones(len(images)), zeros)

    def where(self, which: Mask | Rows) -> Parts:
        return Parts(*(column[which] for column in self))  # type: ignore[arg-type]

    @staticmethod
    def join(*parts: Parts) -> Parts:
        return Parts(*map(np.concatenate, zip(*parts, strict=True)))


class Training:
    """A vector for each example, carried mark and mark; and then their pictures' further parts.

    `examples` and `marked` are in the order of the query's rows and of `marks`. Drawn boxes take
    the place of a mark's parts.
    """

    def __init__(
        self, corpus: Corpus, query: Query, marks: MarkSet, examples: Parts, marked: Parts
    ) -> None:
        self.marks, self._corpus = marks, corpus
        boxes = [marks.drawn[row] for row in marks.rows[marks.is_drawn]]
        marked = marked.where(~np.isin(marked.images, list(marks.drawn)))
        stored = Parts.join(examples, marked)
        firsts, further = stored.where(stored.ranks == 0), stored.where(stored.ranks > 0)
        self._stored = stored = Parts.join(firsts, further)
        drawn = [
            Views.of({PART: part}) for part in (*(b[:1] for b in boxes), *(b[1:] for b in boxes))
        ]
        self._given = given = Views.join([query.other_examples, query.carried, *drawn])

        # Where each vector of the training set is among the given ones and then the stored.
        others, carried = len(query.other_examples), len(query.carried)
        boxed, indexed = others + carried, len(given) + len(query.example_rows)
        own = np.empty(len(marks.rows), np.int64)
        own[marks.is_drawn] = boxed + np.arange(len(boxes))
        own[~marks.is_drawn] = np.arange(indexed, len(given) + len(firsts.images))
        self._order = np.r_[
            len(given) : indexed,
            :boxed,
            own,
            boxed + len(boxes) : len(given),
            len(given) + len(firsts.images) : len(given) + len(stored.images),
        ]
        self.own = slice(query.examples + carried, query.examples + carried + len(own))
        """Where the vector that stands for each mark is."""
        self.origins = np.concatenate([query.carried_origins, marks.origins])

        relevant = np.r_[np.ones(len(given), bool), stored.relevant]
        relevant[others:boxed] = query.carried_relevant
        shares = np.r_[np.ones(len(given)), stored.shares]
        points = Points.join([corpus.spaces.points(given), corpus.points(*stored[:2])])
        order = self._order
        self.is_region = np.r_[np.zeros(len(given), bool), stored.regions != NO_REGION][order]
        self.set = TrainingSet(
            points[order], relevant[order], query.examples, shares[order], self.own.stop
        )

    def views(self) -> Views:
        """As the encoder gave them, so that any space can use them."""
        return Views.join([self._given, self._corpus.views(*self._stored[:2])])[self._order]

    def is_image(self) -> Mask:
        """Which vectors are those of marked images that are present."""
        images, regions, *_ = self._stored
        is_whole = (regions == NO_REGION) & self._corpus.snapshot.present[images]
        is_image: Mask = np.r_[np.zeros(len(self._given), bool), is_whole][self._order]
        is_image[: self.own.start] = False
        return is_image


def gather_training(
    corpus: Corpus,
    query: Query,
    marks: MarkSet,
    prior: Callable[[TrainingSet], Model],
    most_marks: int = MOST_MARKS_FITTED,
) -> Training:
    """A yes or an example is about one of its picture's parts, and a no is about all of them.

    The query ranks each picture's parts first. Then the other marks do, since a picture would
    vouch for whichever part it began with.
    """
    # By content, so that the order in which the marks were made changes nothing.
    marks = marks[np.lexsort((marks.relevant, corpus.images.members.checksums[marks.rows]))]
    marks = marks[balanced_places(marks.relevant, most_marks)]
    example_rows, yes = query.example_rows, np.ones(len(query.example_rows), bool)
    examples, marked = Parts.whole(example_rows, yes), Parts.whole(marks.rows, marks.relevant)
    if not len(corpus.regions_of(np.r_[example_rows, marks.rows])):
        return Training(corpus, query, marks, examples, marked)

    def taught_by(which: Mask, *, with_examples: bool = True) -> ImageScores:
        own_query = query if with_examples else replace(query, example_rows=example_rows[:0])
        own_examples = examples.where(np.full(len(examples.images), with_examples))
        parts = marked.where(np.isin(marked.images, marks.rows[which]))
        training = Training(corpus, own_query, marks[which], own_examples, parts).set
        model = regress(prior(training), training, JUDGE_ANCHORS).model
        return ImageScores(corpus, replace(model, known=np.zeros_like(model.known)))

    def example_parts(scores: ImageScores) -> Parts:
        return _ranked_parts([(scores, yes)], example_rows, yes, EXAMPLE_PICKING)

    def marked_parts(*judges: tuple[ImageScores, Mask]) -> Parts:
        return _ranked_parts(judges, marks.rows, marks.relevant, MARK_PICKING)

    everything = np.ones(len(marks.rows), bool)
    if len(example_rows):
        examples = example_parts(taught_by(marks.is_drawn, with_examples=False))
    has_query = not query.is_blank or query.carried_relevant.any() or marks.is_drawn.any()
    marked = marked_parts((taught_by(marks.is_drawn | (not has_query)), everything))
    if len(example_rows):
        examples = example_parts(taught_by(everything, with_examples=False))
    is_odd = np.cumsum(marks.relevant) % 2 == 1
    judges = in_parallel(
        lambda half: (taught_by(~(half & marks.relevant)), half), [is_odd, ~is_odd]
    )
    marked = marked_parts(*judges)
    return Training(corpus, query, marks, examples, marked)


def _ranked_parts(
    judges: Sequence[tuple[ImageScores, Mask]],
    images: Rows,
    relevant: Mask,
    picking: Picking,
) -> Parts:
    """The best parts of each image in turn. Each judge scores the images of its mask."""
    most, decisiveness, whole_first = picking
    corpus, found = judges[0][0].corpus, []
    for scores, which in judges:
        found.append(scores.in_set(corpus.images, images[which]))
        found.append(scores.in_set(corpus.regions, corpus.regions_of(images[which])))
    parts, by_row = Scored.join(found), np.argsort(images)
    owners = by_row[np.searchsorted(images, parts.rows, sorter=by_row)]
    order = np.lexsort((-parts.scores, whole_first & (parts.regions != NO_REGION), owners))
    parts, owners = parts[order], owners[order]
    ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
    odds = np.exp(decisiveness * parts.scores.astype(np.float64).clip(-0.5, 1.5)) * (ranks < most)
    shares = np.where(relevant[owners], odds / np.bincount(owners, odds)[owners], 1)
    ranked = Parts(parts.rows, parts.regions, relevant[owners], shares, ranks)
    return ranked.where(ranks < most)
