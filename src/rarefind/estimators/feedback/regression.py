"""From marks to a model: Gaussian process regression of yes = 1 and no = 0 around the query.

The prior mean is the query's score, which is near 0 for most images since the concept is rare.
So the model moves smoothly away from the query as marks arrive, and needs neither kind of mark.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rarefind.common.arrays import Doubles, Floats, Mask, Rows, balanced_places, highest
from rarefind.estimators.feedback.model import Model
from rarefind.estimators.feedback.solving import links_between, solve
from rarefind.estimators.feedback.views import Points
from rarefind.estimators.feedback.weighing import change_trust, weigh_views
from rarefind.estimators.kernel import unit_rows
from rarefind.estimators.moments import row_blocks

NOISE = 0.7
MOST_ANCHORS = 256
"""It bounds a round's time. For 2,500 marks, four times as many gain under 0.01 of precision."""
MOST_POINTS_WEIGHED = 128
WEIGHING_NOISE = 0.5
"""The factor that clean marks usually choose."""
PSEUDO_POSITIVES = 30
IMAGES_FOR_EACH_PSEUDO_POSITIVE = 50
PSEUDO_NOISE = 2.0
PSEUDO_BOOST = 2.0


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Points that are known to show the concept, or not to."""

    points: Points
    relevant: Mask
    examples: int = 0
    """How many of the first points are the query's examples, rather than marks."""
    shares: Doubles | float = 1.0
    """Where a yes may be about any of a picture's parts, the chance that it is about this one."""
    own: int | None = None
    """How many of the first points stand for their pictures, if the rest are further parts."""

    @property
    def known(self) -> Mask:
        return self.relevant & (np.arange(len(self.relevant)) < (self.own or len(self.relevant)))

    def noise(self) -> Doubles:
        """Each point's variance. A long run of no marks weighs no more than a short one.

        It shows that the concept is rare, not that the query points the wrong way.
        """
        yes, no = int(self.known.sum()), int((~self.relevant[: self.own]).sum())
        imbalance = min(no, 50) / (yes + 2 + 10 * bool(self.examples))
        return NOISE * np.where(self.relevant, 1, max(1.0, imbalance)) / self.shares


@dataclass(frozen=True, eq=False)
class Posterior:
    """A model with what is needed to say how sure it is, and to add to it."""

    model: Model
    anchors: slice
    """Which of the model's anchors come from the training set."""
    precision: Doubles
    """G in cov(x, y) = k(x, y) - k(x, anchors) G k(anchors, y)."""
    training: TrainingSet
    leverage: Doubles
    """For each point of the training set, how far its fitted value follows its own label."""
    links: Floats
    """The kernel between those points and the anchors."""

    def covariance(self, points: Points, duals: Points) -> Doubles:
        links = self._links(points)
        explained: Doubles = links @ self.precision @ links.T
        return self.model.spaces.kernel(points, duals) - explained

    def with_pseudo_positives(self, points: Points) -> Model:
        """Lean on the best unmarked points as weak yes marks.

        They carry the model from the marks along the collection's own clusters, and from a text
        to what the text finds.
        """
        duals = self.model.spaces.duals(points)
        fitted = self.model.fitted(points)
        surprise = np.clip(PSEUDO_BOOST * fitted, np.minimum(fitted, 0), 1) - fitted
        covariance = self.covariance(points, duals) + PSEUDO_NOISE * np.eye(len(points))
        weights = np.linalg.solve(covariance, surprise)
        adjusted = self.model.weights.copy()
        adjusted[self.anchors] -= self.precision @ (weights @ self._links(points))
        return replace(self.model, weights=adjusted).extended(points, duals, weights)

    def held_out_scores(self, model: Model) -> Floats:
        """The score that `model` would give each point of the training set, were it not marked.

        `model` is this one's own, perhaps with pseudo-positives.
        """
        points, labels = self.training.points, self.training.relevant
        others = np.r_[: self.anchors.start, self.anchors.stop : len(model.weights)]
        rest = replace(model, duals=model.duals[others], weights=model.weights[others])
        fitted = _fitted(rest, points) + self.links @ model.weights[self.anchors]
        held_out = labels - (labels - fitted) / (1 - self.leverage)
        return model.emphasised(points, (held_out - model.text_scores(points)).astype(np.float32))

    def _links(self, points: Points) -> Floats:
        return self.model.spaces.kernel(points, self.model.duals[self.anchors])


def fit_model(
    prior: Model, training: TrainingSet, images: int, best_unmarked: Callable[[Model, int], Points]
) -> tuple[Posterior, Model]:
    """The whole ranker, for a collection of so many `images`: the marks' posterior, and the model.

    `best_unmarked(model, count)` gives at least that many of the best, apart from known matches.
    """
    posterior = regress(_weighed(prior, training), training)
    model, count = posterior.model, min(PSEUDO_POSITIVES, images // IMAGES_FOR_EACH_PSEUDO_POSITIVE)
    if count:
        best = best_unmarked(model, count)
        model = posterior.with_pseudo_positives(best[np.flatnonzero(~model.is_known(best))[:count]])
    return posterior, model


def fit_among(prior: Model, training: TrainingSet, unmarked: Points, images: int) -> Model:
    """`fit_model` where the unmarked images are all in memory."""

    def best_unmarked(model: Model, count: int) -> Points:
        return unmarked[highest(model.scores(unmarked), count + training.examples)]

    return fit_model(prior, training, images, best_unmarked)[1]


def _weighed(prior: Model, training: TrainingSet) -> Model:
    """The prior with this search's own weights for the views, and its trust in change."""
    spaces, finds = prior.spaces, training.points.centred.motion[training.known]
    spaces = spaces.with_part_share(np.count_nonzero(finds < 1) / max(len(finds), 1))
    if len(spaces.each) > 1 and len(finds) > 1:
        some = balanced_places(training.relevant[: training.own], MOST_POINTS_WEIGHED)
        points, relevant = training.points[some], training.relevant[some]
        residuals, noise = (
            relevant - _fitted(prior, points),
            WEIGHING_NOISE * training.noise()[some],
        )
        spaces = weigh_views(spaces, points, relevant, residuals, noise)
    return replace(prior, spaces=spaces, change_trust=change_trust(spaces, finds))


def regress(prior: Model, training: TrainingSet, most_anchors: int = MOST_ANCHORS) -> Posterior:
    """Exact for up to `most_anchors` points. More are all fitted, through some of them."""
    points = training.points
    residuals = training.relevant.astype(np.float64) - _fitted(prior, points)
    anchors = _anchor_rows(training, most_anchors)
    duals = prior.spaces.duals(points[anchors])
    links = links_between(prior.spaces.kernel, points, duals)
    weights, precision, leverage, _ = solve(links, anchors, residuals[:, None], training.noise())
    model = prior.extended(points[anchors], duals, weights[:, 0], training.known[anchors])
    own = slice(len(prior.weights), len(model.weights))
    return Posterior(model, own, precision, training, leverage, links)


def _fitted(model: Model, points: Points) -> Doubles:
    blocks = row_blocks(len(points), len(model.weights))
    return np.concatenate([np.zeros(0), *(model.fitted(points[block]) for block in blocks)])


def _anchor_rows(training: TrainingSet, most: int) -> Rows:
    """An even spread of the yes points, and the no points that look most like them."""
    count = max(most, 2 * math.isqrt(len(training.points)))  # Labels by the ten thousand.
    if len(training.points) <= count:
        return np.arange(len(training.points))
    yes, no = np.flatnonzero(training.relevant), np.flatnonzero(~training.relevant)
    room = min(len(yes), max(2 * count // 3, count - len(no)))
    yes = yes[np.linspace(0, len(yes) - 1, room).astype(np.int64)]
    vectors = training.points.centred.main
    likeness = (vectors @ unit_rows(vectors[yes]).sum(axis=0))[no]
    # Half of the no anchors are the hardest; the others stand for all the rest.
    hard, easy = np.split(no[np.argsort(-likeness, kind="stable")], [(count - room) // 2])
    spread = np.linspace(0, len(easy) - 1, count - room - len(hard)).astype(np.int64)
    return np.sort(np.concatenate([yes, hard, easy[spread]]))
