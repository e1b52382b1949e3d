"""Load the TIFFs of scanners and instruments, which Pillow by itself would misread."""

import itertools
from contextlib import suppress
from typing import BinaryIO

import numpy as np
from PIL import Image, TiffTags
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import TiffImageFile

from rarefind.media.picture import MAX_PAGES
from rarefind.media.raw_modes import mend_tiff_raw_modes

_UNSIGNED = (1,)
_REDUCED_OR_MASK = 0b101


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


def page_frames(image: TiffImageFile) -> tuple[list[int], str | None]:
    """The frames that are pages, unlike thumbnails and masks; and any damage that ends the list."""
    frames = [0]
    for frame in itertools.count(1):
        try:
            image.seek(frame)
        except EOFError:
            break
        except Exception:
            if image.tell() != frame or not image.tag_v2.get(Base.ImageWidth):
                return frames, f"damaged or incomplete after page {len(frames)}"
        if not image.tag_v2.get(Base.NewSubfileType, 0) & _REDUCED_OR_MASK:
            frames.append(frame)
        if len(frames) > MAX_PAGES:
            break
    return frames, None


def is_negative(image: Image.Image) -> bool:
    """Whether zero still stands for white. Pillow mends that only up to 8 bits."""
    return (
        isinstance(image, TiffImageFile)
        and image.mode not in ("1", "L")
        and image.tag_v2.get(Base.PhotometricInterpretation) == 0
    )


def has_hidden_original(file: BinaryIO) -> bool:
    """Whether this is a TIFF that shows only a thumbnail, as most RAW files are."""
    try:
        tags = TiffImageFile(file).tag_v2
        return bool(tags.get(Base.NewSubfileType) == 1 and Base.SubIFDs in tags)
    except Exception:
        return False
    finally:
        file.seek(0)
