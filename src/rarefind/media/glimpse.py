"""The cheapest look at a camera's JPEG: its tags, and a few grey levels."""

import io
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import IFD, Base

from rarefind.errors import UnreadableImageError
from rarefind.media.decode import LARGE_PIXELS
from rarefind.media.failures import decoding
from rarefind.media.sources import File, open_file
from rarefind.media.tags import read_tags

SIDE = 64
_EXIF_LABEL = b"Exif\0\0"


class Shot(NamedTuple):
    taken: datetime
    camera: tuple[str | None, tuple[int, int]]
    """Its name, and the size of its frames."""


def shot_of(file: File) -> Shot | None:
    """From the header alone. None if that has no time, or is not an ordinary JPEG's."""
    with suppress(OSError, UnreadableImageError), open_file(*file) as stream, decoding():
        tags = read_tags(image := Image.open(stream, formats=["JPEG"]))
        if tags.taken and image.width * image.height <= LARGE_PIXELS:
            return Shot(tags.taken, (tags.camera, image.size))
    return None


def glimpse(file: File) -> NDArray[np.uint8] | None:
    """From the camera's own thumbnail if there is one, which spares reading the rest."""
    with suppress(OSError, UnreadableImageError), open_file(*file) as stream, decoding():
        image = Image.open(stream, formats=["JPEG"])
        if start := image.getexif().get_ifd(IFD.IFD1).get(Base.JpegIFOffset):
            thumbnail = image.info["exif"].removeprefix(_EXIF_LABEL)[start:]
            image = Image.open(io.BytesIO(thumbnail), formats=["JPEG"])
        image.draft("L", (SIDE, SIDE))
        return np.asarray(image.convert("L").resize((SIDE, SIDE), Image.Resampling.BOX))
    return None
