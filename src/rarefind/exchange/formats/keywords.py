"""The keywords that photo managers write into pictures and into XMP sidecars."""

import re
from collections.abc import Iterator
from pathlib import Path

from rarefind.exchange.formats.cells import as_text
from rarefind.media.xmp import MAX_SIDECAR_BYTES

Keyword = tuple[str, ...]
"""A keyword after its ancestors in the hierarchy, if it has any."""

_ITEM = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}li"
_LEVEL_SEPARATORS = {
    "{http://purl.org/dc/elements/1.1/}subject": None,
    "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject": "|",
    "{http://www.digikam.org/ns/1.0/}TagsList": "/",
    "{http://ns.microsoft.com/photo/1.0/}LastKeywordXMP": "/",
    "{http://ns.microsoft.com/photo/1.0}LastKeywordXMP": "/",
}
_AFTERSHOT_LIST = "{http://www.bibblelabs.com/BibbleOpt/5.0/}keywordlist"
_IPTC_KEYWORDS, _EXIF_KEYWORDS, _TIFF_XMP = (2, 25), 0x9C9E, 700
# darktable keeps its own notes among the keywords, as darktable|format|jpg.
_PROGRAMS_OWN = ("darktable", "_Digikam_Internal_Tags_")


def sidecar_keywords(path: Path) -> set[Keyword]:
    with path.open("rb") as file:
        return _most_specific(set(_xmp_keywords(file.read(MAX_SIDECAR_BYTES))))


def embedded_keywords(path: Path) -> set[Keyword]:
    """Those in a picture's XMP, or else in its older IPTC and Windows tags."""
    from PIL import Image, IptcImagePlugin, UnidentifiedImageError

    from rarefind.media.formats import PILLOW_FORMATS
    from rarefind.media.picture import MAX_PIXELS
    from rarefind.media.pillow_setup import configure_pillow

    configure_pillow(MAX_PIXELS)
    try:
        with Image.open(path, formats=PILLOW_FORMATS) as image:
            exif, iptc = image.getexif(), IptcImagePlugin.getiptcinfo(image) or {}
            packet = image.info.get("xmp") or exif.get(_TIFF_XMP)
    except UnidentifiedImageError, Image.DecompressionBombError:  # such as a clip
        return set()
    if packet and (found := set(_xmp_keywords(bytes(packet)))):
        return _most_specific(found)
    listed = iptc.get(_IPTC_KEYWORDS) or []
    words = list(map(_iptc_text, [listed] if isinstance(listed, bytes) else listed))
    words += bytes(exif.get(_EXIF_KEYWORDS, b"")).decode("utf-16-le").split(";")
    return {(word,) for word in map(as_text, words) if word}


def _iptc_text(word: bytes) -> str:
    import chardet

    found = chardet.detect(word, include_encodings=("utf-8", "cp1252"))
    return word.decode(found["encoding"] or "cp1252")


def _xmp_keywords(packet: bytes) -> Iterator[Keyword]:
    from defusedxml.ElementTree import fromstring

    for element in fromstring(packet.rstrip(b"\0") if b"<x" in packet else packet).iter():
        if element.tag in _LEVEL_SEPARATORS:
            separator = _LEVEL_SEPARATORS[element.tag]
            for text in (item.text or "" for item in element.iter(_ITEM)):
                levels = text.split(separator) if separator else [text]
                if keyword := tuple(filter(None, map(as_text, levels))):
                    yield keyword
        words = re.split("[,;]", element.get(_AFTERSHOT_LIST, ""))
        yield from ((word,) for word in map(as_text, words) if word)


def _most_specific(keywords: set[Keyword]) -> set[Keyword]:
    """Programs repeat each keyword and its ancestors in the flat list, some as a whole path."""
    paths = {keyword for keyword in keywords if len(keyword) > 1}
    repeats = {path[:end] for path in paths for end in range(1, len(path))}
    repeats |= {(word,) for path in paths for word in (*path, "|".join(path), "/".join(path))}
    return {keyword for keyword in keywords - repeats if keyword[0] not in _PROGRAMS_OWN}
