"""Colour histograms."""

from functools import cache

import numpy as np
from PIL import Image

from rarefind.descriptors.pixels import Pixels, histogram, palette

LIGHTNESS_EDGES = (25, 50, 75)
# Photos seldom leave -40..40, so even quarters of -128..128 would leave most bins empty.
CHROMA_EDGES = (-20, 0, 20)

_XYZ_FROM_RGB = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)


def lab_histogram(pixels: Pixels) -> np.ndarray:
    """4 bins each of L*, a* and b*, with b* varying fastest."""
    return histogram(_lab_bins(), pixels.colors, 64)


def hsv_histogram(pixels: Pixels) -> np.ndarray:
    """16 even bins of hue, by 4 of saturation, by 4 of value."""
    return histogram(_hsv_bins(), pixels.colors, 256)


@cache
def _lab_bins() -> np.ndarray:
    srgb = np.arange(256) / 255
    linear = np.where(srgb > 0.04045, ((srgb + 0.055) / 1.055) ** 2.4, srgb / 12.92)
    relative_to_white = _XYZ_FROM_RGB / _XYZ_FROM_RGB.sum(axis=1, keepdims=True)
    xyz = relative_to_white @ linear[palette()].T
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    lightness = np.digitize(116 * y - 16, LIGHTNESS_EDGES)
    # Rounding keeps greys, which lie on the edge at 0, on one side of it.
    a, b = np.digitize(np.rint([500 * (x - y), 200 * (y - z)]), CHROMA_EDGES)
    bins: np.ndarray = 16 * lightness + 4 * a + b
    return bins.astype(np.uint8)


@cache
def _hsv_bins() -> np.ndarray:
    hue, saturation, value = np.asarray(Image.fromarray(palette()[None]).convert("HSV"))[0].T
    bins: np.ndarray = hue // 16 * 16 + saturation // 64 * 4 + value // 64
    return bins
