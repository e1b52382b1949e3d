"""What has arrived for a search since it was last looked at."""

from fastapi import APIRouter

from rarefind.web.routes.common import Key, Photos

router = APIRouter(prefix="/searches/{key}", tags=["Results"])


@router.get("/new")
def count_new(photos: Photos, key: Key) -> int:
    """How many unmarked matches have arrived since the last look."""
    return photos.count_new(key)


@router.post("/seen", status_code=204)
def mark_seen(photos: Photos, key: Key) -> None:
    """Record a look. The view `new` keeps those matches until a later look finds others."""
    photos.concept(key).mark_seen()
