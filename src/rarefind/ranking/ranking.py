"""Everything that follows from one query and one set of marks, worked out on first use."""

from functools import cached_property

import numpy as np

from rarefind.estimators.feedback.model import Model
from rarefind.estimators.feedback.regression import MOST_ANCHORS, Evidence, regress
from rarefind.estimators.space import Floats, Mask, Rows
from rarefind.ranking import suggestions
from rarefind.ranking.calibration import Calibration, Doubles, Remaining
from rarefind.ranking.published import FEWEST_POSITIVES, PublishedScorer
from rarefind.ranking.score_sample import Histogram, Survey, take_survey
from rarefind.ranking.training_set import Answers, Query, gather_teachers
from rarefind.retrieval.corpus import Gallery
from rarefind.retrieval.retrieval import FIRST_DEPTH, Retrieval, Scored, Shortlist

GUESSES = 30
IMAGES_FOR_EACH_GUESS = 50
QUARTILE_SAMPLE = 256
MOST_SUGGESTION_DEPTH = 2400


class Ranking:
    """`key` is the search's own, whose memory must not count its marks a second time."""

    def __init__(
        self, gallery: Gallery, query: Query, answers: Answers, key: str, *, published: bool = False
    ) -> None:
        self.gallery, self.query, self.answers = gallery, query, answers
        self._key, self._wants_published = key, published
        self._fitted = answers.thinned()
        self.teachers = gather_teachers(gallery, query, self._fitted, self._prior)
        self._posterior = regress(self._prior(self.teachers.evidence), self.teachers.evidence)

        # Guesses come from the whole collection, so that a filter never changes a score.
        present = gallery.snapshot.present
        first = self._new_shortlist(Retrieval(gallery, self._posterior.model), present)
        self.model = self._with_guesses(first)
        self.retrieval = Retrieval(gallery, self.model)
        self._latest = self._unfiltered = present, self._new_shortlist(self.retrieval, present)
        self._unfiltered[1].take_over(first)
        self._latest_survey: tuple[Mask, Survey] | None = None

    def _prior(self, evidence: Evidence) -> Model:
        prior = Model.of_text(self.gallery.space, self.query.text)
        lesson, recall = self.gallery.lesson, self.gallery.recall
        if lesson is None or recall is None:
            return prior
        finds = evidence.points[np.flatnonzero(evidence.relevant)[:MOST_ANCHORS]]
        weights = recall.weights(finds, self.query.text, self._key)
        return recall.added_to(prior, lesson.trust * weights)

    def _with_guesses(self, shortlist: Shortlist) -> Model:
        model, present = self._posterior.model, self.gallery.snapshot.present
        count = min(GUESSES, int(np.count_nonzero(present)) // IMAGES_FOR_EACH_GUESS)
        if not count:
            return model
        best = shortlist.rough(FIRST_DEPTH).best(count + len(self.query.examples))
        points = self.gallery.points(best.rows, best.regions)
        return self._posterior.with_guesses(points[np.flatnonzero(~model.is_known(points))[:count]])

    def _unmarked(self, allowed: Mask) -> Mask:
        unmarked = allowed.copy()
        unmarked[self.answers.rows] = False
        return unmarked

    def _new_shortlist(self, retrieval: Retrieval, allowed: Mask) -> Shortlist:
        return Shortlist(retrieval, self._unmarked(allowed), self.query.example_rows)

    def _shortlist(self, allowed: Mask) -> Shortlist:
        """The unmarked images. A round asks several things of them, so the last list is kept."""
        for mask, shortlist in self._unfiltered, self._latest:
            if mask is allowed:
                return shortlist
        shortlist = self._new_shortlist(self.retrieval, allowed)
        self._latest = allowed, shortlist
        return shortlist

    # Order

    @cached_property
    def ordering(self) -> Retrieval:
        """What gives hits their scores. Probabilities always come from the default ranker."""
        evidence = self.teachers.evidence
        yes = evidence.relevant
        can_fit = FEWEST_POSITIVES <= yes.sum() < len(self.gallery.images)
        if not (self._wants_published and can_fit):
            return self.retrieval
        scorer = PublishedScorer(self.gallery, evidence.points[yes], self.teachers.is_image()[yes])
        return Retrieval(self.gallery, scorer)

    def top(self, count: int, allowed: Mask, *, unmarked: bool) -> Scored:
        is_default = self.ordering is self.retrieval
        shortlist = (
            self._shortlist(allowed) if is_default else self._new_shortlist(self.ordering, allowed)
        )
        best = shortlist.best(count)
        return best if unmarked else Scored.join([self.marked(True, allowed), best]).best(count)

    def marked(self, answer: bool | None, allowed: Mask) -> Scored:
        """The images with one answer, best first; or with either, newest first."""
        if answer is None:
            return self.ordering.of(self.answers.rows[allowed[self.answers.rows]][::-1])
        rows = self.answers.rows[self.answers.relevant == answer]
        scored = self.ordering.of(rows[allowed[rows]])
        return scored.best(len(scored))

    def _reordered(self, scored: Scored) -> Scored:
        return scored if self.ordering is self.retrieval else self.ordering.of(scored.rows)

    def suggest(self, count: int, allowed: Mask, events: Rows) -> Scored:
        """`events` has each image's event. Repeats come only when nothing else is left."""
        picks = min(count, suggestions.POOL // 3)
        size = max(suggestions.POOL, count) + len(self.query.examples)
        while True:
            pool = self._shortlist(allowed).rough(max(FIRST_DEPTH, 4 * size)).best(size)
            if len(pool) < count:  # The candidates may be many regions of a few images.
                pool = self._shortlist(allowed).best(count)
            head = pool[:MOST_SUGGESTION_DEPTH]
            points = self.gallery.points(head.rows, head.regions)
            duals = self.gallery.space.duals(points)
            repeats = suggestions.is_repeat(self._posterior, points, duals, events[head.rows])
            fresh = np.flatnonzero(~repeats)
            can_widen = len(pool) == size < MOST_SUGGESTION_DEPTH
            if len(fresh) >= 3 * picks or not can_widen:
                break
            size *= 4
        best = fresh[: suggestions.POOL]
        covariance = self._posterior.covariance(points[best], duals[best])
        teaching = suggestions.teaching_exponent(self.answers.relevant)
        chosen = best[suggestions.choose(covariance, head.scores[best], picks, teaching)]
        order = np.concatenate([chosen, fresh, np.arange(len(pool))])
        firsts = np.sort(np.unique(order, return_index=True)[1])
        return self._reordered(pool[order[firsts[:count]]])

    # When to stop

    @cached_property
    def _held_out(self) -> Floats:
        """The score of each teacher up to the last mark, had it not taught."""
        marks = self.teachers.marks
        scores = self._posterior.held_out_scores(self.model)[: marks.stop]
        scores[marks] -= self.retrieval.handicaps(self._fitted.rows)
        return scores

    @cached_property
    def calibration(self) -> Calibration:
        evidence = self.teachers.evidence
        answered = slice(evidence.examples, self.teachers.marks.stop)
        from_text = self.query.text is not None
        _, points = self.gallery.images.standing_sample
        sampled = self.model.scores(points[:: 1 + len(points) // QUARTILE_SAMPLE])
        began_with_labels = not (from_text or evidence.examples or len(self.query.carried))
        population = self._survey(self.gallery.snapshot.present) if began_with_labels else None
        scores, relevant = self._held_out[answered], evidence.relevant[answered]
        return Calibration(scores, relevant, sampled, from_text, population)

    def probabilities(self, scored: Scored) -> Doubles:
        """The chance that each image is a match; 1 or 0 for one that is marked."""
        is_default = self.ordering is self.retrieval
        probabilities = self.calibration.probabilities(
            scored.scores if is_default else self.retrieval.of(scored.rows).scores
        )
        _, places, marks = np.intersect1d(scored.rows, self.answers.rows, True, True)
        probabilities[places] = self.answers.relevant[marks]
        return probabilities

    def matches(self, allowed: Mask, cutoff: float) -> Scored:
        count = 100
        while True:
            best = self._shortlist(allowed).best(count)
            if len(best) < count or best.scores[-1] < cutoff:
                return self.matches_among(best, allowed, cutoff)
            count *= 4

    def matches_among(self, scored: Scored, allowed: Mask, cutoff: float) -> Scored:
        """The yes marks, and those of the unmarked `scored` that are likely enough."""
        is_match = (scored.scores >= cutoff) & self._unmarked(allowed)[scored.rows]
        found = Scored.join([self.marked(True, allowed), self._reordered(scored[is_match])])
        return found.best(len(found))

    def _survey(self, allowed: Mask) -> Survey:
        latest = self._latest_survey
        if latest is None or latest[0] is not allowed:
            survey = take_survey(self.retrieval, self._shortlist(allowed), self._unmarked(allowed))
            self._latest_survey = latest = allowed, survey
        return latest[1]

    def remaining(self, allowed: Mask) -> Remaining:
        return self.calibration.count(self._survey(allowed))

    def histogram(self, allowed: Mask, bins: int, cutoff: float) -> Histogram:
        return self._survey(allowed).histogram(bins, cutoff)

    def doubted(self, count: int, allowed: Mask) -> tuple[Scored, Doubles]:
        """The marks that the others speak against, worst first, and their chances by the others."""
        rows, relevant = self._fitted.rows, self._fitted.relevant
        probabilities = self.calibration.probabilities(self._held_out[self.teachers.marks])
        against = np.abs(relevant - probabilities) * allowed[rows]
        worst = np.argsort(-against, kind="stable")[: min(count, (against > 0.5).sum())]
        return self.ordering.of(rows[worst]), probabilities[worst]
