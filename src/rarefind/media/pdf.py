"""The pages of a PDF, drawn by PDFium."""

import math
from collections.abc import Iterator
from contextlib import closing
from typing import BinaryIO

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from rarefind.errors import UnreadableImageError
from rarefind.media.pages import each_page
from rarefind.media.picture import Damage, Picture, Size, upright
from rarefind.media.place import Place
from rarefind.media.tags import Tags

DOTS_PER_INCH = 200
"""A page has no pixels of its own. This gives it a width and height, as for boxes and tiles."""
_FINEST_DOTS_PER_INCH = 600
_POINTS_PER_INCH = 72
_LONGEST_SIDE = 6144
_ORIENTATION_OF_TURN = {0: 1, 90: 6, 180: 3, 270: 8}


def pdf_pictures(file: BinaryIO, size: Size, start: Place) -> Iterator[Picture | Damage]:
    try:
        document = pdfium.PdfDocument(file)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise UnreadableImageError("it needs a password; save a copy without one") from None
        raise
    with closing(document):
        document.init_forms()  # Or what was filled in would not be drawn.
        yield from each_page(len(document), lambda index: _draw(document[index], size), start)


def _draw(page: pdfium.PdfPage, size: Size) -> Picture:
    with closing(page):
        # It is turned afterwards, as pictures are, so that turning a page keeps its marks.
        tags = Tags(_ORIENTATION_OF_TURN[page.get_rotation()])
        page.set_rotation(0)
        width, height = page.get_size()
        largest = _LONGEST_SIDE / max(width, height)
        wanted = 1 / size.shrinkage(width, height)
        scale = min(wanted, largest, _FINEST_DOTS_PER_INCH / _POINTS_PER_INCH)
        image = page.render(scale).to_pil().convert("RGB")
    nominal = min(DOTS_PER_INCH / _POINTS_PER_INCH, largest)
    return upright(image, (math.ceil(width * nominal), math.ceil(height * nominal)), tags)
