"""Bring pixels of any depth, colour profile and transparency to 8-bit sRGB."""

import io
import math
from functools import lru_cache

import numpy as np
from PIL import Image, ImageChops, ImageCms, ImageStat

# White in unit floats and in 8, 10, 12, 14 and 16 bits. Files do not say which one they hold.
_WHITE_LEVELS = (1, 255, 1023, 4095, 16383, 65535)
_LEAST_CONTRAST = 1 / 8  # of the range from black to white
_NEARLY_WHITE = 240
_SAMPLED_PIXELS = 2_000_000
_BAND_SHARE, _FAR_BANDS = 0.75, 2


def working_mode(image: Image.Image) -> str:
    """The mode in which neighbouring pixels can be averaged and the colour profile still holds."""
    if image.mode == "F" or image.mode.startswith("I"):
        return "F"
    if image.mode == "CMYK":
        return "CMYK"
    colors = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    return colors + "A" if image.has_transparency_data else colors


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Turn a picture in its working mode, with its ICC profile if any, into opaque sRGB."""
    alpha = None
    if image.mode == "F":
        image = _to_eight_bits(image)
    elif image.mode in ("LA", "RGBA"):
        image, alpha = image.convert(image.mode[:-1]), image.getchannel("A")
    if profile and (transform := _transform(profile, image.mode)):
        image = transform.apply(image)
    elif image.mode != "RGB":
        image = image.convert("RGB")
    return image if alpha is None else _on_background(image, alpha)


def measured_range(image: Image.Image) -> tuple[float, float] | None:
    """The bounds of deep grey's true values, which leave out dead pixels and no-data values.

    Those lie far from the narrowest band that holds most of the distinct values. Counting each
    value once finds a no-data value however much of the picture it fills.
    """
    shrink = max(1, math.sqrt(image.width * image.height / _SAMPLED_PIXELS))
    size = math.ceil(image.width / shrink), math.ceil(image.height / shrink)
    values = np.unique(np.asarray(image.resize(size, Image.Resampling.NEAREST))).astype(np.float64)
    values = values[np.isfinite(values)]
    if len(values) < 3:
        return None
    reach = max(1, int(_BAND_SHARE * len(values)) - 1)
    widths = values[reach:] - values[:-reach]
    first = int(widths.argmin())
    margin = _FAR_BANDS * widths[first]
    low, high = values[first] - margin, values[first + reach] + margin
    inside = values[(values >= low) & (values <= high)]
    if shrink == 1:
        return None if len(inside) == len(values) else (float(inside[0]), float(inside[-1]))
    # On a side where the sample has no strays, the pixels between its own may still be true.
    bounds = inside[0] if values[0] < low else low, inside[-1] if values[-1] > high else high
    largest = float(np.finfo(np.float32).max)
    return max(float(bounds[0]), -largest), min(float(bounds[1]), largest)


def white_level(brightest: float) -> int | None:
    """White in the smallest usual bit depth that holds this value."""
    return next((level for level in _WHITE_LEVELS if brightest <= level), None)


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Scale deep grey by its bit depth, or stretch it where that would show next to nothing.

    Stretching is for measurements, such as temperatures and heights, which fill a narrow band
    or run below zero.
    """
    values = np.asarray(image, dtype=np.float64)
    known = values[np.isfinite(values)]
    if not known.size:
        return Image.new("L", image.size)
    darkest, brightest = float(known.min()), float(known.max())
    black, white = 0.0, white_level(brightest) or brightest
    if darkest < 0 or brightest - darkest < _LEAST_CONTRAST * white:
        black, white = (darkest, brightest) if darkest < brightest else (black, white)
    scaled = np.nan_to_num((values - black) * (255 / (white - black)))
    return Image.fromarray(scaled.clip(0, 255).round().astype(np.uint8))


@lru_cache(maxsize=32)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The transform to sRGB; None if the profile is unusable or as good as sRGB already."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except OSError, ImageCms.PyCMSError:
        return None
    probe = Image.frombytes(mode, (16, 16), np.random.default_rng(0).bytes(256 * len(mode)))
    change = ImageChops.difference(transform.apply(probe), probe.convert("RGB"))
    return transform if np.asarray(change).max() > 2 else None


def _on_background(image: Image.Image, alpha: Image.Image) -> Image.Image:
    """Lay a picture on white, or on black if all that it shows is white itself."""
    shown = ImageStat.Stat(image.convert("L"), alpha)
    is_white = shown.count[0] > 0 and shown.extrema[0][0] >= _NEARLY_WHITE
    background = Image.new("RGB", image.size, "black" if is_white else "white")
    background.paste(image, mask=alpha)
    return background
