"""Histograms of each pixel's 3 x 3 neighbourhood in luma."""

from functools import cache

import numpy as np

from rarefind.descriptors.pixels import Pixels, histogram, pair_index

ORIENTATIONS = 8
EXCITATIONS = 30
EDGE_DIRECTIONS = 12
FAINT_EDGE, STRONG_EDGE = 8, 24  # steps in luma

_STEPS = 511  # a difference of two lumas lies in -255..255


def weber_histogram(pixels: Pixels) -> np.ndarray:
    """Weber's local descriptor (Chen et al., 2010): 8 orientations by 30 excitations.

    A pixel c's excitation is arctan(sum_n (n - c) / c) over its eight neighbours n, in even bins
    from -pi/2 to pi/2. Its orientation is that of the central differences, to the nearest 45
    degrees.
    """
    luma = pixels.framed_luma
    columns = luma[..., :-2, :] + luma[..., 1:-1, :] + luma[..., 2:, :]
    box = columns[..., :-2] + columns[..., 1:-1] + columns[..., 2:]
    across = luma[..., 1:-1, 2:] - luma[..., 1:-1, :-2]
    down = luma[..., 2:, 1:-1] - luma[..., :-2, 1:-1]
    bins = _orientation_bins().take(_gradient_index(down, across)) * EXCITATIONS
    bins += _excitation_bins().take(pair_index(box, pixels.luma, 256))
    return histogram(np.arange(256), bins, ORIENTATIONS * EXCITATIONS)


def edge_histogram(pixels: Pixels) -> np.ndarray:
    """The shares of strong Sobel edges in 12 directions, then of faint edges and flat pixels."""
    luma = pixels.framed_luma
    columns = luma[..., :-2, :] + 2 * luma[..., 1:-1, :] + luma[..., 2:, :]
    rows = luma[..., :-2] + 2 * luma[..., 1:-1] + luma[..., 2:]
    across = (columns[..., 2:] - columns[..., :-2] + 2) >> 2
    down = (rows[..., 2:, :] - rows[..., :-2, :] + 2) >> 2
    return histogram(_edge_bins(), _gradient_index(down, across), EDGE_DIRECTIONS + 2)


def _gradient_index(down: np.ndarray, across: np.ndarray) -> np.ndarray:
    return pair_index(down + 255, across + 255, _STEPS)


def _nearest_direction(n_directions: int, period: float) -> np.ndarray:
    steps = np.arange(-255, 256)
    angles = np.arctan2(steps[:, None], steps)
    directions: np.ndarray = np.rint(angles * n_directions / period).astype(int) % n_directions
    return directions.astype(np.uint8)


@cache
def _orientation_bins() -> np.ndarray:
    return _nearest_direction(ORIENTATIONS, 2 * np.pi)


@cache
def _edge_bins() -> np.ndarray:
    steps = np.arange(-255, 256)
    squared_strength = steps[:, None] ** 2 + steps**2
    bins = _nearest_direction(EDGE_DIRECTIONS, np.pi)
    bins[squared_strength < STRONG_EDGE**2] = EDGE_DIRECTIONS
    bins[squared_strength < FAINT_EDGE**2] = EDGE_DIRECTIONS + 1
    return bins


@cache
def _excitation_bins() -> np.ndarray:
    """Indexed by the sum of a 3 x 3 box and its centre."""
    box, centre = np.ogrid[: 9 * 255 + 1, :256]
    excitation = np.arctan2(box - 9 * centre, centre)
    bins: np.ndarray = np.minimum((excitation / np.pi + 0.5) * EXCITATIONS, EXCITATIONS - 1)
    return bins.astype(np.uint8)
