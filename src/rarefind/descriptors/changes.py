"""What changed in each frame of a fixed camera, found from small sketches alone.

Three steps, each dearer than the last and run on fewer frames:

1. `similar_frames` and `may_be_fixed` read the 8 x 8 colour sketches of a group.
2. `reference_frames` keeps the similar frames whose fine detail shows the same scene.
3. `find_change` compares a frame's 128 x 128 grey sketch with the median of its references.

A group is two or more pictures of one size in pixels, as a camera's frames are. Names, times and
tags are never read.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.fft import dctn
from scipy.spatial import KDTree

from rarefind.common.arrays import Floats, Mask, Rows
from rarefind.descriptors.banners import banner_rows

Pixels = NDArray[np.uint8]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in fractions of the frame."""

SIMILAR_FRAMES = 48
SAME_LAYOUT = 0.15
ALIKE_LAYOUT = 0.3
"""Layout distances. 95% of trap frames are within the first, and 3% of photos within the second."""
CAMERA_SHARE = 0.25

SAME_SCENE = 0.2
"""Detail correlates by 0.0 +- 0.03 between scenes, by 0.25 across nights and by 0.8 in a burst."""
SAME_BURST = 0.5
"""A single reference must correlate this well, since nothing outvotes a change of light."""
SAME_LIGHT = 0.6
"""A reference must correlate at least this share as well as the second best does."""
MOST_REFERENCES = 14
SHORT_BURST = 5

DARK_LEVEL = 16
"""Added before the logarithm, so that a sensor's noise in the dark is not a large ratio."""
NOISE_FLOOR = 0.03
USUAL_QUANTILE = 0.35
BLOB_LEVEL = 0.3
RIVAL_MASS = 0.5
PADDING = 0.25
SMALLEST_BOX = 0.25
LEAST_STRENGTH = 1.0
"""Weaker changes are noise: 2% of animals, and half of empty frames."""


def similar_frames(colour_sketches: Pixels) -> Rows:
    """For each of a group's (n, 8, 8, 3) sketches, the frames that are laid out most like it.

    The search is approximate, in the 15 coarsest cosine terms, so that it takes n log n.
    """
    count = len(colour_sketches)
    terms = dctn(_log_cells(colour_sketches), axes=(1, 2), norm="ortho")[:, :4, :4]
    outlines = (terms * np.hypot(*np.ogrid[:4, :4])).reshape(count, 16)[:, 1:]
    ranks = np.arange(1, min(SIMILAR_FRAMES + 1, count) + 1)
    nearest = KDTree(outlines).query(outlines, ranks, eps=2)[1]
    # Among copies a frame need not come first, so it is moved to the end and dropped there.
    order = np.argsort(nearest == np.arange(count)[:, None], axis=1, kind="stable")
    others: Rows = np.take_along_axis(nearest, order, axis=1)[:, :-1]
    return others


def may_be_fixed(colour_sketches: Pixels, similar: Rows) -> Mask:
    """Which frames are worth a grey sketch: those seen thrice, or all where many are alike.

    The layout distance is the median difference of the steps between neighbouring cells, over the
    mean step. Steps of logarithms ignore exposure, and the median ignores an animal.
    """
    count = len(colour_sketches)
    cells = _log_cells(colour_sketches)
    steps = np.hstack([np.diff(cells, axis=axis).reshape(count, -1) for axis in (1, 2)])
    differences = [np.median(np.abs(steps - steps[other]), axis=1) for other in similar.T[:8]]
    nearest, second = np.sort([*differences, np.full(count, np.inf)], axis=0)[:2]
    contrast = np.abs(steps).mean(axis=1)
    is_alike = (nearest < SAME_LAYOUT * contrast) | (second < ALIKE_LAYOUT * contrast)
    if is_alike.mean() >= CAMERA_SHARE:
        return np.ones(count, bool)
    repeats: Mask = second < SAME_LAYOUT * contrast
    return repeats


def detail_bits(grey_sketch: Pixels) -> Pixels:
    """Whether each place is brighter than its surroundings, which holds in any light: 364 bytes."""
    half = len(grey_sketch) // 2
    cells = _log(grey_sketch).reshape(half, 2, half, 2).mean(axis=(1, 3))
    is_brighter = cells > ndimage.gaussian_filter(cells, 1.5)
    # Banners, and the dark corners of a lens, are alike in all of one make's scenes.
    return np.packbits(is_brighter[6:-6, 4:-4])


def reference_frames(own_bits: Pixels, similar_bits: Pixels) -> Rows:
    """The places, among a frame's similar frames, of those that show its background.

    There are none unless the camera is fixed. They are spread evenly from the most alike to the
    least, since the most alike have the animal in the same spot.
    """
    if not len(similar_bits):
        return np.empty(0, np.int64)
    ones, others = (np.bitwise_count(bits).mean(axis=-1) / 8 for bits in (own_bits, similar_bits))
    both = np.bitwise_count(own_bits & similar_bits).mean(axis=1) / 8
    spread = np.sqrt(ones * (1 - ones) * others * (1 - others))
    correlations = (both - ones * others) / np.maximum(spread, 1e-6)
    order = np.argsort(-correlations, kind="stable")
    least = max(SAME_SCENE, SAME_LIGHT * correlations[order[:2]].min())
    same: Rows = order[correlations[order] >= least]
    if len(same) < 2:
        return same if correlations.max() >= SAME_BURST else same[:0]
    return same[np.linspace(0, len(same) - 1, min(len(same), MOST_REFERENCES)).astype(np.int64)]


def find_change(grey_sketch: Pixels, contrasts: Floats) -> tuple[Box | None, float | None]:
    """The box and strength of the change in a frame, whose `local_contrast` precedes those of its
    references.

    The strength is the change's peak, in units of how much that place usually varies. The box
    takes in a second animal if that is nearly as plain, and is None if nothing changed.

    In a short burst a slow animal covers its place in most frames, so their median is no
    background. The box then holds what differs between them. Two frames that differ nowhere, or
    everywhere, may be copies or exposures of any photo, and have no strength either.
    """
    if len(contrasts) <= SHORT_BURST:
        distance = np.median(np.abs(contrasts[1:] - contrasts[0]), axis=0)
        usual = np.median(distance)
    else:
        distances = np.abs(contrasts - _quantile(contrasts, 0.5))
        # Grass and water differ from the background in most frames, and an animal in few.
        distance, usual = distances[0], _quantile(distances, USUAL_QUANTILE)
    surprise = distance / (usual + NOISE_FLOOR)
    surprise[banner_rows(grey_sketch)] = 0
    surprise = ndimage.gaussian_filter(surprise, 2.0)
    strength = float(surprise.max())
    box = _padded_box(_main_blobs(surprise)) if strength > LEAST_STRENGTH else None
    if len(contrasts) == 2 and box in (None, (0, 0, 1, 1)):
        return None, None
    return box, strength


def burst_changes(greys: Pixels) -> Floats:
    """Roughly how far each of a burst's (n, 64, 64) frames differs from the rest in any place."""
    levels = _log(greys)
    contrasts = levels - ndimage.uniform_filter(levels, (0, 14, 14))
    distances = np.abs(contrasts - _quantile(contrasts, 0.5))
    distances[:, banner_rows(greys[0])] = 0
    peaks: Floats = ndimage.gaussian_filter(distances, (0, 2, 2)).max(axis=(1, 2))
    return peaks


def local_contrast(grey_sketch: Pixels) -> Floats:
    """Log grey less its broad shading, so that exposure and the flash's reach do not count."""
    levels = _log(grey_sketch)
    shading = ndimage.uniform_filter(ndimage.uniform_filter(levels, 27), 27)
    contrast: Floats = ndimage.gaussian_filter(levels, 0.6) - shading
    return contrast


def _main_blobs(surprise: Floats) -> Mask:
    blobs = ndimage.label(surprise > BLOB_LEVEL * surprise.max())[0]
    masses = np.bincount(blobs.ravel(), surprise.ravel() ** 2)
    masses[0] = 0
    is_main: Mask = masses[blobs] >= RIVAL_MASS * masses.max()
    return is_main


def _log(levels: NDArray[np.number]) -> Floats:
    return np.log(levels.astype(np.float32) + DARK_LEVEL)


def _log_cells(colour_sketches: Pixels) -> Floats:
    return _log(colour_sketches.mean(axis=3))


def _quantile(stack: Floats, share: float) -> Floats:
    """`np.quantile` over the first axis, several times quicker for a short one."""
    ordered, place = np.sort(stack, axis=0), share * (len(stack) - 1)
    below = int(place)
    values: Floats = ordered[below] + (place - below) * (ordered[below + 1] - ordered[below])
    return values


def _padded_box(pixels: Mask) -> Box:
    """A box of the frame's own shape around these pixels, moved to lie within the frame."""
    (rows, columns), across = np.nonzero(pixels), len(pixels)
    low = np.array([columns.min(), rows.min()]) / across
    high = np.array([columns.max() + 1, rows.max() + 1]) / across
    side = float(np.clip((high - low).max() * (1 + PADDING), SMALLEST_BOX, 1))
    left, top = np.clip((low + high - side) / 2, 0, 1 - side).tolist()
    return left, top, left + side, top + side
