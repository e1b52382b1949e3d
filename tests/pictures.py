"""Made-up pictures that differ by seed."""

import io

import numpy as np
from PIL import ExifTags, Image


def picture(seed, size=(96, 64), scene=None):
    """Those of one `scene` differ only a little, as the frames of a burst do."""
    cells = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), dtype=np.uint8)
    if scene is not None:
        shared = np.random.default_rng([scene, 1]).integers(0, 256, cells.shape)
        cells = ((7 * shared + cells) // 8).astype(np.uint8)
    return Image.fromarray(cells).resize(size, Image.Resampling.BICUBIC)


def picture_bytes(
    seed, size=(96, 64), taken=None, camera=None, caption=None, format="JPEG", scene=None
):
    exif = Image.Exif()
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    if camera:
        exif[ExifTags.Base.Model] = camera
    if caption:
        exif[ExifTags.Base.ImageDescription] = caption
    file = io.BytesIO()
    picture(seed, size, scene).save(file, format, exif=exif)
    return file.getvalue()


def save_document(path, seeds, size=(96, 64), **options):
    """A TIFF or a PDF, as its name says, with a page for each seed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    first, *others = (picture(seed, size) for seed in seeds)
    first.save(path, save_all=True, append_images=others, **options)
    return path


def save_picture(path, seed, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(picture_bytes(seed, **options))
    return path
