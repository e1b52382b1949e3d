"""A search fitted to one corpus: its model and its calibration. No filter changes either."""

from functools import cached_property, partial

import numpy as np

from rarefind.common.arrays import Floats, Mask
from rarefind.estimators.feedback.model import Model
from rarefind.estimators.feedback.regression import fit_model
from rarefind.estimators.feedback.views import Points
from rarefind.ranking.calibration import Calibration
from rarefind.ranking.inputs import read_marks, read_query
from rarefind.ranking.published import FEWEST_POSITIVES, PUBLISHED_ESTIMATOR, PublishedScorer
from rarefind.ranking.score_sample import ScoreSample, sample_scores
from rarefind.ranking.training import gather_training
from rarefind.retrieval.corpus import Corpus
from rarefind.retrieval.scores import ImageScores
from rarefind.retrieval.shortlist import FIRST_DEPTH, Shortlist
from rarefind.store import SearchRecord, Store
from rarefind.store.searches import DEFAULT_ESTIMATOR, Cutoff

ESTIMATORS = (DEFAULT_ESTIMATOR, PUBLISHED_ESTIMATOR)
QUARTILE_SAMPLE = 256


class Ranking:
    def __init__(self, store: Store, corpus: Corpus, search: SearchRecord) -> None:
        self.corpus, present = corpus, corpus.snapshot.present
        self.query, self.marks = (
            read_query(store, corpus, search),
            read_marks(store, corpus, search),
        )
        prior = partial(corpus.priors.of, self.query.text, own_key=search.key)
        self.training = gather_training(corpus, self.query, self.marks, prior)
        scanned: list[Shortlist] = []

        def best_unmarked(model: Model, count: int) -> Points:
            scanned.append(self.shortlist(ImageScores(corpus, model), present))
            known = self.query.examples + int(self.query.carried_relevant.sum())
            best = scanned[0].rough(FIRST_DEPTH).best(count + known)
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
        answered = slice(self.training.set.examples, self.training.own.stop)
        relevant = self.training.set.relevant[answered]
        origins = self.training.origins[: len(relevant)]
        # Format 1 kept no origin, but only an import could make a search without a query.
        is_label = np.isin(origins, ["import", "unknown"] if self.query.is_blank else ["import"])
        return Calibration(
            self.held_out[answered],
            relevant,
            is_label,
            self.model.scores(self.corpus.images.sample[:QUARTILE_SAMPLE]),
            from_text=self.query.text is not None,
            unmarked=lambda: self.score_sample,
        )
