"""What a search returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from rarefind.store import Box

if TYPE_CHECKING:
    import pandas
    import pyarrow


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
    """Hits, best first. They convert to tables, and a notebook shows them as thumbnails."""

    @overload
    def __getitem__(self, index: SupportsIndex) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> "Hits": ...
    def __getitem__(self, index: Any) -> Any:
        items = super().__getitem__(index)
        return Hits(items) if isinstance(index, slice) else items

    def to_arrow(self) -> "pyarrow.Table":
        """A row for each hit, and a column for each of its fields."""
        from rarefind.exchange.exports.rows import hits_table

        return hits_table(self)

    def to_pandas(self) -> "pandas.DataFrame":
        from rarefind.exchange.formats.writing import as_pandas

        return as_pandas(self.to_arrow())

    def _repr_html_(self) -> str:
        from rarefind.notebook import gallery

        return gallery(self)
