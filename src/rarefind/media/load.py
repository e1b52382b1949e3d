"""The one way from a file of any kind, and a place in it, to upright pixels.

The formats of browsers are decoded in this process. All others go to a child, whose decoders may
crash or hang. Errors are `OSError` if the file cannot be read, and `UnreadableImageError` if its
content is at fault.
"""

import io
import itertools
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from datetime import datetime
from typing import BinaryIO

from rarefind.errors import UnreadableImageError
from rarefind.media.decode import UnknownFormatError, decode, pillow_pictures
from rarefind.media.failures import decoding
from rarefind.media.formats import CLIP_SUFFIXES, RAW_SUFFIXES, suffix_of
from rarefind.media.isolation import isolated
from rarefind.media.picture import Damage, Picture, Size
from rarefind.media.place import START, Place
from rarefind.media.sources import File, open_file
from rarefind.media.tiff import has_hidden_original

Source = File | bytes

PICTURES_AT_ONCE = 64
_SECONDS_AT_ONCE = 10
_HEADER_BYTES = 1024
_BROWSER_FORMAT = re.compile(rb"\xff\xd8|\x89PNG|GIF8|BM|RIFF....WEBP", re.DOTALL)
_JPEG_XL = (b"\xff\x0a", b"\0\0\0\x0cJXL ")


class More:
    """Ends a stretch of a file that may have more pictures."""


def load(source: Source, side: int, place: Place = START, *, preview: bool = False) -> Picture:
    """One picture, reduced as far as keeps both sides >= `side`; or of a `preview`, the longer."""
    (picture,) = _run(source, _one, Size(side, preview), place)
    return picture


def load_stretch(
    source: Source, side: int, after: Place | None = None
) -> Iterator[Picture | Damage | More]:
    """A file's first pictures or those `after` a place, as many as take a few seconds."""
    return _run(source, _stretch, Size(side), after)


def time_taken(raw: File) -> datetime | None:
    """That of a RAW file, which need not be developed for it."""
    (taken,) = _run(raw, _raw_time)
    return taken


def _run[Item](
    source: Source, read: Callable[..., Iterable[Item]], *details: object
) -> Iterator[Item]:
    suffix = suffix_of(source.path) if isinstance(source, File) else ""
    with _opened(source) as file:
        if not (header := _header(file)):
            raise UnreadableImageError("the file is empty")
        if _BROWSER_FORMAT.match(header):
            with decoding():
                yield from read(file, suffix, *details)
        else:
            sent = file.getvalue() if isinstance(file, io.BytesIO) else source
            yield from isolated(_in_file, sent, suffix, read, *details)


def _in_file[Item](
    source: Source, suffix: str, read: Callable[..., Iterable[Item]], *details: object
) -> Iterator[Item]:
    with _opened(source) as file, decoding():
        yield from read(file, suffix, *details)


def _opened(source: Source) -> AbstractContextManager[BinaryIO]:
    return open_file(*source) if isinstance(source, File) else io.BytesIO(source)


def _header(file: BinaryIO) -> bytes:
    header = file.read(_HEADER_BYTES)
    file.seek(0)
    return header


def _one(file: BinaryIO, suffix: str, size: Size, place: Place) -> Iterator[Picture]:
    reason = None
    for found in _pictures(file, suffix, size, place):
        if isinstance(found, Picture):
            yield found
            return
        reason = reason or found.reason
        if place != START:
            break
    raise UnreadableImageError(reason or f"it has no {str(place) or 'picture'}")


def _stretch(
    file: BinaryIO, suffix: str, size: Size, after: Place | None
) -> Iterator[Picture | Damage | More]:
    deadline, count = time.monotonic() + _SECONDS_AT_ONCE, itertools.count(1)
    for found in _pictures(file, suffix, size, after or START):
        if isinstance(found, Damage):
            yield found
        elif found.place != after:
            yield found
            is_enough = next(count) == PICTURES_AT_ONCE or time.monotonic() > deadline
            if is_enough and found.place != START:
                yield More()
                return


def _raw_time(file: BinaryIO, suffix: str) -> Iterator[datetime | None]:
    from rarefind.media.raw import raw_time

    yield raw_time(file)


def _pictures(file: BinaryIO, suffix: str, size: Size, start: Place) -> Iterator[Picture | Damage]:
    """Content decides the decoder. RAW and video have too many headers, and go by their names."""
    header = _header(file)
    if _BROWSER_FORMAT.match(header):
        yield decode(file, size.side, preview=size.preview)
    elif header.startswith(_JPEG_XL):
        from rarefind.media.jpeg_xl import jpeg_xl_pictures

        yield from jpeg_xl_pictures(file, size, start)
    elif header.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in header):
        from rarefind.media.pdf import pdf_pictures

        yield from pdf_pictures(file, size, start)
    elif suffix in RAW_SUFFIXES or (not suffix and has_hidden_original(file)):
        from rarefind.media.raw import raw_pictures

        yield from raw_pictures(file, size, start)
    elif suffix in CLIP_SUFFIXES or start.time is not None:
        from rarefind.media.clips import clip_pictures

        yield from clip_pictures(file, size, start)
    else:
        try:
            yield from pillow_pictures(file, size, start)
        except UnknownFormatError:
            if suffix or not (guess := _guessed_suffix(file)):
                raise
            yield from _pictures(file, guess, size, start)


def _guessed_suffix(file: BinaryIO) -> str | None:
    """For content without a name, such as an upload."""
    for suffix in ".dng", ".mp4":
        try:
            file.seek(0)
            with decoding():
                next(_pictures(file, suffix, Size(1), START))
        except UnreadableImageError:
            continue
        file.seek(0)
        return suffix
    return None
