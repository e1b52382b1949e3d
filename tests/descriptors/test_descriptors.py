import colorsys
import math

import numpy as np
import pytest
import pywt
from PIL import Image

from rarefind.descriptors import (
    COLUMNS,
    all_descriptors,
    color_histogram,
    ssl_descriptor,
    wavelet_texture,
)


@pytest.fixture
def rgb():
    """Smooth colour with some grain, so that flat, faint and strong edges all occur."""
    rng = np.random.default_rng(0)
    coarse = Image.fromarray(rng.integers(0, 240, (3, 4, 3), dtype=np.uint8))
    return np.asarray(coarse.resize((40, 24))) + rng.integers(0, 15, (24, 40, 3), dtype=np.uint8)


def luma_of(rgb):
    return (rgb.astype(int) @ [77, 150, 29] + 128) // 256


def neighbourhoods(rgb):
    framed = np.pad(luma_of(rgb), 1, mode="edge")
    return np.lib.stride_tricks.sliding_window_view(framed, (3, 3)).reshape(-1, 3, 3)


def shares(bins, n_bins):
    return np.bincount(bins, minlength=n_bins) / len(bins)


@pytest.mark.parametrize(
    ("color", "lab_bins"),
    [
        ((0, 0, 0), (0, 2, 2)),
        ((140, 140, 140), (2, 2, 2)),  # L 58
        ((255, 255, 255), (3, 2, 2)),
        ((255, 0, 0), (2, 3, 3)),  # 53, 80, 67
        ((0, 128, 0), (1, 0, 3)),  # 46, -52, 50
        ((0, 0, 255), (1, 3, 0)),  # 32, 79, -108
        ((135, 206, 235), (3, 1, 0)),  # 79, -15, -21
    ],
)
def test_a_plain_colour_falls_in_its_lab_bin(color, lab_bins):
    histogram = color_histogram(np.full((4, 4, 3), color, dtype=np.uint8))
    assert histogram.reshape(4, 4, 4)[lab_bins] == histogram.sum() == 1


def test_wavelet_texture_matches_pywavelets(rgb):
    packets = pywt.WaveletPacket2D(luma_of(rgb) / 255, "haar")
    pyramid = [parent + band for parent in ("", "a", "aa") for band in "ahvd"]
    parents = ["", *"ahv", *(first + second for first in "ahv" for second in "ahv")]
    tree = [parent + band for parent in parents for band in "ahvd"]
    magnitudes = [np.abs(packets[path].data) for path in pyramid + tree]
    expected = np.ravel([(each.mean(), each.std()) for each in magnitudes])
    np.testing.assert_allclose(wavelet_texture(rgb), expected, atol=1e-6)


def test_the_510_values_match_a_loop_over_pixels(rgb):
    colors, weber, edges = [], [], []
    for color in rgb.reshape(-1, 3):
        hue, saturation, value = (
            int(255 * each) for each in colorsys.rgb_to_hsv(*(color // 4 * 4 + 2) / 255)
        )
        colors.append(hue // 16 * 16 + saturation // 64 * 4 + value // 64)
    for patch in neighbourhoods(rgb):
        centre = patch[1, 1]
        excitation = math.atan((patch.sum() - 9 * centre) / centre)
        angle = math.atan2(patch[2, 1] - patch[0, 1], patch[1, 2] - patch[1, 0])
        weber.append(round(angle / (math.pi / 4)) % 8 * 30 + int((excitation / math.pi + 0.5) * 30))
        down, across = (((side[2] - side[0]) @ [1, 2, 1] + 2) // 4 for side in (patch, patch.T))
        strength = math.hypot(down, across)
        direction = round(math.degrees(math.atan2(down, across)) / 15) % 12
        edges.append(direction if strength >= 24 else 12 if strength >= 8 else 13)

    actual = np.split(ssl_descriptor(rgb), [256, 496])
    assert np.abs(actual[0] - shares(colors, 256)).sum() < 0.01  # rounding at the bins' edges
    np.testing.assert_allclose(actual[1], shares(weber, 240), atol=1e-7)
    np.testing.assert_allclose(actual[2], shares(edges, 14), atol=1e-7)
    assert np.count_nonzero(actual[2]) > 10


def test_a_stack_gives_each_picture_the_same_bits(rgb):
    stack = np.stack([rgb, rgb[::-1], 255 - rgb])
    together = all_descriptors(stack)
    functions = {"CH64": color_histogram, "WT128": wavelet_texture, "SSL510": ssl_descriptor}
    for name, function in functions.items():
        np.testing.assert_array_equal(
            together[:, COLUMNS[name]], [function(each) for each in stack]
        )


@pytest.mark.parametrize("shape", [(1, 1), (3, 50), (17, 9)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_flat_picture_of_any_size_has_no_texture(shape, level):
    flat = np.full((*shape, 3), level, dtype=np.uint8)
    assert np.count_nonzero(wavelet_texture(flat)) == (6 if level else 0)  # the smooth bands' means
    assert ssl_descriptor(flat)[-1] == 1


@pytest.mark.parametrize(
    "array", [np.zeros((8, 8), np.uint8), np.zeros((8, 8, 4), np.uint8), np.zeros((8, 8, 3))]
)
def test_other_arrays_are_refused(array):
    with pytest.raises(ValueError, match="RGB uint8"):
        color_histogram(array)
