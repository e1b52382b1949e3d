"""What the classes' texts say of each image, before any answer is fitted."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rarefind.common.arrays import Floats, Mask, logistic, softmax
from rarefind.estimators.feedback.model import Model, text_deviations
from rarefind.estimators.feedback.views import WHOLE, ByView, Points, Spaces, Views
from rarefind.estimators.kernel import reciprocal, unit_rows

TEXT_WEIGHT = 1.0
CENTRE_WEIGHT = 8.0
FIRST_SHARPNESS = 3.0
"""Of the texts alone, when they share out the images that give the centres."""
COMMON_TEXT = 0.25
"""A text that suits the average image may name a common class, and keeps this much of its lead."""
FITTING = 1.25
"""A text fits an image that it suits by this many deviations more than the average image."""
FIT_SHARPNESS = 2.0
STEADINESS = 0.3
"""The squared error that it must save to change the setting by one step."""


@dataclass(frozen=True, eq=False)
class ClassPrior:
    """A text is only roughly right, so the centre of the images that it wins speaks too."""

    spaces: Spaces
    owners: Mask
    """(n_texts, n_classes + 1): a class may have no text, or those of classes merged into it."""
    directions: ByView
    """A row for each text, as in the arrays that follow."""
    leads: Floats
    bars: Floats
    """The deviations from which each text fits."""
    centres: Points | None = None
    centre_weights: Floats | float = 0
    setting: tuple[int, int] = (0, 0)
    """How often the sharpness is doubled, and by how many deviations the bars are raised."""

    @classmethod
    def of(
        cls, spaces: Spaces, texts: Sequence[Sequence[Floats]], plain: Floats | None, sample: Points
    ) -> ClassPrior:
        """`plain` is the vector of a text that suits any picture, if the encoder can make one."""
        owners = np.eye(len(texts), len(texts) + 1, dtype=bool).repeat([*map(len, texts)], axis=0)
        if not (given := [text for own in texts for text in own]):
            return cls(spaces, owners, {}, *np.empty((2, 0), np.float32))
        each = [Model.of_text(spaces, text).directions for text in given]
        directions = {view: np.array([own[view] for own in each]) for view in each[0]}
        units, mean = unit_rows(np.array(given)), spaces.whole.mean
        means, deviation = units @ mean, np.mean(reciprocal(np.vecdot(directions[WHOLE], units)))
        if plain is None:  # Few classes that share out a collection cannot stand far above it.
            bars = np.full_like(means, 0.4 * math.sqrt(len(given) - 1))
        else:
            bars = 1 + (unit_rows(plain) @ mean - means) / deviation
        leads = COMMON_TEXT * (means - means.mean()) / deviation
        return cls(spaces, owners, directions, leads, bars.clip(max=FITTING))._centred_in(sample)

    def adapted(self, points: Points, answers: Mask) -> ClassPrior:
        """Trust the texts as far as they foretell the answers, and set aside as people do."""
        if not self.directions:
            return self
        signs = self._signs(points)

        def cost(setting: tuple[int, int]) -> float:
            errors = answers - replace(self, setting=setting)._chances(*signs)
            return float(np.vdot(errors, errors) + STEADINESS * np.dot(setting, setting))

        return replace(self, setting=min(itertools.product((0, -1, -2), range(-2, 3)), key=cost))

    def chances(self, points: Points) -> Floats:
        if not self.directions:
            return np.eye(self.owners.shape[1], dtype=np.float32)[np.full(len(points), -1)]
        return self._chances(*self._signs(points))

    def _centred_in(self, sample: Points) -> ClassPrior:
        logits, heights = self._signs(sample)
        shares = _shares(FIRST_SHARPNESS * logits, heights)
        centres = Views.of({view: shares.T @ sample.units(view) for view in sample.lengths})
        sizes = shares.sum(axis=0)
        return replace(
            self,
            centres=self.spaces.duals(self.spaces.measure(centres)),
            centre_weights=CENTRE_WEIGHT * sizes / (sizes + 2),
        )

    def _signs(self, points: Points) -> tuple[Floats, Floats]:
        """Each text's logit, and how far the best-fitting text clears its bar."""
        deviations = text_deviations(points, self.directions).T
        logits = TEXT_WEIGHT * (deviations + self.leads)
        if self.centres:
            logits += self.centre_weights * self.spaces.cosines(points, self.centres)
        return logits, (deviations - self.bars).max(axis=1)

    def _chances(self, logits: Floats, heights: Floats) -> Floats:
        doublings, rise = self.setting
        chances: Floats = _shares(2**doublings * logits, heights - rise) @ self.owners
        chances[:, -1] = 1 - chances.sum(axis=1)
        return chances


def _shares(logits: Floats, heights: Floats) -> Floats:
    """The softmax, times the chance that any text fits."""
    shares: Floats = softmax(logits) * logistic(2 * FIT_SHARPNESS * heights)[:, None]
    return shares
