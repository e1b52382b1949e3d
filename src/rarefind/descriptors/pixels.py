"""The integer views of a picture that descriptors share.

Every histogram here is a table look-up on small integers, then a count. That is many times
faster than converting each pixel in floating point, and gives the same bits on any machine.
"""

from functools import cached_property

import numpy as np

from rarefind.errors import InvalidInputError

COLOR_LEVELS = 64


class Pixels:
    """One picture or a stack of them, with each view computed once, on demand."""

    def __init__(self, rgb: np.ndarray) -> None:
        rgb = np.asarray(rgb)
        if rgb.dtype != np.uint8 or rgb.ndim < 3 or rgb.shape[-1] != 3 or rgb.size == 0:
            raise InvalidInputError(
                "A descriptor needs an RGB uint8 array of shape (height, width, 3), but got "
                f'{rgb.dtype} of shape {rgb.shape}. From Pillow: np.asarray(image.convert("RGB")).'
            )
        self._planes = np.ascontiguousarray(np.moveaxis(rgb, -1, 0))

    @cached_property
    def colors(self) -> np.ndarray:
        """Each pixel's row in `palette()`."""
        red, green, blue = self._planes // (256 // COLOR_LEVELS)
        red_green = red.astype(np.uint16) * COLOR_LEVELS + green
        return pair_index(red_green, blue, COLOR_LEVELS)

    @cached_property
    def luma(self) -> np.ndarray:
        """Y of YCrCb (BT.601), from 0 to 255, as int16."""
        red, green, blue = self._planes.astype(np.uint16)
        luma: np.ndarray = (77 * red + 150 * green + 29 * blue + 128) >> 8
        return luma.view(np.int16)

    @cached_property
    def framed_luma(self) -> np.ndarray:
        """Luma with its border repeated once, so that every pixel has eight neighbours."""
        return pad_edges(self.luma, (1, 1), (1, 1))


def palette() -> np.ndarray:
    """The centre of each cell of the RGB cube cut into 64 x 64 x 64, as uint8 rows."""
    step = 256 // COLOR_LEVELS
    cells = np.indices((COLOR_LEVELS,) * 3, dtype=np.uint8).reshape(3, -1).T
    return np.ascontiguousarray(cells * step + step // 2)


def pad_edges(planes: np.ndarray, rows: tuple[int, int], columns: tuple[int, int]) -> np.ndarray:
    return np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [rows, columns], mode="edge")


def pair_index(row: np.ndarray, column: np.ndarray, n_columns: int) -> np.ndarray:
    """The flat index of [row, column] in a table."""
    index = row.astype(np.int32)
    index *= n_columns
    index += column
    return index


def histogram(table: np.ndarray, index: np.ndarray, n_bins: int) -> np.ndarray:
    """The share of each picture's pixels in each bin, where a pixel's bin is table[index]."""
    *stack, height, width = index.shape
    pictures = index.reshape(-1, height * width)
    counts = np.array([np.bincount(table.take(each), minlength=n_bins) for each in pictures])
    shares: np.ndarray = (counts / (height * width)).astype(np.float32)
    return shares.reshape(*stack, n_bins)
