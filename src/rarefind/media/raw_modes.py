"""Change how Pillow unpacks deep samples. Nothing else here reaches into its tiles.

Each change is to a raw mode that is named exactly, so an unknown one is left to Pillow.
"""

from collections.abc import Mapping

from PIL.ExifTags import Base
from PIL.ImageFile import ImageFile
from PIL.TiffImagePlugin import TiffImageFile

# Pillow keeps the high byte of 16-bit colour. Told the opposite byte order, it keeps the low one.
LOW_BYTE_MODES = {"RGB;16B": "RGB;16L", "RGB;16L": "RGB;16B", "RGB;16N": "RGB;16B"}
# libtiff hands over samples in this machine's byte order, whatever the file's.
_NATIVE_MODES = {"F;32BF": "F;32NF", "F;64BF": "F;64NF", "I;16BS": "I;16NS", "I;32BS": "I;32NS"}


def raw_mode(image: ImageFile) -> str:
    """How Pillow will unpack the bytes of a picture that is not loaded yet."""
    arguments = image.tile[0].args if image.tile else ""
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def change_raw_modes(image: ImageFile, changes: Mapping[str, str]) -> None:
    for index, tile in enumerate(image.tile):
        mode, *rest = tile.args if isinstance(tile.args, tuple) else (tile.args,)
        if mode in changes:
            image.tile[index] = tile._replace(args=(changes[mode], *rest))


def mend_tiff_raw_modes(image: TiffImageFile) -> None:
    """Do for Pillow 12 what Pillow 13 does by itself."""
    if image.info["compression"] != "raw":
        change_raw_modes(image, _NATIVE_MODES)
    elif 16 in image.tag_v2.get(Base.BitsPerSample, ()):  # perhaps with a plane for each colour
        order = "L" if image.tag_v2.prefix == b"II" else "B"
        change_raw_modes(image, {band: f"{band};16{order}" for band in "RGBA"})
