"""What the routes share: the server's state, and the search that an address names."""

import pathlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import Depends, HTTPException, Path, Request
from pydantic import AfterValidator
from starlette.types import ASGIApp, Receive, Scope, Send

from rarefind import Collection, Search
from rarefind.common.memo import Memo
from rarefind.web import schemas
from rarefind.web.background import Background
from rarefind.web.served import ServedCollection


@dataclass(frozen=True)
class State:
    photos: ServedCollection
    background: Background
    session: schemas.Session
    export_plans: Memo
    switch_to: Callable[[pathlib.Path], None]
    """Starts the server again, with this collection in the place of its own."""


async def _state(request: Request) -> State:
    state: State = request.app.state.rarefind
    return state


Server = Annotated[State, Depends(_state)]


def _refreshed(server: Server) -> ServedCollection:
    server.photos.refresh()
    return server.photos


Photos = Annotated[ServedCollection, Depends(_refreshed)]
Key = Annotated[
    str, Path(description="A search's key, or a concept's name."), AfterValidator(unquote)
]


async def _require_owner(request: Request) -> None:
    if not request.state.is_owner:
        raise HTTPException(
            403,
            "Only the person who started the server can name its files and folders. "
            "`rarefind serve` prints a link of their own.",
        )


OWNER_ONLY = [Depends(_require_owner)]


class EscapedSlashes:
    """Routes by the path as it was sent, so that a name may hold a slash. `Key` unescapes it."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app, self._prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path", "").startswith(self._prefix):
            scope = {**scope, "path": scope["raw_path"].decode(errors="replace")}
        await self._app(scope, receive, send)


def open_search(photos: Collection, key: str, filters: schemas.Filters | None = None) -> Search:
    search = photos.concept(key)
    return search if filters is None else search.filtered(**filters.checked(photos, key))


def attachment(name: str) -> dict[str, str]:
    """The header that offers a download. The name is escaped, so it cannot end the header."""
    name = re.sub(r"[/\\\x00-\x1f]", "_", name)
    escaped = quote(name, safe="", errors="replace")
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{escaped}"}
