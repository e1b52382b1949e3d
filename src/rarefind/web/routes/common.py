"""What the routes share: the server's state, and the search that an address names."""

import re
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Path, Request

from rarefind import Collection, Search
from rarefind.web import limits, schemas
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
Key = Annotated[
    str, Path(max_length=limits.NAME, description="A search's key, or a concept's name.")
]


def open_search(server: State, key: str, filters: schemas.Filters | None = None) -> Search:
    photos = server.photos
    photos.refresh()
    search = photos.concept(key)
    return search if filters is None else search.filtered(**filters.checked(photos))


def attachment(name: str) -> dict[str, str]:
    """The header that offers a download. The name is escaped, so it cannot end the header."""
    name = re.sub(r"[/\\\x00-\x1f]", "_", name)
    escaped = quote(name, safe="", errors="replace")
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{escaped}"}
