"""What a clip says of its start, its camera and which way is up."""

import struct
from collections.abc import Mapping
from datetime import datetime

from av import VideoFrame

from rarefind.media.tags import Tags, camera_name
from rarefind.media.times import camera_time

# Best first. Phones give their local time in the first two, and UTC in the last.
_TIME_KEYS = ("com.apple.quicktime.creationdate", "date", "creation_time")
_MAKE_KEYS = ("com.apple.quicktime.make", "com.android.manufacturer", "make", "maker")
_MODEL_KEYS = ("com.apple.quicktime.model", "com.android.model", "model")
_CAMCORDER_NOTE = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_CAMCORDER_DATE, _CAMCORDER_TIME = 0x18, 0x19
# The signs of a, b, c and d in a display matrix, which takes (x, y) to (ax + cy, bx + dy).
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


def clip_tags(metadata: Mapping[str, str], first: VideoFrame, first_packet: bytes) -> Tags:
    values = {key.lower(): value.strip() for key, value in metadata.items()}
    matrix = first.side_data.get("DISPLAYMATRIX")
    # A `date` may be no more than a day, and then a later key says more.
    texts = sorted((values.get(key, "") for key in _TIME_KEYS), key=lambda text: ":" not in text)
    make, model = (
        next(filter(None, map(values.get, keys)), "") for keys in (_MAKE_KEYS, _MODEL_KEYS)
    )
    return Tags(
        1 if matrix is None else _orientation(bytes(matrix)),
        next(filter(None, [_camcorder_time(first_packet), *map(camera_time, texts)]), None),
        camera_name(make, model),
    )


def _orientation(matrix: bytes) -> int:
    a, b, _, c, d = struct.unpack_from("=5i", matrix)
    largest = max(abs(a), abs(b), 1), max(abs(c), abs(d), 1)
    signs = int(a / largest[0]), int(b / largest[0]), int(c / largest[1]), int(d / largest[1])
    return _ORIENTATIONS.get(signs, 1)


def _camcorder_time(packet: bytes) -> datetime | None:
    """AVCHD has a count and then entries: a tag and four bytes, here a zone and decimal digits."""
    note = packet.partition(_CAMCORDER_NOTE)[2][:2048].replace(b"\0\0\3", b"\0\0")  # H.264's escape
    entries = note[1 : 1 + 5 * int.from_bytes(note[:1])]
    values = {entries[at]: entries[at + 1 : at + 5] for at in range(0, len(entries), 5)}
    digits = values.get(_CAMCORDER_DATE, b"")[1:] + values.get(_CAMCORDER_TIME, b"")
    return camera_time(digits.hex()) if len(digits) == 7 else None
