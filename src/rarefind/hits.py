"""Lists of hits, as tables and as thumbnails in a notebook."""

import base64
import os
from concurrent.futures import ThreadPoolExecutor
from html import escape
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from rarefind.errors import RarefindError
from rarefind.media.place import Place
from rarefind.media.sources import File
from rarefind.results.results import Hit

if TYPE_CHECKING:
    import pandas
    import pyarrow

MOST_THUMBNAILS = 48
_THUMBNAIL_SIDE = 160


class Hits[Kind: Hit = Hit](list[Kind]):
    """Hits, best first. They convert to tables, and a notebook shows them as thumbnails."""

    @overload
    def __getitem__(self, index: SupportsIndex) -> Kind: ...
    @overload
    def __getitem__(self, index: slice) -> Hits[Kind]: ...
    def __getitem__(self, index: Any) -> Any:
        items = super().__getitem__(index)
        return Hits(items) if isinstance(index, slice) else items

    def to_arrow(self) -> pyarrow.Table:
        """A row for each hit, and a column for each of its fields."""
        from rarefind.exchange.exports.table import hits_table

        return hits_table(self)

    def to_pandas(self) -> pandas.DataFrame:
        from rarefind.exchange.formats.writing import as_pandas

        return as_pandas(self.to_arrow())

    def _repr_html_(self) -> str:
        """It holds its own thumbnails, so a saved notebook still shows them."""
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
            figures = "".join(pool.map(_figure, self[:MOST_THUMBNAILS]))
        shown = f"; the first {MOST_THUMBNAILS} are shown" if len(self) > MOST_THUMBNAILS else ""
        return (
            f'<div style="display:flex;flex-wrap:wrap;gap:8px;align-items:end">{figures}</div>'
            f"<p>{len(self):,} {'hit' if len(self) == 1 else 'hits'}{shown}</p>"
        )


def _figure(hit: Hit) -> str:
    from rarefind.exchange.formats.cells import printable

    title = printable(hit.path or hit.id)
    name = ", ".join(filter(None, [os.path.basename(title), str(Place(hit.page, hit.time))]))
    verdict = {True: "marked yes", False: "marked no", None: f"{hit.probability:.0%}"}[hit.mark]
    return (
        f'<figure title="{escape(title)}" style="margin:0;width:{_THUMBNAIL_SIDE}px">'
        f'{_picture(hit)}<figcaption style="font-size:12px;overflow-wrap:anywhere">'
        f"{escape(name)}<br>{verdict}</figcaption></figure>"
    )


def _picture(hit: Hit) -> str:
    from rarefind.media.thumbnails import thumbnail

    if hit.path is None:
        return ""
    try:
        small = thumbnail(File(hit.path), _THUMBNAIL_SIDE, Place(hit.page, hit.time))
    except OSError, RarefindError:
        return "<em>The picture cannot be read.</em>"
    jpeg, outline = base64.b64encode(small).decode(), ""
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
