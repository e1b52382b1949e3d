"""Lists of hits that convert to tables and show as thumbnails in a notebook."""

import base64
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from html import escape
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from rarefind.errors import RarefindError
from rarefind.images.sources import open_file
from rarefind.store import Box

if TYPE_CHECKING:
    import pandas
    import pyarrow

MOST_THUMBNAILS = 48
_THUMBNAIL_SIDE = 160


class HitLike(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def path(self) -> str | None: ...
    @property
    def score(self) -> float: ...
    @property
    def probability(self) -> float: ...
    @property
    def mark(self) -> bool | None: ...
    @property
    def box(self) -> Box | None: ...


H = TypeVar("H", bound=HitLike)


class Hits(list[H]):
    """A list of hits. So is a slice of it."""

    def __getitem__(self, index: Any) -> Any:
        items = super().__getitem__(index)
        return Hits(items) if isinstance(index, slice) else items

    def to_arrow(self) -> "pyarrow.Table":
        import pyarrow as pa

        from rarefind.exchange.writing import text_column

        return pa.table(
            {
                "id": text_column(hit.id for hit in self),
                "path": text_column(hit.path for hit in self),
                "score": pa.array([hit.score for hit in self], pa.float64()),
                "probability": pa.array([hit.probability for hit in self], pa.float64()),
                "mark": pa.array([hit.mark for hit in self], pa.bool_()),
                "box": pa.array([hit.box for hit in self], pa.list_(pa.float64())),
            }
        )

    def to_pandas(self) -> "pandas.DataFrame":
        return as_pandas(self.to_arrow())

    def _repr_html_(self) -> str:
        return gallery(self)


def as_pandas(table: "pyarrow.Table") -> "pandas.DataFrame":
    import pyarrow as pa

    try:
        import pandas
    except ImportError as error:
        raise RarefindError("This needs pandas. Install it with: pip install pandas") from error
    return table.to_pandas(types_mapper={pa.bool_(): pandas.BooleanDtype()}.get)


def gallery(hits: Sequence[HitLike]) -> str:
    """HTML that holds its own thumbnails, so a saved notebook still shows them."""
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        figures = "".join(pool.map(_figure, hits[:MOST_THUMBNAILS]))
    shown = f"; the first {MOST_THUMBNAILS} are shown" if len(hits) > MOST_THUMBNAILS else ""
    return (
        f'<div style="display:flex;flex-wrap:wrap;gap:8px;align-items:end">{figures}</div>'
        f"<p>{len(hits):,} {'hit' if len(hits) == 1 else 'hits'}{shown}</p>"
    )


def _figure(hit: HitLike) -> str:
    from rarefind.exchange.writing import printable

    title = printable(hit.path or hit.id)
    verdict = {True: "marked yes", False: "marked no", None: f"{hit.probability:.0%}"}[hit.mark]
    return (
        f'<figure title="{escape(title)}" style="margin:0;width:{_THUMBNAIL_SIDE}px">'
        f'{_picture(hit)}<figcaption style="font-size:12px;overflow-wrap:anywhere">'
        f"{escape(os.path.basename(title))}<br>{verdict}</figcaption></figure>"
    )


def _picture(hit: HitLike) -> str:
    from rarefind.images.thumbnails import thumbnail

    if hit.path is None:
        return ""
    try:
        with open_file(hit.path) as file:
            jpeg = base64.b64encode(thumbnail(file, _THUMBNAIL_SIDE)).decode()
    except (OSError, RarefindError):
        return "<em>The picture cannot be read.</em>"
    outline = ""
    if hit.box:
        left, top, right, bottom = hit.box
        outline = (
            '<span style="position:absolute;outline:2px solid gold;'
            f'inset:{top:.1%} {1 - right:.1%} {1 - bottom:.1%} {left:.1%}"></span>'
        )
    return (
        '<div style="position:relative;width:fit-content">'
        f'<img alt="" style="display:block;margin:0" src="data:image/jpeg;base64,{jpeg}">'
        f"{outline}</div>"
    )
