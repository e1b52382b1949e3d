"""Pillow's settings, which are global, widened to take the files that people really have."""

import warnings

import pillow_heif
from PIL import Image, PngImagePlugin, TiffImagePlugin


def configure_pillow(max_pixels: int) -> None:
    """Let Pillow open HEIC, 64-bit float TIFF, large pictures and large tags, and keep quiet."""
    pillow_heif.register_heif_opener()
    for byte_order, raw_mode in ((b"II", "F;64F"), (b"MM", "F;64BF")):
        grey_doubles = (byte_order, 1, (3,), 1, (64,), ())
        TiffImagePlugin.OPEN_INFO.setdefault(grey_doubles, ("F", raw_mode))
    # The defaults refuse the 200-megapixel photos of phones, and PNGs with a long edit history.
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, max_pixels)
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
    # We refuse oversized pictures and pass over damaged tags, so warnings of either are noise.
    warnings.filterwarnings("ignore", rf".* limit of {max_pixels} pixels", module=r"PIL\.")
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")
