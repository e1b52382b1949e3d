"""The papers' colour and texture descriptors as an encoder, with nothing to download."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from PIL import Image

from rarefind.common.threads import usable_cores
from rarefind.descriptors import all_descriptors
from rarefind.encoders.base import EncoderIdentity, Encoding
from rarefind.errors import EncoderError

DIMENSIONS = 702
SHORT_SIDE = 128
LONGEST_SIDE = 512


class ClassicEncoder:
    """Describes pictures by `all_descriptors`, whose columns a model must standardise."""

    identity = EncoderIdentity("classic", "1", f"bilinear, short side {SHORT_SIDE}", DIMENSIONS)
    reads_text = has_texture = is_scalable = False
    side = SHORT_SIDE
    batch_size = 16

    def __init__(self) -> None:
        self.workers = usable_cores()

    def load(self) -> None:
        """Build the descriptors' look-up tables once, before threads race to."""
        all_descriptors(np.zeros((1, 1, 3), np.uint8))

    def encode(self, pictures: Sequence[Image.Image]) -> np.ndarray:
        # Stacks make each NumPy call long, so that threads seldom wait for the GIL.
        rows_by_size = defaultdict(list)
        for row, picture in enumerate(pictures):
            rows_by_size[working_size(*picture.size)].append(row)
        vectors = np.empty((len(pictures), DIMENSIONS), np.float32)
        for size, rows in rows_by_size.items():
            resized = [pictures[row].resize(size, Image.Resampling.BILINEAR) for row in rows]
            vectors[rows] = all_descriptors(np.stack([np.asarray(each) for each in resized]))
        return vectors

    def encode_views(self, pictures: Sequence[Image.Image], scale: float = 1) -> Encoding:
        return Encoding(self.encode(pictures))

    def encode_text(self, text: str) -> np.ndarray:
        raise EncoderError(
            "The classic encoder cannot read text. Search with an example picture, or index "
            "into a new collection with the siglip2 encoder."
        )


def working_size(width: int, height: int) -> tuple[int, int]:
    """One scale for all pictures, in whole wavelet blocks; a long panorama is squeezed."""
    blocks = SHORT_SIDE / 8 / min(width, height)
    return min(8 * round(width * blocks), LONGEST_SIDE), min(
        8 * round(height * blocks), LONGEST_SIDE
    )
