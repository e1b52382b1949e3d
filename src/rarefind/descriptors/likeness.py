"""Whether two pictures show one scene, or are copies of one picture, going by their sketches.

Vectors would not do: to an encoder, a frame with a small animal is a near-duplicate of the empty
one. Colour sketches are (n, 192) for 8 x 8 cells, and detail sketches are two planes of bits.
"""

import numpy as np
from numpy.typing import NDArray

from rarefind.common.arrays import Floats, Mask, Rows

Sketches = NDArray[np.uint8]

SAME_SCENE = 0.5
"""A layout distance. 98% of the next frames in camera traps' bursts are nearer."""
MOST_EXPOSURE_CHANGE = 0.7
"""As a logarithm. It tells apart pictures that have no layout at all."""
SCENE_CONFLICTS = 0.18
"""Of the places where both have detail. 99% of trap frames have fewer, and pages of type half."""
COPY_CONFLICTS = 0.02
HASHES = 6
_HASH_BITS = 28
_ORDER_BITS = 20
_DARK_LEVEL = 16
_FLAT_STEP = 0.005
_FEW_CONFLICTS = 2


def show_one_scene(colours: Sketches, details: Sketches) -> Mask:
    """For pairs of pictures, which run along the first axis of both arguments.

    The layout distance is how much the steps between neighbouring cells differ, over their mean
    size. Steps of logarithms ignore exposure, and a plain background counts for nothing.
    """
    cells = np.log(colours.reshape(2, -1, 8, 8, 3).astype(np.float32) + _DARK_LEVEL)
    steps = np.concatenate([np.diff(cells, axis=a).reshape(2, -1, 168) for a in (2, 3)], axis=2)
    contrast = np.abs(steps).mean(axis=(0, 2)) + _FLAT_STEP
    distance = np.abs(steps[0] - steps[1]).mean(axis=1) / contrast
    exposure = np.abs((cells[0] - cells[1]).mean(axis=(1, 2))).max(axis=1)
    is_alike: Mask = (distance < SAME_SCENE) & (exposure < MOST_EXPOSURE_CHANGE)
    return is_alike & _details_agree(details, SCENE_CONFLICTS)


def are_copies(colours: Sketches, details: Sketches) -> Mask:
    """For pairs, whether they agree in every cell, as resized or recompressed copies do.

    The tolerance follows the contrast, so that night frames stay apart.
    """
    difference = colours[0].astype(np.float32) - colours[1]
    difference -= 0.75 * difference.mean(axis=1, keepdims=True)  # Exposure matters less.
    contrast = colours.reshape(2, -1, 64, 3).std(axis=2, dtype=np.float32).mean(axis=(0, 2))
    is_alike: Mask = np.abs(difference).max(axis=1) <= 2 + 0.12 * contrast
    return is_alike & _details_agree(details, COPY_CONFLICTS)


def copy_hashes(colours: Sketches) -> Rows:
    """(n, HASHES) numbers. Copies probably share a `bucket` in one column, and are near in it.

    A bucket is the signs of random projections (Charikar, 2002), and a last one gives the order.
    """
    # Whole numbers make the products exact, and equal counts of each sign ignore brightness.
    signs = np.tile(np.array([1, -1], np.float32), (HASHES * (_HASH_BITS + 1), 96))
    weights: Floats = np.random.default_rng(0).permuted(signs, axis=1)
    projections = (colours.astype(np.float32) @ weights.T).reshape(-1, HASHES, _HASH_BITS + 1)
    buckets = (projections[..., 1:] > 0) @ (1 << np.arange(_HASH_BITS))
    hashes: Rows = (buckets << _ORDER_BITS) + projections[..., 0].astype(np.int64) + (1 << 16)
    return hashes


def bucket(hashes: Rows) -> Rows:
    return hashes >> _ORDER_BITS


def _details_agree(details: Sketches, share: float) -> Mask:
    first, second = details
    opposite = np.roll(second, second.shape[1] // 2, axis=1)
    agreements = np.bitwise_count(first & second).sum(axis=1)
    conflicts = np.bitwise_count(first & opposite).sum(axis=1)
    agree: Mask = conflicts <= np.maximum(_FEW_CONFLICTS, share * (agreements + conflicts))
    return agree
