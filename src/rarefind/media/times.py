"""Dates as cameras and editors write them."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

_YEAR_FIRST = re.compile(
    r"(\d{4})[-:/. ]? ?(\d\d?)[-:/. ]? ?(\d\d?)"
    r"(?:[-T_: ]*(\d\d?)[-:. ]? ?(\d\d?)(?:[-:. ]? ?(\d\d?))?(?: ?([AP])M)?)?",
    re.IGNORECASE,
)
_UNSET_CLOCKS = (datetime(1904, 1, 1), datetime(1970, 1, 1))  # Zero to QuickTime, and to Unix.


def camera_time(text: str) -> datetime | None:
    """The time on the camera's own clock, so any zone is left out. None if there is none."""
    text = text.strip()
    with suppress(ValueError, OverflowError):  # A camera whose clock was never set writes zeros.
        if not (match := _YEAR_FIRST.match(text)):
            return datetime.strptime(text, "%a %b %d %H:%M:%S %Y")
        year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
        if half := match[7]:
            hour = hour % 12 + 12 * (half in "Pp")
        if hour <= 24 and minute < 60 and second <= 60:  # Some call midnight's hour 24.
            time = datetime(year, month, day, hour % 24, minute) + timedelta(seconds=second)
            return None if time in _UNSET_CLOCKS else time
    return None
