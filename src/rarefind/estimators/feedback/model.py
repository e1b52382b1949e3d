"""What a search has learned, as a function from images to scores."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from rarefind.common.arrays import Floats, Mask
from rarefind.estimators.feedback.views import (
    TEXTURE,
    WHOLE,
    ByView,
    Comparison,
    Points,
    Spaces,
    Views,
)
from rarefind.estimators.feedback.weighing import with_motion

TEXT_WEIGHT = 0.2
TEXT_KNEE = 2.5
"""The deviations above the mean at which a text's cosine starts to mean a match."""
TEXT_SLOPE = 0.8

SAME_PICTURE = 0.0046
"""Within this of a kernel of 1, which is a cosine of 0.998, two vectors are of one picture."""

PROXY_RIDGE = 1.0
"""Less chases the many no marks beside a concept with many looks, and needs more candidates."""
PROXY_TEXT_SLOPE = 0.05
"""About the slope of `text_prior` among hits."""


@dataclass(frozen=True, eq=False)
class LinearProxy:
    """A query for each view, whose products rank much as a model does, but can be scanned."""

    spaces: Spaces
    queries: ByView
    """Each is one row."""
    change_trust: float

    def emphasised(self, points: Points) -> Floats:
        products = np.zeros(len(points), np.float32)
        for each in points.products(self.queries).values():
            products += each[:, 0]
        return products * self.spaces.emphasis(points.lengths)

    def scores(self, points: Points) -> Floats:
        return with_motion(self.emphasised(points), points.centred.motion, self.change_trust)


class Scorer(Protocol):
    def scores(self, points: Points) -> Floats:
        """Higher is better. A point's score does not depend on the others."""

    @property
    def linear_proxy(self) -> LinearProxy | None: ...


def text_deviations(points: Points, directions: ByView) -> Floats:
    """A text's, or a row for each of several: the mean over the views that a point has."""
    views = [view for view in directions if view in points.lengths]
    sums = np.sum([directions[view] @ points.centred.vectors[view].T for view in views], axis=0)
    counts = np.sum([points.lengths[view] > 0 for view in views], axis=0, dtype=np.float32)
    means: Floats = sums / np.maximum(counts, 1)
    return means


def text_prior(deviations: Floats) -> Floats:
    """Rises with an image's cosine to the text: 0 for an average image, about 0.2 for a hit."""

    def rise(z: Floats) -> Floats:
        height = np.logaddexp(np.float32(0), TEXT_SLOPE * (z - TEXT_KNEE))
        saturating: Floats = 2 * height / (height + 1.17)
        return saturating

    return TEXT_WEIGHT * (rise(deviations) - rise(np.zeros(1, np.float32)))


@dataclass(frozen=True, eq=False)
class Model:
    """score(x) = text_prior(x) + emphasis(x) * sum_i weight_i kernel(x, anchor_i).

    Unrelated images score about 0 and clear matches about 1. A picture that is known to be a
    match gains 1 more, so that it and its copies come first.
    """

    spaces: Spaces
    directions: ByView
    """The text's direction in each view that can read it."""
    anchors: Points
    duals: Points
    weights: Floats
    known: Mask
    """Which anchors are known matches."""
    change_trust: float = 0.0

    @classmethod
    def of_text(cls, spaces: Spaces, text: Floats | None) -> Model:
        directions = {}
        if text is not None:
            directions = {
                v: each.direction(text) for v, each in spaces.each.items() if v != TEXTURE
            }
        none = spaces.points(Views.of({WHOLE: spaces.whole.mean[None][:0]}))
        return cls(spaces, directions, none, none, np.zeros(0, np.float32), np.zeros(0, bool))

    def extended(
        self, anchors: Points, duals: Points, weights: np.ndarray, known: Mask | bool = False
    ) -> Model:
        return replace(
            self,
            anchors=Points.join([self.anchors, anchors]),
            duals=Points.join([self.duals, duals]),
            weights=np.concatenate([self.weights, weights], dtype=np.float32),
            known=np.concatenate([self.known, np.broadcast_to(known, len(weights))]),
        )

    def scores(self, points: Points) -> Floats:
        comparison = Comparison.by_kernel(points, self.duals)
        sums = comparison.summed(self.spaces, self.weights)
        return self.emphasised(points, sums) + self._sameness(comparison)

    def is_known(self, points: Points) -> Mask:
        return self._sameness(Comparison.by_kernel(points, self.duals)) > 0

    def text_scores(self, points: Points) -> Floats:
        if self.directions.keys().isdisjoint(points.lengths):
            return np.zeros(len(points), np.float32)
        return text_prior(text_deviations(points, self.directions))

    def emphasised(self, points: Points, kernel_sums: Floats) -> Floats:
        scores = self.text_scores(points) + self.spaces.emphasis(points.lengths) * kernel_sums
        return with_motion(scores, points.centred.motion, self.change_trust)

    def fitted(self, points: Points) -> Floats:
        """What regression fits to the marks: the score without emphasis or motion."""
        sums = Comparison.by_kernel(points, self.duals).summed(self.spaces, self.weights)
        return self.text_scores(points) + sums

    @cached_property
    def linear_proxy(self) -> LinearProxy:
        """It follows the model at each anchor, which keeps a concept's rarer looks level."""
        spaces, among = self.spaces, Comparison.by_cosine(self.anchors, self.duals)
        ridge = PROXY_RIDGE * np.eye(len(self.weights), dtype=np.float32)
        sums = among.through_kernel().summed(spaces, self.weights)
        weights = np.linalg.solve(among.weighted(spaces) + ridge, sums)
        queries = {view: np.zeros_like(each.mean[None]) for view, each in spaces.each.items()}
        for view, shares in spaces.shares(self.duals.lengths).items():
            scaled = weights * np.sqrt(spaces.weights[view] * shares)
            queries[view] += scaled @ self.duals.centred.vectors[view]
        for view, direction in self.directions.items():
            queries[view] += PROXY_TEXT_SLOPE / len(self.directions) * direction
        return LinearProxy(spaces, queries, self.change_trust)

    def _sameness(self, kernels: Comparison) -> Floats:
        """1 for the picture of a known match, falling to 0 for anything else."""
        nearest: Floats = kernels.likeness[:, self.known].max(axis=1, initial=0)
        return (2 - 2 * (1 - nearest) / SAME_PICTURE).clip(0, 1)
