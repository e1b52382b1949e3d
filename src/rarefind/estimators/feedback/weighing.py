"""How far a search trusts each view, and the change in a fixed camera's frames."""

from dataclasses import replace

import numpy as np

from rarefind.common.arrays import Doubles, Floats, Mask, logistic
from rarefind.estimators.feedback.views import SURVEY_SHARE, Comparison, Points, Spaces

SAME_SCENE = 0.5
"""Pictures with a higher cosine are of one burst, or of one object."""
WEIGHT_STEP = 1.5
"""Each candidate raises or lowers one view's weight by e to this power."""

EVEN_STRENGTH = 2.5
"""The strength at which a change is as likely to be a thing as to be wind or light."""
CHANGE_ODDS = 9.0
"""Before any find, the odds that a search of a fixed camera's frames is for something passing."""
LEAST_MOTION = 0.02


def weigh_views(
    spaces: Spaces, points: Points, relevant: Mask, residuals: Doubles, noise: Doubles
) -> Spaces:
    """Average some candidate weights by how well each predicts the marks of a scene left out.

    Leaving out single marks, like the marginal likelihood, would reward the view that best knows
    a burst's background. With P = (K + noise)^-1, the errors on a scene s are P[s, s]^-1 (P r)[s].
    """
    comparison = Comparison.by_cosine(points, spaces.duals(points))
    is_same = _linked(comparison.likeness > SAME_SCENE)
    if is_same[relevant][:, relevant].all():
        return spaces
    first, steps = np.array([*spaces.weights.values()]), np.eye(len(spaces.weights))
    candidates = first * np.exp(WEIGHT_STEP * np.vstack([0 * first, steps, -steps]))
    candidates /= candidates.sum(axis=1, keepdims=True)

    def weighted(weights: Doubles) -> Spaces:
        return replace(spaces, weights=dict(zip(spaces.weights, weights.tolist(), strict=True)))

    kernels = comparison.through_kernel()
    grams = np.array([kernels.weighted(weighted(each)) for each in candidates])
    precisions = np.linalg.inv(grams + np.diag(noise))
    errors = np.linalg.solve(precisions * is_same, (precisions @ residuals)[..., None])[..., 0]
    counts = 1 / is_same.sum(axis=1)  # Each scene counts once.
    likelihoods = -counts.sum() / 2 * np.log(errors**2 @ counts + 1e-12)
    return weighted(np.average(candidates, axis=0, weights=np.exp(likelihoods - likelihoods.max())))


def _linked(is_near: Mask) -> Mask:
    """Which pairs a chain of near ones joins."""
    links = (is_near | np.eye(len(is_near), dtype=bool)).astype(np.float32)
    for _ in range(len(links).bit_length()):
        links = np.minimum(links @ links, 1)
    return links > 0


def motion(strengths: Floats) -> Floats:
    """The chance that each frame shows something passing. NaN, for no fixed camera, gives 1."""
    chances: Floats = np.nan_to_num(strengths**2 / (strengths**2 + EVEN_STRENGTH**2), nan=1)
    return chances


def change_trust(spaces: Spaces, motion_of_finds: Floats) -> float:
    """The chance that a search is for something passing, and not for snow or for empty frames.

    If it is, frames are found in proportion to their motion; if not, regardless of it.
    """
    odds = CHANGE_ODDS * min(spaces.fixed_share / SURVEY_SHARE, 1) ** 2
    frames = np.maximum(motion_of_finds[motion_of_finds < 1], LEAST_MOTION)
    log_odds = np.log(odds + 1e-9) + np.log(frames / max(spaces.mean_motion, LEAST_MOTION)).sum()
    return float(logistic(log_odds))


def with_motion(scores: Floats, motions: Floats, trust: float) -> Floats:
    """Lower the frames in which little changed, by a share of their score and a little more."""
    lowered: Floats = scores - trust * (1 - motions) * (np.maximum(scores, 0) + LEAST_MOTION)
    return lowered
