"""The time taken, as XMP gives it in a sidecar or inside a picture."""

from contextlib import suppress
from datetime import datetime

from rarefind.media.sources import File, open_file
from rarefind.media.times import camera_time

MAX_SIDECAR_BYTES = 20_000_000
# Best first. xmp:CreateDate is left out, since editors set it to when they made the file.
_PROPERTIES = (
    "{http://ns.adobe.com/exif/1.0/}DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
)


def sidecar_time(file: File) -> datetime | None:
    with open_file(*file) as stream:
        return xmp_time(stream.read(MAX_SIDECAR_BYTES))


def xmp_time(packet: bytes | str) -> datetime | None:
    """None if there is none, or the packet is damaged."""
    from defusedxml.ElementTree import ParseError, fromstring

    values: dict[str, str] = {}
    with suppress(ParseError, ValueError, LookupError):
        for element in fromstring(packet).iter():  # A property is an attribute or an element.
            for name, value in (*element.attrib.items(), (element.tag, element.text or "")):
                values.setdefault(name, value.strip())
    # A year or a month, as archives give, counts from its first day.
    texts = (values.get(name, "") for name in _PROPERTIES)
    return next(
        filter(None, (camera_time(text + "0000-01-01"[len(text) :]) for text in texts)), None
    )
