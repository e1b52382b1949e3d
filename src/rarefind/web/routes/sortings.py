"""Share out every image among some classes, and see the collection as groups."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import Field

from rarefind import Sorting
from rarefind.browsing import GroupInfo
from rarefind.catalog.records import ImageInfo
from rarefind.results.sorted import ClassCount, GuessStack
from rarefind.sorting import MOST_CLASSES
from rarefind.web import limits, schemas
from rarefind.web.routes.common import Key, Photos, Server
from rarefind.web.routes.export_plans import PictureFormat, Plan, Planned, TableFormat, kept

router = APIRouter(tags=["Sorting"])

Names = Annotated[list[schemas.Name], Field(max_length=MOST_CLASSES)]


class NewClass(schemas.Request):
    name: schemas.Name
    """An existing concept of this name becomes the class."""
    description: schemas.Text | None = None
    """The default is the name."""
    like: Annotated[list[schemas.Id], Field(max_length=limits.EXAMPLES)] = Field([])
    """Images that show it, without being answers."""


class NewSorting(schemas.Request):
    name: schemas.Name
    """If there is a sorting of this name or key, it gains the classes."""
    classes: Annotated[list[NewClass], Field(min_length=1, max_length=MOST_CLASSES)]


class Merger(schemas.Request):
    classes: Names
    into: schemas.Name


class Answers(schemas.Request):
    answers: Annotated[dict[str, Names], Field(max_length=limits.IDS)]
    """For each id its classes, by name or key. An empty list says that it fits none."""
    by: schemas.Name | None = None
    origin: Literal["results", "suggestions", "rest", "stack"] = "results"
    """With "rest", as for a confirmed screen, an image that has been named keeps its answer."""
    action: schemas.Action | None = None


class Seen(schemas.Request):
    filters: schemas.Filters = schemas.Filters()


class ClassRequest(Seen):
    view: schemas.Name = "teach"
    """A class's key, "unsorted", or "teach" for the images most worth naming."""
    count: schemas.Count = 60
    seen: schemas.Ids = Field([])
    named: bool = False
    """The images that people have named, in place of the others."""
    by_event: bool = False


class Images(schemas.Request):
    ids: schemas.Ids


class SortingExport(Seen):
    format: Literal[TableFormat, PictureFormat] = "csv"
    unsorted: bool = False
    """Only the images that fit no class."""


class OverviewRequest(Seen):
    groups: Annotated[int, Field(ge=1, le=limits.PAGE)] = 40


class GroupRequest(OverviewRequest):
    cover: schemas.Id
    """Names the group."""
    start: Annotated[int, Field(ge=0, le=2**53)] = 0
    count: schemas.Count = 60


class SortingInfo(schemas.Reply):
    key: str
    name: str
    classes: list[str]

    @classmethod
    def of(cls, sorting: Sorting) -> SortingInfo:
        return cls(key=sorting.key, name=sorting.name, classes=sorting.classes)


def _filtered(photos: Photos, key: str, wanted: Seen) -> Sorting:
    return photos.sorting(key).filtered(**wanted.filters.checked(photos))


@router.get("/sortings")
def list_sortings(photos: Photos) -> list[SortingInfo]:
    """Every sorting, with its classes' names."""
    return [*map(SortingInfo.of, photos.sortings())]


@router.post("/sortings", status_code=201)
def sort(photos: Photos, wanted: NewSorting) -> SortingInfo:
    """Make a sorting, or add classes to one."""
    photos.browser.require_ids([image for each in wanted.classes for image in each.like])
    classes = {
        each.name: photos.search(each.description, each.like) if each.like else each.description
        for each in wanted.classes
    }
    return SortingInfo.of(photos.sort(classes, wanted.name))


@router.get("/sortings/{key}")
def get_sorting(photos: Photos, key: Key) -> SortingInfo:
    """A sorting, by key or name."""
    return SortingInfo.of(photos.sorting(key))


@router.delete("/sortings/{key}", status_code=204)
def delete_sorting(photos: Photos, key: Key) -> None:
    """Forget the list of classes. They stay concepts, with their marks."""
    photos.sorting(key).delete()


@router.delete("/sortings/{key}/classes/{concept}", status_code=204)
def remove_class(photos: Photos, key: Key, concept: Key) -> None:
    """Take a class out. It stays a concept, with its marks."""
    photos.sorting(key).remove(concept)


@router.post("/sortings/{key}/merge", status_code=204)
def merge_classes(photos: Photos, key: Key, wanted: Merger) -> None:
    """Give one class the images of others, which are deleted."""
    photos.sorting(key).merge(wanted.classes, wanted.into)


@router.post("/sortings/{key}/counts")
def count_classes(photos: Photos, key: Key, wanted: Seen) -> list[ClassCount]:
    """For each class, and last for none: its images, and how many are probably wrong."""
    return _filtered(photos, key, wanted).counts()


@router.post("/sortings/{key}/results")
def get_class(photos: Photos, key: Key, wanted: ClassRequest) -> list[GuessStack]:
    """A page of one class, least sure first."""
    return _filtered(photos, key, wanted).page(**wanted.model_dump(exclude={"filters"}))


@router.post("/sortings/{key}/images")
def describe_images(photos: Photos, key: Key, wanted: Images) -> list[GuessStack]:
    """The frames of a stack, oldest first, with their classes."""
    return photos.sorting(key).frames(wanted.ids)


@router.post("/sortings/{key}/marks")
def name_images(photos: Photos, key: Key, wanted: Answers) -> schemas.Outcome:
    """Record answers, all or none. With an `action` they are safe to send again."""
    photos.browser.require_ids([*wanted.answers])
    photos.sorting(key).mark(**wanted.model_dump(), replace=wanted.origin != "rest")
    return schemas.Outcome()


@router.post("/sortings/{key}/undo")
def undo_naming(photos: Photos, key: Key, wanted: schemas.Undo) -> schemas.Outcome:
    """Take back an action's answers, but not those that someone has changed since."""
    photos.sorting(key).undo(wanted.undoes, wanted.action)
    return schemas.Outcome()


@router.post("/sortings/{key}/export", status_code=201)
def plan_sorting_export(server: Server, photos: Photos, key: Key, wanted: SortingExport) -> Planned:
    """Plan an export of every image with its class. /exports then gives it."""
    sorting = _filtered(photos, key, wanted)
    export = sorting.plan_export(wanted.format, unsorted=wanted.unsorted)
    return Planned(**kept(server, Plan("unsorted" if wanted.unsorted else sorting.name, export)))


@router.post("/overview")
def get_overview(photos: Photos, wanted: OverviewRequest) -> list[GroupInfo]:
    """Groups of like images, largest first."""
    return photos.browser.groups(wanted.groups, wanted.filters.checked(photos))


@router.post("/overview/images")
def get_group(photos: Photos, wanted: GroupRequest) -> list[ImageInfo]:
    """The images of one group, the most typical first."""
    filters = wanted.filters.checked(photos)
    return photos.browser.group(wanted.groups, filters, wanted.cover, wanted.start, wanted.count)
