"""Where a picture holds something small: the places whose colour stands out most.

This is the RX detector (Reed and Yu, 1990) on a scale space. At each scale, a place's response is
its colour less that of its surroundings, measured against the covariance of all such differences
in the same picture. So nothing is assumed about which colours matter.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from rarefind.common.arrays import Doubles, Floats

WORKING_AREA = 100_000
"""The pixels to which the caller reduces a picture first."""
OCTAVES = 3
CENTRE = 2.25
SURROUND = 2.0
DARK_LEVEL = 16
BOX_IN_CENTRES = 32.0
"""A box's side, in units of the centre's blur."""
MOST_OVERLAP = 0.15


def spot_boxes(picture: NDArray[np.uint8], count: int) -> Doubles:
    """Up to `count` squares around the oddest places of an RGB picture, oddest first.

    Each is left, top, right and bottom, in fractions of the picture.
    """
    size = np.array(picture.shape[1::-1])
    planes = np.log(picture.transpose(2, 0, 1).astype(np.float32) + DARK_LEVEL)
    peaks = []
    for step in 2 ** np.arange(OCTAVES):
        oddness = _oddness(planes)
        rows, columns = np.nonzero((oddness == ndimage.maximum_filter(oddness, 5)) & (oddness > 0))
        sides = np.full(len(rows), min(BOX_IN_CENTRES * CENTRE * step, *size))
        centres = (np.column_stack([columns, rows]) + 0.5) * step
        peaks.append(np.column_stack([oddness[rows, columns], sides, centres]))
        planes = _halved(planes)
    found = np.concatenate(peaks)
    found = found[np.argsort(-found[:, 0], kind="stable")]
    sides = found[:, 1:2]
    corners = np.clip(found[:, 2:] - sides / 2, 0, size - sides)
    boxes = _apart(np.hstack([corners, corners + sides]), count)
    fractions: Doubles = boxes / np.tile(size, 2)
    return fractions


def _oddness(planes: Floats) -> Floats:
    """The squared Mahalanobis length of each place's difference from its surroundings."""
    centre = ndimage.gaussian_filter(planes, (0, CENTRE, CENTRE), truncate=2.5)
    surround = ndimage.gaussian_filter(centre, (0, *[SURROUND * CENTRE] * 2), truncate=2.5)
    differences = (centre - surround).reshape(3, -1)
    covariance = differences @ differences.T / differences.shape[1] + 1e-5 * np.eye(3)
    oddness = (differences * (np.linalg.inv(covariance) @ differences)).sum(axis=0)
    shaped: Floats = oddness.reshape(planes.shape[1:]).astype(np.float32)
    return shaped


def _halved(planes: Floats) -> Floats:
    rows, columns = (length // 2 for length in planes.shape[1:])
    blocks = planes[:, : 2 * rows, : 2 * columns].reshape(3, rows, 2, columns, 2)
    halved: Floats = blocks.mean(axis=(2, 4))
    return halved


def _apart(boxes: Doubles, count: int) -> Doubles:
    """The first `count` boxes that overlap no earlier kept one much, as a share of their union."""
    kept = np.empty((0, 4))
    while len(boxes) and len(kept) < count:
        first = boxes[0]
        kept = np.vstack([kept, first])
        spans = np.minimum(boxes[:, 2:], first[2:]) - np.maximum(boxes[:, :2], first[:2])
        shared, areas = spans.clip(0).prod(axis=1), (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
        boxes = boxes[shared <= MOST_OVERLAP * (areas + areas[0] - shared)]
    return kept
