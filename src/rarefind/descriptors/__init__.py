"""Colour and texture descriptors that need no trained model.

Each takes an RGB uint8 array of shape (height, width, 3), or a stack of such pictures, and
returns float32 values for each. Texture depends on scale, so compare pictures of a similar size.
"""

import numpy as np

from rarefind.descriptors.color import hsv_histogram, lab_histogram
from rarefind.descriptors.gradients import edge_histogram, weber_histogram
from rarefind.descriptors.pixels import Pixels
from rarefind.descriptors.wavelets import band_statistics

__all__ = ["COLUMNS", "all_descriptors", "color_histogram", "ssl_descriptor", "wavelet_texture"]

COLUMNS = {"CH64": slice(0, 64), "WT128": slice(64, 192), "SSL510": slice(192, 702)}
"""Where each descriptor lies in the result of `all_descriptors`."""


def color_histogram(rgb: np.ndarray) -> np.ndarray:
    """The share of pixels in each of 4 x 4 x 4 bins of CIE LAB: 64 values that sum to 1."""
    return lab_histogram(Pixels(rgb))


def wavelet_texture(rgb: np.ndarray) -> np.ndarray:
    """The mean and deviation of the magnitudes in 64 wavelet bands: 128 values."""
    return band_statistics(Pixels(rgb))


def ssl_descriptor(rgb: np.ndarray) -> np.ndarray:
    """Histograms of HSV colour (256), Weber's local descriptor (240) and edges (14)."""
    return _ssl_histograms(Pixels(rgb))


def all_descriptors(rgb: np.ndarray) -> np.ndarray:
    """The three descriptors above side by side, sharing their work: 702 values."""
    pixels = Pixels(rgb)
    parts = [lab_histogram(pixels), band_statistics(pixels), _ssl_histograms(pixels)]
    return np.concatenate(parts, axis=-1)


def _ssl_histograms(pixels: Pixels) -> np.ndarray:
    parts = [hsv_histogram(pixels), weber_histogram(pixels), edge_histogram(pixels)]
    return np.concatenate(parts, axis=-1)
