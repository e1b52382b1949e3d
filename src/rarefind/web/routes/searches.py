"""Start, name and delete searches, and mark images in them."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from rarefind import Collection, Region
from rarefind.browsing import Answer, SearchInfo, SearchSummary
from rarefind.errors import NotFoundError
from rarefind.web import limits, schemas
from rarefind.web.routes.common import Key, Photos, open_search
from rarefind.web.routes.images import Jpeg

router = APIRouter(prefix="/searches", tags=["Searches"])


@router.get("")
def list_searches(
    photos: Photos,
    deleted: Annotated[bool, Query(description="Add the deleted ones.")] = False,
    text: Annotated[str | None, Query(description="Only those with this text or name.")] = None,
) -> list[SearchSummary]:
    """Every concept, and then the searches that have marks but no name, latest first."""
    return photos.browser.summaries(deleted=deleted, text=text)


@router.post("", status_code=201)
def start_search(photos: Photos, query: schemas.NewSearch) -> SearchInfo:
    """Start a search from a text, examples or both."""
    if sum(len(example.picture or b"") for example in query.like) > limits.UPLOAD_BYTES:
        raise limits.too_large()
    like = [_example(photos, example) for example in query.like]
    search = photos.search(query.text, like, **query.filters.checked(photos)).save()
    return photos.browser.info(search.key, limits.EXAMPLES)


@router.get("/{key}")
def get_search(photos: Photos, key: Key) -> SearchInfo:
    """A search's name, query and filters."""
    return photos.browser.info(key, limits.EXAMPLES)


@router.patch("/{key}")
def change_search(photos: Photos, key: Key, change: schemas.SearchChange) -> SearchInfo:
    """Name a search, which makes it a concept, or change its cutoff or its own filters."""
    search = open_search(photos, key, change.filters)
    if change.name is not None or change.deleted is False:
        search.save(change.name)
    elif change.filters is not None:
        photos.browser.set_filters(key, change.filters.checked(photos, key))
    if {"cutoff", "recall"} & change.model_fields_set:
        search.set_cutoff(change.cutoff, recall=change.recall)
    return photos.browser.info(search.key, limits.EXAMPLES)


@router.delete("/{key}", status_code=204)
def delete_search(photos: Photos, key: Key) -> None:
    """Free the name and stop learning from the marks. Naming it again, by key, undoes this."""
    open_search(photos, key).delete()


@router.get("/{key}/examples/{number}", response_class=Jpeg)
def get_example(photos: Photos, key: Key, number: Annotated[int, Path(ge=0, le=10**6)]) -> Response:
    """A small picture of an example that was uploaded or cut out."""
    if jpeg := photos.browser.preview(key, number):
        return Jpeg(jpeg)
    raise NotFoundError("No picture of this example was kept.")


@router.get("/{key}/marks")
def list_marks(photos: Photos, key: Key) -> list[Answer]:
    """The marks that count, oldest first, each with who made it."""
    return photos.browser.answers(key)


@router.post("/{key}/marks", response_model_exclude_unset=True)
def mark(photos: Photos, key: Key, marks: schemas.NewMarks) -> schemas.Acknowledgement:
    """Record answers, all or none. They are on disk before the reply, and safe to send again."""
    search, ids = open_search(photos, key), [*marks.yes, *marks.no, *marks.clear]
    photos.browser.require_ids([*ids, *marks.boxes, *(marks.seen or ())])
    search.mark(
        marks.yes,
        marks.no,
        marks.by,
        clear=marks.clear,
        boxes=dict(marks.boxes.items()),
        origin=marks.origin,
        action=marks.action,
        seen=None if marks.seen is None else dict(marks.seen.items()),
    )
    if marks.action is None:
        return schemas.Acknowledgement(saved=len(set(ids)))
    left = photos.browser.left_by(key, marks.action)
    return schemas.Acknowledgement(saved=len(set(ids)) - len(left), left=left)


@router.post("/{key}/undo")
def undo(photos: Photos, key: Key, wanted: schemas.Undo) -> schemas.Outcome:
    """Take back an action's marks, but not those that someone has changed since."""
    photos.browser.undo(key, wanted.undoes, wanted.action)
    return schemas.Outcome(left=photos.browser.left_by(key, wanted.action))


def _example(photos: Collection, example: schemas.Example) -> str | bytes | Region:
    if example.id is not None:
        photos.browser.require_ids([example.id])
    source = example.picture or b"" if example.id is None else example.id
    return source if example.box is None else Region(source, example.box)
