"""Hold a file back until it seems to be written whole."""

import math
import os
import re
import time
from dataclasses import dataclass

from rarefind.media.formats import CLIP_SUFFIXES, suffix_of
from rarefind.media.sources import File, Stamp, is_url, stamp_of

QUIET_SECONDS = 0.3
LONG_QUIET_SECONDS = 10.0
"""For a clip, or a JPEG with no end. Either can be read in part, as if that were all of it."""
_OLD_SECONDS = 600
"""Long enough to allow for the clock of another machine."""
_TAIL_BYTES = 1 << 16
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
"""Any but those that stand amid the pixels' data."""
_START_OF_SCAN = b"\xff\xda"


@dataclass
class _Sighting:
    stamp: Stamp | None
    since: float
    """When it was first seen with this stamp."""
    due: float


class Settling:
    """The files that have changed lately, or have gone, and when to look at each again."""

    def __init__(self) -> None:
        self._waiting: dict[str, _Sighting] = {}
        self._released: dict[str, Stamp | None] = {}

    def seconds_to_wait(self, most: float) -> float:
        soonest = min((each.due for each in self._waiting.values()), default=math.inf)
        return min(max(soonest - time.monotonic(), 0), most)

    def note(self, path: str, seconds: float = QUIET_SECONDS) -> None:
        """Look at a file in so long, or later if it is still changing by then."""
        known, stamp, now = self._waiting.get(path), stamp_of(path), time.monotonic()
        if known is None or known.stamp != stamp:
            self._waiting[path] = _Sighting(stamp, now, now + seconds)

    def is_ready(self, file: File) -> bool:
        """For a file that a scan comes upon. One that is not will be among those `released`."""
        if is_url(file.path) or self._released.get(file.path) == file.stamp:
            return True
        age = time.time() - max(file.stamp[1:]) / 1e9
        if age > _OLD_SECONDS or (age > QUIET_SECONDS and not _may_go_on(file.path)):
            return True
        self.note(file.path)
        return False

    def released(self) -> list[str]:
        """Those that have kept still for long enough, each once."""
        now, self._released = time.monotonic(), {}
        for path, sighting in [each for each in self._waiting.items() if each[1].due <= now]:
            if stamp_of(path) != sighting.stamp:
                self.note(path)
            elif sighting.stamp and now - sighting.since < LONG_QUIET_SECONDS and _may_go_on(path):
                sighting.due = now + QUIET_SECONDS
            else:
                self._released[path] = self._waiting.pop(path).stamp
        return list(self._released)


def _may_go_on(path: str) -> bool:
    """A JPEG's last marker, and any trailer after it, look unlike its pixels' data."""
    if suffix_of(path) in CLIP_SUFFIXES:
        return True
    try:
        with open(path, "rb") as file:
            if (start := file.read(2)) != b"\xff\xd8":
                return len(start) < 2
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            return not _JPEG_MARKER.search(file.read().rpartition(_START_OF_SCAN)[2])
    except OSError:  # Windows locks a file while it is copied.
        return True
