"""What a search finds, and how far it has got. Filters need a POST's body."""

import io
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse

from rarefind.browsing import Page
from rarefind.results.pages import SearchProgress, Stack
from rarefind.web import schemas
from rarefind.web.routes.common import Key, Photos, attachment, open_search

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


@router.post("/audit", status_code=204)
def start_audit(photos: Photos, key: Key, wanted: schemas.AuditRequest) -> None:
    """Draw a random sample. The view `audit` holds it, and the progress gives its figures."""
    open_search(photos, key, wanted.filters).audit(wanted.count)


@router.get("/audit/report", response_class=PlainTextResponse)
def get_audit_report(
    photos: Photos, key: Key, filters: Annotated[str | None, Query(description="As JSON.")] = None
) -> PlainTextResponse:
    """The figures of the finished audits, with their method and limits."""
    search, report = open_search(photos, key, schemas.Filters.from_query(filters)), io.BytesIO()
    search.write_audit_report(report)
    name = f"{search.name or search.text or 'search'} audit.txt"
    return PlainTextResponse(report.getvalue(), headers=attachment(name))
