"""The collection as a whole: what it holds, what there is to filter on, and its background work."""

from collections.abc import Iterable
from typing import Annotated

from fastapi import APIRouter, Query

from rarefind.browsing import FilterValues
from rarefind.web import limits, schemas
from rarefind.web.background import JobState
from rarefind.web.routes.common import Photos, Server

router = APIRouter(tags=["Collection"])


@router.get("/session")
async def get_session(server: Server) -> schemas.Session:
    """What stays the same while this server runs."""
    return server.session


@router.get("/activity")
def get_activity(server: Server) -> schemas.Activity:
    """What changes from moment to moment. It is cheap enough to poll."""
    # The jobs come first: once indexing is seen to be over, the count must not be an earlier one.
    indexing, learning = server.background.indexing.state, server.background.learning.state
    photos = server.photos
    photos.refresh()
    return schemas.Activity(
        images=len(photos), log_length=photos.log_length, indexing=indexing, learning=learning
    )


@router.get("/collection")
def get_collection(photos: Photos) -> schemas.CollectionInfo:
    """Counts, folders, skipped files, and what the log has taught."""
    status = photos.status()
    return schemas.CollectionInfo(
        **{name: value for name, value in vars(status).items() if name != "skipped"},
        skipped=_by_reason(status.skipped),
        learning=photos.last_learning()[1],
        learned_models=photos.learned_models,
    )


@router.get("/choices")
def get_choices(server: Server) -> FilterValues:
    """The cameras and the metadata that a filter can name."""
    return server.photos.browser.filter_values()


@router.get("/folders")
def list_folders(
    server: Server, within: Annotated[str | None, Query(description="A listed folder.")] = None
) -> list[str]:
    """The folders that a filter can name, a level at a time. Only the catalog is read."""
    return server.photos.browser.subfolders(within)


@router.post("/indexing", status_code=202)
def start_indexing(server: Server) -> JobState:
    """Look for changes in the folders indexed so far. Only the command line can add a folder."""
    server.background.index_again()
    return server.background.indexing.state


@router.post("/learning", status_code=202)
def start_learning(server: Server) -> JobState:
    """Learn from the log now, without waiting for it to grow."""
    server.background.learning.start()
    return server.background.learning.state


def _by_reason(skipped: Iterable[tuple[str, str]]) -> list[schemas.Skipped]:
    paths: dict[str, list[str]] = {}
    for path, reason in skipped:
        paths.setdefault(reason, []).append(path)
    commonest = sorted(paths, key=lambda reason: -len(paths[reason]))[: limits.CHOICES]
    return [
        schemas.Skipped(reason=r, count=len(paths[r]), paths=paths[r][: limits.CHOICES])
        for r in commonest
    ]
