"""Whether a clip's frame shows nothing that an earlier one did not."""

import numpy as np
from numpy.typing import NDArray

from rarefind.common.arrays import Floats
from rarefind.descriptors.banners import banner_rows

MOST_CELLS = 160
"""Along the longer side, so that a cell is 12 pixels of full HD."""
LEAST_CELL = 4
"""In pixels. Smaller cells show the artefacts of compression."""
LEAST_CHANGE = 12
"""In levels of one cell. Compression alone moves a still scene's cells by less."""
NOISE_MULTIPLE = 10
"""Of the median difference, which makes 6.7 standard deviations of a sensor's noise."""
MOST_NOISE = 3
SWAY = 0.5
"""In cells. An edge that moves this far, as a twig's does, is nothing new."""
BLOCK = 4
"""Blocks of this many cells a side average out noise and sway, and show a faint large thing."""
MOST_EXPOSURE_CHANGE = 20


def compared_size(width: int, height: int) -> tuple[int, int]:
    """The size to which frames are averaged down."""
    cell = max(LEAST_CELL, max(width, height) / MOST_CELLS)
    return max(round(width / cell), 4 * BLOCK), max(round(height / cell), 4 * BLOCK)


def is_repeat(earlier: NDArray[np.uint8], frame: NDArray[np.uint8]) -> bool:
    """Compare two small RGB frames everywhere, but for noise, flicker, sway and a printed clock."""
    if earlier.shape != frame.shape:
        return False
    greys = (each.mean(axis=2).astype(np.uint8) for each in (earlier, frame))
    rows = ~np.logical_and(*map(banner_rows, greys))
    before, after = earlier[rows].astype(np.float32), frame[rows].astype(np.float32)
    if np.abs((after - before).mean(axis=(0, 1))).max() > MOST_EXPOSURE_CHANGE:
        return False
    difference = after - before * (after.mean() + 1) / (before.mean() + 1)
    noise = min(float(np.median(np.abs(difference))), MOST_NOISE)
    around = _shifts(np.pad(before, ((1, 1), (1, 1), (0, 0)), "edge"), 3)
    allowed = np.maximum(max(LEAST_CHANGE, NOISE_MULTIPLE * noise), SWAY * np.ptp(around, axis=0))
    blocks = np.mean(_shifts(difference, BLOCK), axis=0)
    return bool((np.abs(difference) <= allowed).all() and np.abs(blocks).max() <= LEAST_CHANGE)


def _shifts(cells: Floats, side: int) -> Floats:
    """The cells of every square window, along a new first axis."""
    height, width = len(cells) - side + 1, cells.shape[1] - side + 1
    return np.stack([cells[y : y + height, x : x + width] for y, x in np.ndindex(side, side)])
