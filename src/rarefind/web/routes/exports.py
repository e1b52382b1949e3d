"""Downloads, streamed so that a zip of any size needs no memory or disk."""

import codecs
import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Annotated, BinaryIO, Literal, NoReturn

from fastapi import APIRouter, Depends, Query, Response

from rarefind import ExportReport
from rarefind.errors import NotFoundError
from rarefind.web import schemas
from rarefind.web.routes import export_plans
from rarefind.web.routes.common import OWNER_ONLY, Key, Photos, Server, attachment, open_search
from rarefind.web.routes.export_plans import Plan, TableFormat, VectorFormat
from rarefind.web.routes.images import Download

router = APIRouter(tags=["Exports"])
router.include_router(export_plans.router)

_CHUNK_BYTES = 1 << 18

_SUFFIXES = {"coco": "json", "camtrapr": "csv", "camtrap-dp": "zip"}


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


def _planned(server: Server, plan: str) -> Plan:
    def refuse() -> NoReturn:
        raise NotFoundError("This export was planned too long ago. Start it again.")

    return server.export_plans.get(plan, refuse)


Planned = Annotated[Plan, Depends(_planned)]


@router.get("/exports/{plan}", response_class=Download)
def download_export(planned: Planned) -> Response:
    """The file of a planned export."""
    export = planned.export()
    return _download(export.write, planned.name, export.report.format)


@router.post("/exports/{plan}/folder", dependencies=OWNER_ONLY)
def export_to_folder(planned: Planned, into: schemas.Folder) -> ExportReport:
    """Write a planned export's pictures or sidecars to a folder of the server."""
    return planned.export().write(into.folder)


@router.get("/log", response_class=Download)
def export_log(photos: Photos, format: TableFormat = "csv") -> Response:
    """Every mark ever made."""
    return _download(lambda file: photos.export_log(file, format=format), "log", format)


@router.get("/vectors", response_class=Download)
def export_vectors(photos: Photos, format: VectorFormat = "parquet") -> Response:
    """Every image's vector."""
    return _download(lambda file: photos.export_vectors(file, format=format), "vectors", format)


@router.get("/backup", response_class=Download)
def back_up(photos: Photos) -> Response:
    """All of the collection but its pictures."""
    return _download(photos.backup, f"{photos.path.stem} {date.today()}", "zip")


@router.get("/searches/{key}/file", response_class=Download)
def export_concept_file(photos: Photos, key: Key) -> Response:
    """The query and marks, to apply to another collection."""
    search = photos.concept(key)
    with tempfile.TemporaryDirectory() as folder:
        search.write(path := Path(folder, "concept"))
        content = path.read_bytes()
    return _download(lambda file: file.write(content), search.name or "search", "concept")


@router.get("/searches/{key}/export", response_class=Download)
def export(photos: Photos, key: Key, wanted: Annotated[ExportRequest, Query()]) -> Response:
    """A table, COCO boxes, or a zip of the pictures with their table."""
    filters = (
        None if wanted.filters is None else schemas.Filters.model_validate_json(wanted.filters)
    )
    search = open_search(photos, key, filters)
    return _download(
        lambda file: search.export(
            file,
            format=wanted.format,
            marked=True if wanted.images == "yes" else None,
            negatives=wanted.negatives,
            by_event=wanted.by_event,
        ),
        search.name or search.text or "search",
        wanted.format,
        for_excel=False,
    )


def _download(
    write: Callable[[BinaryIO], object], name: str, format: str, *, for_excel: bool = True
) -> Response:
    chunks = _streamed(write)
    first = next(chunks, b"")  # Now, while an error can still be the reply.
    if for_excel and format == "csv":
        first = codecs.BOM_UTF8 + first  # Without it, Excel reads the file in a code page.
    name = f"{name[:100]}.{_SUFFIXES.get(format, format)}"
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
