"""What every decoder gives, and the last steps that they share."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from PIL import Image

from rarefind.errors import UnreadableImageError
from rarefind.media.color import to_srgb
from rarefind.media.place import START, Place
from rarefind.media.tags import Tags

MAX_PIXELS = 400_000_000
MAX_SIDE = 500_000
MAX_PAGES = 10_000
LIMITS = f"the limit of {MAX_PIXELS // 10**6} megapixels or {MAX_SIDE:,} pixels a side"

TURN_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Picture:
    """A decoded picture, and what its file says about it."""

    image: Image.Image  # upright 8-bit sRGB, reduced
    width: int  # of the full upright original
    height: int
    taken: datetime | None  # naive local time
    camera: str | None
    pixel_digest: bytes  # the same for files that differ only in tags, at one `side`
    place: Place = START


class Damage(NamedTuple):
    """Takes the place of a page or a stretch of a clip that cannot be read."""

    reason: str


class Size(NamedTuple):
    """How large a picture is wanted. It is never enlarged."""

    side: int
    preview: bool = False
    """Both sides keep at least `side` pixels; but only the longer one of a preview."""

    def shrinkage(self, width: float, height: float) -> float:
        """How many times smaller a picture may become."""
        return (max if self.preview else min)(width, height) / self.side

    def factor(self, width: int, height: int) -> int:
        return max(1, int(self.shrinkage(width, height)))


def upright(
    stored: Image.Image,
    full_size: tuple[int, int],
    tags: Tags,
    profile: bytes | None = None,
    place: Place = START,
) -> Picture:
    """Apply the tags to reduced pixels. `full_size` is as they are stored, before any turn."""
    width, height = full_size
    digest = hashlib.sha256(stored.tobytes())
    digest.update(f"{min(width, height)}x{max(width, height)}".encode())
    image = to_srgb(stored, profile)
    if tags.orientation != 1:
        image = image.transpose(TURN_UPRIGHT[tags.orientation])
    if tags.orientation >= 5:
        width, height = height, width
    image.info = {}
    return Picture(image, width, height, tags.taken, tags.camera, digest.digest()[:16], place)


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise UnreadableImageError(
            f"{width:,} x {height:,} pixels exceeds {LIMITS}; shrink or split it"
        )
