"""Downloads of a concept, streamed so that a zip of any size needs no memory or disk."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Annotated, BinaryIO, Literal

from fastapi import APIRouter, Query, Response

from rarefind.web import schemas
from rarefind.web.routes.common import Key, Photos, attachment, open_search
from rarefind.web.routes.images import Download

router = APIRouter(prefix="/searches/{key}", tags=["Results"])

_CHUNK_BYTES = 1 << 18


class ExportRequest(schemas.Request):
    format: Literal["csv", "jsonl", "parquet", "coco", "zip"] = "csv"
    images: Literal["matches", "yes"] = "matches"
    """All matches, or only the images that a person marked yes."""
    negatives: bool = False
    """Add the no marks."""
    by_event: bool = False
    """Only the best image of each event."""
    filters: str | None = None
    """Filters as JSON, in place of the search's own."""


@router.get("/export", response_class=Download)
def export(photos: Photos, key: Key, wanted: Annotated[ExportRequest, Query()]) -> Response:
    """A table, COCO boxes, or a zip of the pictures with their table."""
    filters = (
        None if wanted.filters is None else schemas.Filters.model_validate_json(wanted.filters)
    )
    search = open_search(photos, key, filters)
    chunks = _streamed(
        lambda file: search.export(
            file,
            format=wanted.format,
            marked=True if wanted.images == "yes" else None,
            negatives=wanted.negatives,
            by_event=wanted.by_event,
        )
    )
    first = next(chunks, b"")  # Now, while an error can still be the reply.
    suffix = "json" if wanted.format == "coco" else wanted.format
    name = f"{(search.name or search.text or 'search')[:100]}.{suffix}"
    return Download(chain([first], chunks), headers=attachment(name))


def _streamed(write: Callable[[BinaryIO], object]) -> Iterator[bytes]:
    """What `write` writes, as it does. When the reader gives up, the pipe breaks and it stops."""
    source, sink = os.pipe()

    def produce() -> None:
        with open(sink, "wb") as file:
            write(file)

    with ThreadPoolExecutor(1) as pool, open(source, "rb") as file:
        written = pool.submit(produce)
        while len(chunk := file.read(_CHUNK_BYTES)) == _CHUNK_BYTES:
            yield chunk
        written.result()
        yield chunk
