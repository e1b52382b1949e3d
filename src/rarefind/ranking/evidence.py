"""What a search's marks say about how its scores should be read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarefind.common.arrays import Doubles, Floats, Mask
from rarefind.estimators.feedback.views import VARIED_SPREAD
from rarefind.estimators.kernel import unit_rows

COPY = 0.9
"""Centred vectors with a higher cosine are copies, or frames of one still scene."""
RARE_QUARTILE = 0.05
"""A rare concept's lower quartile of scores is seldom further below 0 than this."""
SAME_SPREAD = 0.15
"""Below it the encoder sees one thing in every picture, as on a production line."""
_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Evidence:
    """The arrays have an entry for each mark."""

    scores: Floats
    """What it would have scored unmarked, above the `floor`."""
    relevant: Mask
    weights: Doubles
    """Copies share the weight of one mark."""
    is_label: Mask
    """It was gathered by its answer, and so says nothing of how often its score is a match."""
    is_audit: Mask
    novelty: float
    """Near 0 if each find could be told from the others, as in bursts; higher if they differ."""
    floor: float
    """Where unrelated images score: 0, or less if the concept is a good part of the mean."""
    spread: float
    """That of the collection's vectors. Where it is small, the encoder tells little apart."""
    has_example: bool

    @property
    def has_find(self) -> bool:
        return self.has_example or bool(self.relevant.any())

    @property
    def finds(self) -> float:
        return float(self.weights[self.relevant].sum())

    @property
    def rejections(self) -> int:
        """The hits that were answered no. Where those are copies, so is the rest."""
        return int(np.count_nonzero(~self.relevant & ~self.is_label))

    @property
    def copies(self) -> float:
        """How many images a find usually comes with, itself included."""
        return (np.count_nonzero(self.relevant) + 1) / (self.finds + 1)

    @cached_property
    def signs(self) -> dict[str, float]:
        """What the priors go by. Each is bounded, so that they hold at any size."""
        weights, scores = self.weights[self.relevant], self.scores[self.relevant]
        hits = self.weights[~self.is_label].sum()
        return {
            "base": 1.0,
            "inexperience": 4 / (hits + 4),
            "experience": hits / (hits + 60),
            "no find": float(not self.has_find),
            "clarity": (weights @ scores.clip(0, 1.2) + 1) / (self.finds + 2) - 0.5,
            "novelty": self.novelty,
            "variety": self.has_find * np.log(np.clip(self.spread / VARIED_SPREAD, 0.25, 1.5)),
            "sameness": np.clip(np.log(SAME_SPREAD / max(self.spread, 1e-6)), 0, 0.6),
            "commonness": min(-self.floor, 0.4),
            "labels": weights @ self.is_label[self.relevant] / (self.finds + 1),
        }


def score_floor(sampled_scores: Floats) -> float:
    """Scores are relative to the collection's mean, so a common concept pushes all of them down."""
    quartile = float(np.quantile(sampled_scores, 0.25)) if len(sampled_scores) else 0.0
    return 2 * min(quartile + RARE_QUARTILE, 0)


def copy_weights(centred: Floats, relevant: Mask, scores: Floats) -> Doubles:
    """1 / the number of marks that are copies of each. Copies sort together, by score."""
    weights = np.ones(len(relevant))
    for answered in map(np.flatnonzero, (relevant, ~relevant)):
        ordered = answered[np.argsort(scores[answered])]
        for block in np.array_split(ordered, 1 + len(ordered) // _BLOCK):
            units = unit_rows(centred[block])
            weights[block] = 1 / (units @ units.T > COPY).sum(axis=1).clip(1)
    return weights
