"""What a run of indexing tells its caller, as it goes and at the end."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from rarefind.catalog.records import Skipped


@dataclass
class IndexReport:
    added: int = 0
    """Images that were encoded: pictures, pages and frames."""
    unchanged: int = 0
    """Files that hold the same image as before."""
    moved: int = 0
    """Files that hold an image whose earlier file is gone."""
    copies: int = 0
    """New files that hold the same image as another file, as a RAW file does beside its JPEG."""
    missing: int = 0
    """Images whose last file disappeared. They keep their vectors and marks."""
    regions: int = 0
    """Tiles or boxes that were encoded."""
    close_ups: int = 0
    """Close-ups that were encoded, of what changed in the frames of fixed cameras."""
    upgraded: int = 0
    """Images from an earlier release that were encoded again, for the views that they lacked."""
    skipped: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True)
class Progress:
    stage: Literal[
        "scanning", "encoding", "upgrading", "comparing", "tiling", "importing", "finishing"
    ]
    done: int
    total: int | None


OnProgress = Callable[[Progress], None]
"""Called often. If it raises, the run stops and keeps what it has finished."""


def ignore_progress(progress: Progress) -> None:
    pass
