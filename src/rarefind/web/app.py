"""The application: the API's routes and the page, behind the gate."""

import getpass
import mimetypes
import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from rarefind import Collection, __version__
from rarefind.common.memo import Memo
from rarefind.web import limits, schemas
from rarefind.web.background import Background
from rarefind.web.replies import Json, explain_errors
from rarefind.web.routes import (
    clocks,
    collection,
    exports,
    images,
    news,
    results,
    searches,
    sortings,
    upkeep,
)
from rarefind.web.routes.common import EscapedSlashes, State
from rarefind.web.security import STATIC, Access, Gate
from rarefind.web.served import ServedCollection

API = "/api/v1"
_EXPORT_PLANS_KEPT = 16

# Windows may call scripts plain text, and a browser then refuses to run them.
mimetypes.add_type("text/javascript", ".js")


def create_app(
    photos: ServedCollection,
    access: Access,
    folders: Sequence[str] | None,
    switch_to: Callable[[Path], None],
    notice: str | None,
) -> FastAPI:
    """Serve a collection. While the application runs, it indexes and learns: see `Background`."""
    background = Background(photos, folders)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        background.start()
        try:
            yield
        finally:
            background.stop()

    app = FastAPI(
        title="rarefind",
        summary="Find every picture of a rare thing in a large unlabelled collection.",
        version=__version__,
        lifespan=lifespan,
        default_response_class=Json,
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        docs_url=None,  # FastAPI's own pages load scripts from other hosts.
        redoc_url=None,
    )
    session = _session(photos, access, bool(folders), notice)
    app.state.rarefind = State(photos, background, session, Memo(_EXPORT_PLANS_KEPT), switch_to)
    app.add_middleware(EscapedSlashes, f"{API}{searches.router.prefix}/")
    app.add_middleware(limits.BodyLimit, f"{API}{searches.router.prefix}")
    app.add_middleware(Gate, access)
    explain_errors(app)
    app.include_router(_api())
    app.include_router(_pages())
    app.mount("/static", StaticFiles(directory=STATIC))
    return app


def _api() -> APIRouter:
    api = APIRouter(
        prefix=API,
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # For the spec. The gate checks it.
        responses={"4XX": {"model": schemas.Error}, 503: {"model": schemas.Error}},
    )
    for module in (searches, results, sortings, exports, images, collection, clocks, upkeep, news):
        api.include_router(module.router)
    return api


def _pages() -> APIRouter:
    pages = APIRouter(include_in_schema=False)

    @pages.get("/")
    async def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @pages.get("/docs")
    async def reference() -> FileResponse:
        return FileResponse(STATIC / "reference.html")

    return pages


def _session(
    photos: Collection, access: Access, was_given_folders: bool, notice: str | None
) -> schemas.Session:
    return schemas.Session(
        run=secrets.token_hex(4),
        collection=str(photos.path),
        user=getpass.getuser() if access.is_private else None,
        reads_text=photos.encoder.reads_text,
        upload_bytes=limits.UPLOAD_BYTES,
        most_ids=limits.IDS,
        was_given_folders=was_given_folders,
        notice=notice,
    )
