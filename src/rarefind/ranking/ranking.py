"""A search fitted to one corpus: its model and its calibration. No filter changes either."""

from functools import cached_property, partial

import numpy as np

from rarefind.common.arrays import Floats, Mask, Rows
from rarefind.common.threads import one_blas_thread
from rarefind.estimators.feedback.model import Model
from rarefind.estimators.feedback.regression import fit_model
from rarefind.estimators.feedback.views import Points
from rarefind.ranking.audit import AuditAnswers
from rarefind.ranking.calibration import Calibration
from rarefind.ranking.counts import Counts
from rarefind.ranking.evidence import Evidence, copy_weights, score_floor
from rarefind.ranking.inputs import read_marks, read_query
from rarefind.ranking.published import FEWEST_POSITIVES, PUBLISHED_ESTIMATOR, PublishedScorer
from rarefind.ranking.score_sample import ScoreSample, sample_scores
from rarefind.ranking.training import gather_training
from rarefind.retrieval.corpus import Corpus
from rarefind.retrieval.scores import ImageScores
from rarefind.retrieval.shortlist import FIRST_DEPTH, Shortlist
from rarefind.store import SearchRecord, Store
from rarefind.store.draws import Audit
from rarefind.store.searches import DEFAULT_ESTIMATOR, Cutoff

ESTIMATORS = (DEFAULT_ESTIMATOR, PUBLISHED_ESTIMATOR)
QUARTILE_SAMPLE = 256


class Ranking:
    @one_blas_thread()
    def __init__(self, store: Store, corpus: Corpus, search: SearchRecord) -> None:
        self.corpus, present = corpus, corpus.snapshot.present
        self.query, self.marks = (
            read_query(store, corpus, search),
            read_marks(store, corpus, search),
        )
        self.audits = store.draws.audits(search.key)
        prior = partial(corpus.priors.of, self.query.text, own_key=search.key)
        self.training = gather_training(corpus, self.query, self.marks, prior)
        scanned: list[Shortlist] = []

        def best_unmarked(model: Model, count: int) -> Points:
            scanned.append(self.shortlist(ImageScores(corpus, model), present))
            known = self.query.examples + int(self.query.carried_relevant.sum())
            best = scanned[0].first(FIRST_DEPTH).best(count + known)
            return corpus.points(best.rows, best.regions)

        training, images = self.training.set, len(corpus.images.members.rows)
        self.posterior, self.model = fit_model(prior(training), training, images, best_unmarked)
        self.unmarked = self.shortlist(ImageScores(corpus, self.model), present)
        """All unmarked images, under the default ranker."""
        if scanned:
            self.unmarked.take_over(scanned.pop())
        can_publish = FEWEST_POSITIVES <= training.known.sum() < images
        self.estimator = search.estimator if can_publish else DEFAULT_ESTIMATOR
        """What gives hits their scores."""

    def shortlist(self, scores: ImageScores, allowed: Mask) -> Shortlist:
        """Of the allowed images that are unmarked."""
        unmarked = allowed.copy()
        unmarked[self.marks.rows] = False
        return Shortlist(scores, unmarked, self.query.example_rows)

    @cached_property
    def scores(self) -> ImageScores:
        """Those of hits and cutoffs. Probabilities always come from the default ranker's."""
        if self.estimator == DEFAULT_ESTIMATOR:
            return self.unmarked.scores
        yes = self.training.set.known
        positives, is_image = (
            self.training.set.points[yes].centred.main,
            self.training.is_image()[yes],
        )
        return ImageScores(self.corpus, PublishedScorer(self.corpus, positives, is_image))

    def cutoff(self, chosen: Cutoff | None) -> float:
        """The score from which an unmarked image is a match."""
        if chosen and chosen.estimator == self.estimator:
            return chosen.score
        is_usable = chosen and chosen.estimator == DEFAULT_ESTIMATOR
        score = chosen.score if chosen and is_usable else self.calibration.cutoff
        if self.estimator == DEFAULT_ESTIMATOR:
            return score
        # On another scale, it is the score that lets as many images through.
        count = len(self.unmarked.reaching(score))
        best = self.shortlist(self.scores, self.unmarked.allowed).best(max(count, 1)).scores
        return float(best[-1] if count else 2 * best.max(initial=0) + 1)

    @cached_property
    def held_out(self) -> Floats:
        """The score of each example, carried mark and mark, had it not been fitted."""
        own = self.training.own
        scores = self.posterior.held_out_scores(self.model)[: own.stop]
        scores[own] -= (
            self.unmarked.scores.penalties(self.training.marks.rows) * self.training.is_region[own]
        )
        return scores

    @cached_property
    def score_sample(self) -> ScoreSample:
        return sample_scores(self.unmarked)

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration(self._evidence())

    @cached_property
    def counts(self) -> Counts:
        return Counts(self.calibration, self.score_sample, self._audit_answers())

    @cached_property
    def finished_audits(self) -> list[Audit]:
        """Which draws of any other have answers is not up to chance."""
        return [each for each in self.audits if not len(self.unanswered(each))]

    def unanswered(self, audit: Audit) -> Rows:
        """Its draws that can still be answered."""
        rows = audit.rows[audit.rows < len(self.unmarked.allowed)]
        return rows[self.unmarked.allowed[rows]]

    def _audit_answers(self) -> AuditAnswers:
        marks, evidence = self.training.marks, self.calibration.evidence
        ranks = np.full(len(marks.rows), -1.0)
        for audit in self.finished_audits:
            # Later marks have mostly taken images from the top.
            later = max(len(self.marks.rows) - audit.details["marked"] - len(audit.rows), 0)
            own = np.flatnonzero(np.isin(marks.rows, audit.rows))
            ranks[own] = [audit.details["ranks"][str(row)] - later for row in marks.rows[own]]
        weights, kept = evidence.weights[len(evidence.weights) - len(ranks) :], ranks >= 0
        return AuditAnswers(ranks[kept], marks.relevant[kept], weights[kept])

    def _evidence(self) -> Evidence:
        training, corpus = self.training, self.corpus
        answered = slice(training.set.examples, training.own.stop)
        relevant, scores = training.set.relevant[answered], self.held_out[answered]
        has_find = bool(training.set.relevant.any())
        floor = 0.0
        if has_find:
            floor = score_floor(self.model.scores(corpus.images.sample)[:QUARTILE_SAMPLE])
        # Format 1 kept no origin, but only an import could make a search without a query.
        label_origins = ["import", "unknown"] if self.query.is_blank else ["import"]
        audited = [each.rows for each in self.finished_audits]
        is_audit = np.isin(training.marks.rows, np.concatenate([[], *audited]))
        leverages = self.posterior.leverage[answered][relevant]
        return Evidence(
            scores - np.float32(floor),
            relevant,
            copy_weights(training.set.points.centred.main[answered], relevant, scores),
            is_label=np.isin(training.origins[: len(relevant)], label_origins),
            is_audit=np.r_[np.zeros(len(relevant) - len(is_audit), bool), is_audit],
            novelty=float(leverages.sum() + 0.5) / (len(leverages) + 1),
            floor=floor,
            spread=corpus.spaces.whole.spread,
            has_example=bool(self.query.examples),
        )
