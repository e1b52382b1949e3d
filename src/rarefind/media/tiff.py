"""Load the TIFFs of scanners and instruments, which Pillow by itself would misread."""

from contextlib import suppress

import numpy as np
from PIL import Image, TiffTags
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import TiffImageFile

from rarefind.media.raw_modes import mend_tiff_raw_modes

_UNSIGNED = (1,)


def load_tiff(image: TiffImageFile) -> Image.Image:
    is_unsigned = image.tag_v2.get(Base.SampleFormat, _UNSIGNED) == _UNSIGNED
    mend_tiff_raw_modes(image)
    for pointer in TiffTags.TAGS_V2_GROUPS:  # Pillow 12 follows these, and fails on a bad one
        with suppress(KeyError):
            del image.getexif()[pointer]
    image.load()
    if image.mode == "I" and is_unsigned:  # the mode is signed: the brighter half turns negative
        return Image.fromarray(np.asarray(image).view(np.uint32).astype(np.float32))
    return image


def is_negative(image: Image.Image) -> bool:
    """Whether zero still stands for white. Pillow mends that only up to 8 bits."""
    return (
        isinstance(image, TiffImageFile)
        and image.mode not in ("1", "L")
        and image.tag_v2.get(Base.PhotometricInterpretation) == 0
    )
