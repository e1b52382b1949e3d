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
_MOST_FAILURES = 20
"""In a row. Past that, the list of frames itself is taken to be broken."""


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


def page_frames(image: TiffImageFile) -> list[int]:
    """The frames that are pages, unlike thumbnails and masks. One that is damaged counts."""
    frames, failures = [0], 0
    for frame in itertools.count(1):
        try:
            image.seek(frame)
            failures, kind = 0, image.tag_v2.get(Base.NewSubfileType, 0)
        except EOFError:
            break
        except Exception:
            failures, kind = failures + 1, 0
        if failures > _MOST_FAILURES or len(frames) > MAX_PAGES:
            break
        if not kind & _REDUCED_OR_MASK:
            frames.append(frame)
    return frames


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
