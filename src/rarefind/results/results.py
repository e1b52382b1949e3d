"""A ranking as one request sees it: through its filters, and at its cutoff."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np

from rarefind.catalog.events import Events
from rarefind.common.arrays import Doubles, Mask, Rows, RowsLike, mask_of
from rarefind.common.threads import one_blas_thread
from rarefind.errors import InvalidInputError
from rarefind.ranking import suggestions
from rarefind.ranking.counts import Accuracy, Remaining
from rarefind.ranking.inputs import NO_MARKS, MarkSet
from rarefind.ranking.ranking import Ranking
from rarefind.ranking.score_sample import Histogram, ScoreSample, sample_scores
from rarefind.retrieval.corpus import NO_REGION, Corpus
from rarefind.retrieval.scores import Scored
from rarefind.retrieval.shortlist import Shortlist
from rarefind.store import Box, SearchRecord, Store
from rarefind.store.searches import DEFAULT_ESTIMATOR, Cutoff


@dataclass(frozen=True)
class Hit:
    id: str
    path: str | None
    score: float
    """Higher is better. Scores compare only within one search."""
    probability: float
    mark: bool | None
    box: Box | None = None
    """The first of `boxes`, the region that gave the score, or what changed in a camera's frame."""
    boxes: tuple[Box, ...] = ()
    """The parts of the picture that a person drew or confirmed with a yes."""
    by: str | None = None
    """Who marked it."""
    page: int | None = None
    """Of a document, from 1."""
    time: float | None = None
    """Seconds into a clip."""


@dataclass(frozen=True, eq=False)
class Results:
    """All of its answers are of one snapshot and one set of marks."""

    store: Store
    search: SearchRecord
    ranking: Ranking
    events: Events
    allowed: Mask
    """The present images that pass the filters."""
    folder: str | None
    """An image with several files is shown by the one in here."""
    sorted_here: Callable[[], Rows] | None = None
    """For a class of a sorting without a cutoff of its own: the images that it is given."""

    def among(self, rows: RowsLike) -> Results:
        return replace(self, allowed=self.allowed & mask_of(rows, len(self.allowed)))

    @cached_property
    def cutoff(self) -> float:
        chosen, recall = self.search.cutoff, self.search.wanted_recall
        if recall is not None:
            score = self.ranking.counts.cutoff_for(self._score_sample, self.found, recall)
            chosen = Cutoff(score, DEFAULT_ESTIMATOR)
        return self.ranking.cutoff(chosen)

    @one_blas_thread()
    def top(self, count: int, *, unmarked: bool) -> Scored:
        best = self._unmarked.best(checked_count(count))
        return best if unmarked else Scored.join([self.marked(True), best]).best(count)

    def marked(self, answer: bool | None) -> Scored:
        """The images with one answer, best first; or with either, newest first."""
        marks = self.ranking.marks[self.allowed[self.ranking.marks.rows]]
        if answer is None:
            return self.ranking.scores.of(marks.rows[::-1])
        return self.ranking.scores.of(marks.rows[marks.relevant == answer]).ranked()

    @cached_property
    def matches(self) -> Scored:
        if self.sorted_here:
            return self.matches_given(self.ranking.scores.of(self.sorted_here()))
        return self.matches_given(self._unmarked.reaching(self.cutoff))

    def matches_given(self, reaching: Scored) -> Scored:
        """The yes marks, and the unmarked ones among some images that reach the cutoff."""
        likely = reaching[self._unmarked.allowed[reaching.rows]]
        return Scored.join([self.marked(True), likely]).ranked()

    @one_blas_thread()
    def suggest(self, count: int) -> Scored:
        chosen = suggestions.suggest(
            self.ranking, self._by_default, self.events.leaders, checked_count(count)
        )
        return chosen if self._is_default else self.ranking.scores.of(chosen.rows)

    def doubted(self, count: int) -> tuple[Scored, Doubles]:
        """The marks that the others speak against, worst first, and their chances by the others."""
        ranking, training = self.ranking, self.ranking.training
        probabilities = ranking.calibration.probabilities(ranking.held_out[training.own])
        against = (
            np.abs(training.marks.relevant - probabilities) * self.allowed[training.marks.rows]
        )
        worst = np.argsort(-against, kind="stable")[
            : min(checked_count(count), (against > 0.5).sum())
        ]
        return ranking.scores.of(training.marks.rows[worst]), probabilities[worst]

    @one_blas_thread()
    def remaining(self) -> Remaining:
        return self.ranking.counts.remaining(self._score_sample, self.found)

    def accuracy(self) -> Accuracy:
        accepted = self.matches[self._unmarked.allowed[self.matches.rows]]
        scores = self._by_default_ranker(accepted).scores
        return self.ranking.counts.accuracy(self._score_sample, scores, self.found)

    @property
    def found(self) -> int:
        """How many of the allowed images are marked yes."""
        marks = self.ranking.marks
        return int(np.count_nonzero(marks.relevant & self.allowed[marks.rows]))

    @one_blas_thread()
    def histogram(self, bins: int) -> Histogram:
        bins = max(checked_count(bins), 1)
        if self._is_default:
            return self._score_sample.histogram(bins, self.cutoff, top=1.0)
        return sample_scores(self._unmarked).histogram(bins, self.cutoff, top=None)

    def best_of_events(self, scored: Scored) -> tuple[np.ndarray, np.ndarray]:
        """Where the image that stands for each event is in `scored`, and for how many it stands.

        That is its first, but a person's mark comes before any score.
        """
        is_unmarked = ~np.isin(scored.rows, self.ranking.marks.rows)
        order = np.argsort(is_unmarked, kind="stable")
        events = self.events.of(scored.rows[order])
        _, firsts, counts = np.unique(events, return_index=True, return_counts=True)
        kept = np.argsort(order[firsts])
        return order[firsts][kept], counts[kept]

    @one_blas_thread()
    def hits(self, scored: Scored, probabilities: Doubles | None = None) -> list[Hit]:
        if probabilities is None:
            probabilities = self._probabilities(scored)
        ranking = self.ranking
        return as_hits(
            self.store, ranking.corpus, self.folder, scored, probabilities, ranking.marks
        )

    def _probabilities(self, scored: Scored) -> Doubles:
        """The chance that each image is a match; 1 or 0 for one that is marked."""
        ranking = self.ranking
        probabilities = ranking.calibration.probabilities(self._by_default_ranker(scored).scores)
        _, places, marks = np.intersect1d(scored.rows, ranking.marks.rows, True, True)
        probabilities[places] = ranking.marks.relevant[marks]
        return probabilities

    def _by_default_ranker(self, scored: Scored) -> Scored:
        return scored if self._is_default else self.ranking.unmarked.scores.of(scored.rows)

    @property
    def _is_default(self) -> bool:
        return self.ranking.scores is self.ranking.unmarked.scores

    @cached_property
    def _by_default(self) -> Shortlist:
        """The allowed, unmarked images under the default ranker."""
        everything = self.ranking.unmarked
        is_unfiltered = self.allowed is self.ranking.corpus.snapshot.present
        return (
            everything if is_unfiltered else self.ranking.shortlist(everything.scores, self.allowed)
        )

    @cached_property
    def _unmarked(self) -> Shortlist:
        """The same under the search's own estimator."""
        if self._is_default:
            return self._by_default
        return self.ranking.shortlist(self.ranking.scores, self.allowed)

    @cached_property
    def _score_sample(self) -> ScoreSample:
        is_unfiltered = self._by_default is self.ranking.unmarked
        return self.ranking.score_sample if is_unfiltered else sample_scores(self._by_default)


def as_hits(
    store: Store,
    corpus: Corpus,
    folder: str | None,
    scored: Scored,
    probabilities: Doubles,
    marks: MarkSet = NO_MARKS,
) -> list[Hit]:
    """The one place where ranked rows become ids."""
    rows, regions = scored.rows.tolist(), np.unique(scored.regions[scored.regions != NO_REGION])
    boxes = dict(zip(regions.tolist(), store.images.boxes(regions), strict=True))
    close_ups = corpus.contents.close_up_boxes(scored.rows)
    scoring = map(boxes.get, scored.regions.tolist(), close_ups, strict=True)
    drawn, places = [marks.boxes.get(row, ()) for row in rows], store.images.places(rows)
    columns = (
        store.images.ids(rows),
        store.files.paths(rows, folder),
        scored.scores.tolist(),
        probabilities.tolist(),
        map(marks.by_row.get, rows),
        (own[0] if own else box for own, box in zip(drawn, scoring, strict=True)),
        drawn,
        map(marks.authors.get, rows),
        (page for page, _ in places),
        (seconds for _, seconds in places),
    )
    return list(map(Hit, *columns, strict=True))


def checked_count(count: int) -> int:
    if not isinstance(count, Integral) or count < 0:
        raise InvalidInputError(f"A count must be a whole number from 0, not {count!r}.")
    return int(count)
