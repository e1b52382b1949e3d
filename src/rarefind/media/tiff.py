"""Load the TIFFs of scanners and instruments, which Pillow by itself would misread."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from PIL import Image, ImageFile, TiffTags
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import TiffImageFile

# libtiff hands over samples in this machine's byte order, whatever the file's.
_NATIVE_MODES = {"F;32BF": "F;32NF", "F;64BF": "F;64NF", "I;16BS": "I;16NS", "I;32BS": "I;32NS"}


def raw_mode(image: ImageFile.ImageFile) -> str:
    """How Pillow will unpack the bytes of a picture that is not loaded yet."""
    arguments = image.tile[0].args if image.tile else ""
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def change_raw_modes(image: ImageFile.ImageFile, change: Callable[[str], str]) -> None:
    image.tile = [
        tile._replace(
            args=(change(tile.args[0]), *tile.args[1:])
            if isinstance(tile.args, tuple)
            else change(str(tile.args))
        )
        for tile in image.tile
    ]


def load_tiff(image: TiffImageFile) -> Image.Image:
    tags, is_unsigned_32 = image.tag_v2, raw_mode(image) == "I;32N"
    if image.tile[0].codec_name == "libtiff":
        change_raw_modes(image, lambda mode: _NATIVE_MODES.get(mode, mode))
    elif raw_mode(image) == "R" and tags[Base.BitsPerSample][0] == 16:  # a plane for each colour
        change_raw_modes(image, lambda band: band + (";16L" if tags.prefix == b"II" else ";16B"))
    for pointer in TiffTags.TAGS_V2_GROUPS:  # loading follows these, and fails on a bad one
        with suppress(KeyError):
            del image.getexif()[pointer]
    image.load()
    if is_unsigned_32:  # Pillow holds these as signed, so the brighter half turns negative
        return Image.fromarray(np.asarray(image).view(np.uint32).astype(np.float32))
    return image


def is_negative(image: ImageFile.ImageFile) -> bool:
    """Whether zero still stands for white. Pillow mends that only up to 8 bits."""
    return (
        isinstance(image, TiffImageFile)
        and image.mode not in ("1", "L")
        and image.tag_v2.get(Base.PhotometricInterpretation) == 0
    )
