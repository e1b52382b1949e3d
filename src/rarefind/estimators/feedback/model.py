"""What a search has learned, as a function from images to scores."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from rarefind.common.arrays import Floats, Mask
from rarefind.estimators.kernel import kernel
from rarefind.estimators.space import Points, Space

TEXT_WEIGHT = 0.2
TEXT_KNEE = 2.5
"""The deviations above the mean at which a text's cosine starts to mean a match."""
TEXT_SLOPE = 0.8

SAME_PICTURE = 0.002
"""Within this of a cosine of 1, two vectors are of one picture."""

PROXY_RIDGE = 0.3
PROXY_TEXT_SLOPE = 0.05
"""About the slope of `text_prior` among hits."""


class Scorer(Protocol):
    def scores(self, points: Points) -> Floats:
        """Higher is better. A point's score does not depend on the others."""

    @property
    def linear_proxy(self) -> Floats | None:
        """A linear query that ranks much as `scores` does, if there is one."""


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

    space: Space
    direction: Floats
    """The text's direction; zeros without a text."""
    anchors: Points
    duals: Floats
    weights: Floats
    known: Mask
    """Which anchors are known matches."""

    @classmethod
    def of_text(cls, space: Space, text_vector: Floats | None) -> "Model":
        zeros = np.zeros_like(space.mean)
        direction = zeros if text_vector is None else space.direction(text_vector)
        no_rows, no_values = zeros[None][:0], zeros[:0]
        return cls(space, direction, Points(no_rows, no_values), no_rows, no_values, no_values > 0)

    def extended(
        self, anchors: Points, duals: Floats, weights: np.ndarray, known: Mask | bool = False
    ) -> "Model":
        return replace(
            self,
            anchors=Points.join([self.anchors, anchors]),
            duals=np.concatenate([self.duals, duals]),
            weights=np.concatenate([self.weights, weights], dtype=np.float32),
            known=np.concatenate([self.known, np.broadcast_to(known, len(weights))]),
        )

    def scores(self, points: Points) -> Floats:
        cosines = points.cosines(self.duals)
        return self.emphasised(points, kernel(cosines) @ self.weights) + self._sameness(cosines)

    def is_known(self, points: Points) -> Mask:
        return self._sameness(points.cosines(self.duals)) > 0

    def text_scores(self, points: Points) -> Floats:
        if not self.direction.any():
            return np.zeros(len(points), np.float32)
        return text_prior(points.centred @ self.direction)

    def emphasised(self, points: Points, kernel_sums: Floats) -> Floats:
        return self.text_scores(points) + self.space.emphasis(points.lengths) * kernel_sums

    def fitted(self, points: Points) -> Floats:
        """What regression fits to the marks: the score without emphasis."""
        return self.text_scores(points) + kernel(points.cosines(self.duals)) @ self.weights

    @cached_property
    def linear_proxy(self) -> Floats:
        """A linear query that agrees with the model at its anchors, for choosing candidates.

        Agreeing at each anchor keeps a concept's rarer looks level with its commonest.
        """
        cosines = self.anchors.cosines(self.duals)
        ridge = PROXY_RIDGE * np.eye(len(cosines), dtype=np.float32)
        weights = np.linalg.solve(cosines + ridge, kernel(cosines) @ self.weights)
        query: Floats = weights @ self.duals + PROXY_TEXT_SLOPE * self.direction
        return query

    def _sameness(self, cosines: Floats) -> Floats:
        """1 for the picture of a known match, falling to 0 for anything else."""
        sameness = np.zeros(len(cosines), np.float32)
        near, anchor = np.divmod(np.flatnonzero(cosines > 1 - SAME_PICTURE), len(self.known) or 1)
        nearness = 1 - (1 - cosines[near, anchor]) / SAME_PICTURE
        np.maximum.at(sameness, near, np.minimum(2 * nearness, 1) * self.known[anchor])
        return sameness
