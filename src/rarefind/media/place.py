"""Where in its file an image is."""

from dataclasses import dataclass

LONGEST_GAP_SECONDS = 300
"""However still a clip is, it has an image this often."""


@dataclass(frozen=True)
class Place:
    """Neither is set for a file that is a single picture."""

    page: int | None = None
    """Of a document, from 1."""
    time: float | None = None
    """Seconds into a clip."""

    def __str__(self) -> str:
        if self.time is None:
            return f"page {self.page}" if self.page else ""
        minutes, seconds = divmod(round(self.time, 1), 60)
        return f"{minutes:.0f}:{seconds:04.1f}"


START = Place()
"""Stands for a file's first picture, whatever its kind."""
