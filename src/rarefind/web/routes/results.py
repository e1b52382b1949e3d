"""What a search finds, and how far it has got. These only read; filters need a POST's body."""

from collections.abc import Sequence

from fastapi import APIRouter

from rarefind import Search
from rarefind.results import pages as browsing
from rarefind.web import schemas
from rarefind.web.routes.common import Key, Server, open_search

router = APIRouter(prefix="/searches/{key}", tags=["Results"])


@router.post("/results")
def get_results(server: Server, key: Key, wanted: schemas.ResultsRequest) -> schemas.Results:
    """A page of one view. `best` and `teach` hold unmarked images only."""
    search = open_search(server, key, wanted.filters)
    stacks = browsing.page(search, wanted.view, wanted.count, wanted.seen, by_event=wanted.by_event)
    progress = _progress(search) if wanted.progress else None
    return schemas.Results(results=_results(search, stacks), progress=progress)


@router.post("/progress")
def get_progress(server: Server, key: Key, wanted: schemas.Filtered) -> schemas.Progress:
    """The finds so far, how many remain, and the spread of the unmarked images' scores."""
    return _progress(open_search(server, key, wanted.filters))


@router.post("/event")
def get_event(server: Server, key: Key, wanted: schemas.EventRequest) -> list[schemas.Result]:
    """The frames of an image's event, oldest first."""
    search = open_search(server, key, wanted.filters)
    frames = browsing.frames(search, wanted.id)
    return _results(search, [browsing.Stack(hit, [hit.id]) for hit in frames])


def _results(search: Search, stacks: Sequence[browsing.Stack]) -> list[schemas.Result]:
    images = search.collection.describe([stack.hit.id for stack in stacks])
    return [
        schemas.Result(**vars(image) | vars(stack.hit), frames=stack.frames)
        for image, stack in zip(images, stacks, strict=True)
    ]


def _progress(search: Search) -> schemas.Progress:
    return schemas.Progress(
        images=len(search.collection),
        marked=browsing.tally(search),
        remaining=search.remaining(),
        histogram=search.histogram(),
        cutoff_is_chosen=search.record.options.get("cutoff") is not None,
    )
