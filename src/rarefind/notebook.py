"""Hits as thumbnails in a notebook."""

import base64
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from html import escape

from rarefind.errors import RarefindError
from rarefind.exchange.formats.cells import printable
from rarefind.hits import Hit
from rarefind.media.sources import open_file
from rarefind.media.thumbnails import thumbnail

MOST_THUMBNAILS = 48
_THUMBNAIL_SIDE = 160


def gallery(hits: Sequence[Hit]) -> str:
    """HTML that holds its own thumbnails, so a saved notebook still shows them."""
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        figures = "".join(pool.map(_figure, hits[:MOST_THUMBNAILS]))
    shown = f"; the first {MOST_THUMBNAILS} are shown" if len(hits) > MOST_THUMBNAILS else ""
    return (
        f'<div style="display:flex;flex-wrap:wrap;gap:8px;align-items:end">{figures}</div>'
        f"<p>{len(hits):,} {'hit' if len(hits) == 1 else 'hits'}{shown}</p>"
    )


def _figure(hit: Hit) -> str:
    title = printable(hit.path or hit.id)
    verdict = {True: "marked yes", False: "marked no", None: f"{hit.probability:.0%}"}[hit.mark]
    return (
        f'<figure title="{escape(title)}" style="margin:0;width:{_THUMBNAIL_SIDE}px">'
        f'{_picture(hit)}<figcaption style="font-size:12px;overflow-wrap:anywhere">'
        f"{escape(os.path.basename(title))}<br>{verdict}</figcaption></figure>"
    )


def _picture(hit: Hit) -> str:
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
