"""The strips on which a camera prints its clock, which changes when nothing else does."""

import numpy as np
from numpy.typing import NDArray

from rarefind.common.arrays import Mask

BANNER_HEIGHTS = (0.04, 0.1)


def banner_rows(grey_sketch: NDArray[np.uint8]) -> Mask:
    """The outer rows, as far as they hold much black or white."""
    thinnest, thickest = (round(height * len(grey_sketch)) for height in BANNER_HEIGHTS)
    is_printed = ((grey_sketch < 4) | (grey_sketch > 251)).mean(axis=1) > 0.25
    is_banner = np.zeros(len(grey_sketch), bool)
    for inward in slice(None), slice(None, None, -1):
        height = np.flatnonzero(is_printed[inward][:thickest]).max(initial=0) + 2
        is_banner[inward][: max(height, thinnest)] = True
    return is_banner
