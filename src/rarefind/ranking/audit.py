"""Drawing an audit: a random sample of the unmarked images, each at a known chance."""

from typing import NamedTuple

import numpy as np

from rarefind.common.arrays import Doubles, Mask, Rows

NEAR = 20
"""The images this many ranks from the cutoff are half as likely to be drawn as those at it."""
SHARES = (0.45, 0.45, 0.1)
"""Of the draws: by doubt, by nearness to the cutoff, and evenly."""


class AuditAnswers(NamedTuple):
    """An answer speaks for the images that ranked beside it when it was drawn, whatever it has
    taught the ranker since."""

    ranks: Doubles
    """How many of the images that are still unmarked ranked above it."""
    relevant: Mask
    weights: Doubles


NO_AUDIT = AuditAnswers(np.empty(0), np.empty(0, bool), np.empty(0))


def audit_chances(probabilities: Doubles, matches: int, count: int) -> Doubles:
    """Each image's chance to be among `count` draws. They are in order, the `matches` first.

    Doubt, sqrt(p (1 - p)), is the best guide if the probabilities are right (Neyman's allocation).
    The other two parts give every image a chance in case they are wrong.
    """
    doubt = np.sqrt(probabilities * (1 - probabilities)) + 1e-12
    nearness = 1 / (np.abs(np.arange(len(probabilities)) + 0.5 - matches) + NEAR)
    parts = doubt, nearness, np.ones(len(probabilities))
    sizes = np.sum([s * part / part.sum() for s, part in zip(SHARES, parts, strict=True)], axis=0)
    chances, is_sure = np.ones(len(sizes)), np.full(len(sizes), count >= len(sizes))
    while not is_sure.all():
        open_sizes = sizes[~is_sure]
        chances[~is_sure] = (count - is_sure.sum()) * open_sizes / open_sizes.sum()
        if chances.max() <= 1:
            break
        is_sure, chances = chances >= 1, np.minimum(chances, 1)
    return chances


def draw(chances: Doubles, random: np.random.Generator) -> Rows:
    """Exactly sum(chances) places, spread evenly along the order (Madow's systematic sample)."""
    ends = chances.cumsum()
    points = random.random() + np.arange(round(chances.sum()))
    return np.unique(np.searchsorted(ends, points).clip(0, len(ends) - 1))
