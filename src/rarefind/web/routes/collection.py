"""The collection as a whole: what it holds, what there is to filter on, and its background work."""

from collections.abc import Iterable
from typing import Annotated

from fastapi import APIRouter, Query, Request

from rarefind.browsing import FilterValues
from rarefind.web import limits, schemas
from rarefind.web.background import JobState
from rarefind.web.routes.common import Photos, Server
from rarefind.web.served import IndexedFolder

router = APIRouter(tags=["Collection"])


@router.get("/session")
async def get_session(server: Server, request: Request) -> schemas.Session:
    """What stays the same while this server runs."""
    return server.session.model_copy(update={"is_owner": request.state.is_owner})


@router.get("/activity")
def get_activity(server: Server) -> schemas.Activity:
    """What changes from moment to moment. It is cheap enough to poll."""
    # The jobs come first: once indexing is seen to be over, the count must not be an earlier one.
    background, photos = server.background, server.photos
    indexing, learning = background.indexing.state, background.learning.state
    importing, is_indexed = background.importing.state, photos.is_being_indexed
    photos.refresh()
    return schemas.Activity(
        images=len(photos),
        concepts=photos.concept_count,
        log_length=photos.log_length,
        learned_models=photos.learned_models,
        indexing=indexing,
        learning=learning,
        importing=importing,
        indexing_elsewhere=is_indexed
        and not (indexing.running or background.indexing.state.running),
    )


@router.get("/collection")
def get_collection(photos: Photos) -> schemas.CollectionInfo:
    """Counts, folders, skipped files, and what the log has taught."""
    status = photos.status()
    return schemas.CollectionInfo(
        **{name: value for name, value in vars(status).items() if name != "skipped"},
        standing_marks=photos.standing_marks,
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


@router.get("/indexed-folders")
def list_indexed_folders(server: Server) -> list[IndexedFolder]:
    """The folders that indexing looks in, and whether each can be reached."""
    return server.photos.indexed_folders()


@router.post("/indexing", status_code=202)
def start_indexing(server: Server) -> JobState:
    """Look for changes in the folders indexed so far."""
    server.background.index_again()
    return server.background.indexing.state


@router.post("/learning", status_code=202)
def start_learning(server: Server) -> JobState:
    """Learn from the log now, without waiting for it to grow."""
    server.background.learning.start()
    return server.background.learning.state


@router.delete("/learning", status_code=204)
def roll_back(photos: Photos) -> None:
    """Go back to what was in use before the latest learning."""
    photos.rollback()


def _by_reason(skipped: Iterable[tuple[str, str]]) -> list[schemas.Skipped]:
    paths: dict[str, list[str]] = {}
    for path, reason in skipped:
        paths.setdefault(reason, []).append(path)
    commonest = sorted(paths, key=lambda reason: -len(paths[reason]))[: limits.CHOICES]
    return [
        schemas.Skipped(reason=r, count=len(paths[r]), paths=paths[r][: limits.CHOICES])
        for r in commonest
    ]
