"""Wavelet texture in the style of NUS-WIDE (Chua et al., 2009)."""

import numpy as np

from rarefind.descriptors.pixels import Pixels, pad_edges

LEVELS = 3
BLOCK = 2**LEVELS


def band_statistics(pixels: Pixels) -> np.ndarray:
    """The mean and deviation of |coefficient| in each band of two Haar transforms of luma / 255.

    The pyramid splits only the smooth band again, which makes 4 + 4 + 4 bands. The tree splits
    all but the diagonal band, which makes 4 + 12 + 36 and so repeats the pyramid's.
    """
    *stack, height, width = pixels.luma.shape
    luma = pad_edges(pixels.luma, (0, -height % BLOCK), (0, -width % BLOCK))
    parents = _by_place_in_block(luma.reshape(-1, *luma.shape[-2:]))[:, None]
    tree = []
    for level in range(1, LEVELS + 1):
        bands = _haar_step(parents)
        n_pictures, n_parents = bands.shape[:2]
        magnitudes = np.abs(bands).reshape(n_pictures, 4 * n_parents, -1)
        tree.append(_mean_and_deviation(magnitudes) / (255 * 2**level))
        parents = bands[:, :, :3].reshape(n_pictures, 3 * n_parents, *bands.shape[3:])
    pyramid = [statistics[:, :4] for statistics in tree]
    return np.concatenate(pyramid + tree, axis=1, dtype=np.float32).reshape(*stack, -1)


def _by_place_in_block(luma: np.ndarray) -> np.ndarray:
    """(pictures, 8, 8, blocks): with the blocks last, every later step runs on contiguous runs."""
    n_pictures, height, width = luma.shape
    blocks = luma.reshape(n_pictures, height // BLOCK, BLOCK, width // BLOCK, BLOCK)
    return blocks.transpose(0, 2, 4, 1, 3).reshape(n_pictures, BLOCK, BLOCK, -1)


def _haar_step(parents: np.ndarray) -> np.ndarray:
    """Split each band into smooth, horizontal, vertical and diagonal, at twice Haar's scale."""
    top, bottom = parents[:, :, 0::2], parents[:, :, 1::2]
    halves = np.stack([top + bottom, top - bottom], axis=2)
    left, right = halves[..., 0::2, :], halves[..., 1::2, :]
    return np.concatenate([left + right, left - right], axis=2)


def _mean_and_deviation(magnitudes: np.ndarray) -> np.ndarray:
    # Sums of these integers are exact in float64, so the order of summation cannot matter.
    values = magnitudes.astype(np.float64)
    mean = values.mean(axis=-1)
    mean_square = np.vecdot(values, values) / values.shape[-1]
    return np.stack([mean, np.sqrt(np.maximum(mean_square - mean**2, 0))], axis=-1)
