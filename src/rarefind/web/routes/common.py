"""What the routes share: the server's state, and the search that an address names."""

import re
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import Depends, Path, Request
from pydantic import AfterValidator
from starlette.types import ASGIApp, Receive, Scope, Send

from rarefind import Collection, Search
from rarefind.web import schemas
from rarefind.web.background import Background


@dataclass(frozen=True)
class State:
    photos: Collection
    background: Background
    session: schemas.Session


async def _state(request: Request) -> State:
    state: State = request.app.state.rarefind
    return state


Server = Annotated[State, Depends(_state)]


def _refreshed(server: Server) -> Collection:
    server.photos.refresh()
    return server.photos


Photos = Annotated[Collection, Depends(_refreshed)]
Key = Annotated[
    str, Path(description="A search's key, or a concept's name."), AfterValidator(unquote)
]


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
    return search if filters is None else search.filtered(**filters.checked(photos))


def attachment(name: str) -> dict[str, str]:
    """The header that offers a download. The name is escaped, so it cannot end the header."""
    name = re.sub(r"[/\\\x00-\x1f]", "_", name)
    escaped = quote(name, safe="", errors="replace")
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{escaped}"}
