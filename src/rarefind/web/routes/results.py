"""What a search finds, and how far it has got. These only read; filters need a POST's body."""

from fastapi import APIRouter

from rarefind.browsing import Page
from rarefind.results.pages import SearchProgress, Stack
from rarefind.web import schemas
from rarefind.web.routes.common import Key, Photos

router = APIRouter(prefix="/searches/{key}", tags=["Results"])


@router.post("/results")
def get_results(photos: Photos, key: Key, wanted: schemas.ResultsRequest) -> Page:
    """A page of one view. `best` and `teach` hold unmarked images only."""
    return photos.browser.page(
        key,
        wanted.checked_filters(photos, key),
        wanted.view,
        wanted.count,
        wanted.seen,
        by_event=wanted.by_event,
        progress=wanted.progress,
    )


@router.post("/progress")
def get_progress(photos: Photos, key: Key, wanted: schemas.Filtered) -> SearchProgress:
    """The finds so far, how many remain, and the spread of the unmarked images' scores."""
    return photos.browser.progress(key, wanted.checked_filters(photos, key))


@router.post("/event")
def get_event(photos: Photos, key: Key, wanted: schemas.EventRequest) -> list[Stack]:
    """The frames of an image's event, oldest first."""
    return photos.browser.frames(key, wanted.checked_filters(photos, key), wanted.id)
