"""What a search returns."""

from dataclasses import dataclass

from rarefind.store import Box


@dataclass(frozen=True)
class Hit:
    id: str
    path: str | None
    score: float
    """Higher is better. Scores compare only within one search."""
    probability: float
    mark: bool | None
    box: Box | None = None
    """The region that gave the score, if it was not the whole picture."""


class Hits(list[Hit]):
    """Hits, best first."""
