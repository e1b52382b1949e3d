"""Start, name and delete searches, and mark images in them."""

from typing import Annotated

from fastapi import APIRouter, Path, Response

from rarefind import Collection, Region, Search
from rarefind.errors import NotFoundError
from rarefind.results import pages as browsing
from rarefind.web import limits, schemas
from rarefind.web.routes.common import Key, Server, open_search
from rarefind.web.routes.images import Jpeg

router = APIRouter(prefix="/searches", tags=["Searches"])


@router.get("")
def list_searches(server: Server) -> list[browsing.SearchSummary]:
    """Every concept, and then the latest searches that have marks but no name."""
    return browsing.summaries(server.photos)


@router.post("", status_code=201)
def start_search(server: Server, query: schemas.NewSearch) -> schemas.SearchInfo:
    """Start a search from a text, examples or both."""
    if sum(len(example.picture or b"") for example in query.like) > limits.UPLOAD_BYTES:
        raise limits.too_large()
    photos = server.photos
    like = [_example(photos, example) for example in query.like]
    search = photos.search(query.text, like, **query.filters.checked(photos)).save()
    browsing.keep_previews(search, like)
    return _info(search)


@router.get("/{key}")
def get_search(server: Server, key: Key) -> schemas.SearchInfo:
    """A search's name, query and filters."""
    return _info(open_search(server, key))


@router.patch("/{key}")
def change_search(server: Server, key: Key, change: schemas.SearchChange) -> schemas.SearchInfo:
    """Name a search, which makes it a concept, or change its cutoff or its own filters."""
    search = open_search(server, key, change.filters)
    if change.name is not None:
        search.save(change.name)
    if "cutoff" in change.model_fields_set:
        search.set_cutoff(change.cutoff)
    if change.filters is not None:
        search = browsing.keep_filters(search)
    return _info(search)


@router.delete("/{key}", status_code=204)
def delete_search(server: Server, key: Key) -> None:
    """Free the name and stop learning from the marks. Naming it again, by key, undoes this."""
    open_search(server, key).delete()


@router.get("/{key}/examples/{number}", response_class=Jpeg)
def get_example(server: Server, key: Key, number: Annotated[int, Path(ge=0, le=10**6)]) -> Response:
    """A small picture of an example that was uploaded or cut out."""
    if jpeg := browsing.preview(open_search(server, key), number):
        return Jpeg(jpeg)
    raise NotFoundError("No picture of this example was kept.")


@router.get("/{key}/marks")
def list_marks(server: Server, key: Key) -> list[browsing.Answer]:
    """The marks that count, oldest first, each with who made it."""
    return browsing.answers(open_search(server, key))


@router.post("/{key}/marks")
def mark(server: Server, key: Key, marks: schemas.NewMarks) -> schemas.Acknowledgement:
    """Record answers, all or none. They are on disk before the reply, and safe to send again."""
    search, ids = open_search(server, key), [*marks.yes, *marks.no, *marks.clear]
    browsing.require_ids(server.photos, [*ids, *marks.boxes])
    search.mark(marks.yes, marks.no, marks.by, clear=marks.clear, boxes=dict(marks.boxes.items()))
    return schemas.Acknowledgement(saved=len(set(ids)))


def _example(photos: Collection, example: schemas.Example) -> str | bytes | Region:
    if example.id is not None:
        browsing.require_ids(photos, [example.id])
    source = example.picture or b"" if example.id is None else example.id
    return source if example.box is None else Region(source, example.box)


def _info(search: Search) -> schemas.SearchInfo:
    examples = [
        schemas.ExampleInfo(id=image, has_preview=bool(browsing.preview(search, number)))
        for number, image in enumerate(search.record.examples[: limits.EXAMPLES])
    ]
    return schemas.SearchInfo(
        key=search.key,
        name=search.name,
        text=search.text,
        examples=examples,
        filters=search.filters,
        deleted=search.record.deleted,
    )
