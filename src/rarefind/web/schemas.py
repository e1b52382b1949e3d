"""The JSON that the API takes and gives."""

import os
from typing import Annotated, Literal, Self, cast

from fastapi.exceptions import RequestValidationError
from pydantic import (
    AfterValidator,
    Base64Bytes,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from rarefind import Collection
from rarefind.browsing import Kept
from rarefind.catalog.filters import Filters as CheckedFilters
from rarefind.learning.run import LearnReport
from rarefind.media.sources import is_url
from rarefind.results.audits import MOST_DRAWS
from rarefind.results.pages import Tab
from rarefind.web import limits
from rarefind.web.background import JobState


def _absolute(path: str) -> str:
    """Nobody at the page knows the server's current folder."""
    path = os.path.expanduser(path.strip().strip('"'))  # Explorer copies a path in quotes.
    if "\0" in path or not (os.path.isabs(path) or is_url(path)):
        raise ValueError("give a whole path, from its drive or the root")
    return path


Text = Annotated[str, Field(max_length=limits.TEXT)]
Name = Annotated[str, Field(min_length=1, max_length=limits.NAME)]
Id = Annotated[str, Field(description="An image's id. A path is never taken for one.")]
Ids = Annotated[list[Id], Field(max_length=limits.IDS)]
Count = Annotated[int, Field(ge=0, le=limits.PAGE)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Box = Annotated[
    tuple[Fraction, Fraction, Fraction, Fraction],
    Field(description="Left, top, right and bottom, as fractions of the upright picture."),
]
ServerPath = Annotated[str, AfterValidator(_absolute)]
Boxes = Annotated[list[Box], Field(max_length=limits.BOXES)]
Action = Annotated[str, Field(pattern=r"^[a-z][\w-]{15,63}$")]
"""Never a number, which is the version of a mark that came with no such key."""


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Reply(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Error(Reply):
    detail: str
    """What failed, and what to do about it."""


# Requests


class Filters(Request):
    """An image must pass all of these."""

    folder: str | None = None
    """A folder just as /folders spells it."""
    taken_from: Text | None = None
    """An ISO date or time, as short as 2021."""
    taken_to: Text | None = None
    """Likewise, and included."""
    camera: Text | None = None
    where: Annotated[
        dict[Text, Annotated[list[Text], Field(max_length=limits.CHOICES)]],
        Field(max_length=limits.CHOICES),
    ] = {}
    """For each metadata column, the values to keep."""
    without: Ids = []
    without_concepts: Annotated[list[Name], Field(max_length=limits.CHOICES)] = []
    """Leave out the matches of these concepts, given by name or key."""

    @classmethod
    def from_query(cls, text: str | None) -> Self | None:
        """For a download, which cannot have a body."""
        try:
            return None if text is None else cls.model_validate_json(text)
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None

    def checked(self, photos: Collection, key: str | None = None) -> CheckedFilters:
        """The search `key` keeps its own folder, even if that has left the collection."""
        photos.browser.require_ids(self.without)
        if self.folder and not (key and photos.concept(key).filters.get("folder") == self.folder):
            photos.browser.require_folder(self.folder)
        return cast(CheckedFilters, dict(self))


class Filtered(Request):
    filters: Filters | None = None
    """In place of the search's own filters, for this request."""

    def checked_filters(self, photos: Collection, key: str | None) -> CheckedFilters | None:
        return None if self.filters is None else self.filters.checked(photos, key)


class Example(Request):
    """An image of the collection or an uploaded picture, whole or in part."""

    id: Id | None = None
    picture: Base64Bytes | None = None
    """The bytes of a picture file, in Base64."""
    box: Box | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.id is None) == (self.picture is None):
            raise ValueError("give either an id or a picture")
        return self


class NewSearch(Request):
    text: Text | None = None
    like: Annotated[list[Example], Field(max_length=limits.EXAMPLES)] = []
    filters: Filters = Filters()
    """These stay with the search."""


class SearchChange(Request):
    name: Name | None = None
    """Names or renames the search, and brings a deleted one back."""
    cutoff: Annotated[float, Field(ge=-1000, le=1000)] | None = None
    """The score from which an image is a match. Null leaves it to the marks."""
    recall: Annotated[float, Field(gt=0, le=1)] | None = None
    """In place of a cutoff: keep it low enough for the matches to probably hold this share."""
    filters: Filters | None = None
    """Replaces the search's own filters."""
    deleted: Literal[False] | None = None
    """False brings a deleted search back, under the name that it had."""


class NewMarks(Request):
    yes: Ids = []
    no: Ids = []
    clear: Ids = []
    boxes: Annotated[dict[str, Box | Boxes], Field(max_length=limits.BOXES)] = {}
    """For some ids in `yes`, the part or parts of the picture that are meant."""
    by: Name | None = None
    """Who marks. The default is the login name under which the server runs."""
    origin: Literal["results", "suggestions", "audit", "rest", "stack"] = "results"
    """How the images were chosen."""
    action: Action | None = None
    """A random key of your own. However often it is sent, it is done once, and it can be undone."""
    seen: Annotated[dict[str, Text], Field(max_length=limits.IDS)] | None = None
    """With `action`: the `version` of each mark that you mean to replace. Any other mark stays."""


class Undo(Request):
    undoes: Action
    action: Action
    """This request's own key."""


class ResultsRequest(Filtered):
    view: Tab = "best"
    count: Count = 60
    seen: Ids = []
    """The ids of earlier pages, which are not given again."""
    by_event: bool = False
    """Give each event once, as a stack."""
    progress: bool = False
    """Add the progress, to save a request."""


class AuditRequest(Filtered):
    count: Annotated[int, Field(ge=1, le=MOST_DRAWS)] = 100


class EventRequest(Filtered):
    id: Id


class Folder(Request):
    folder: ServerPath


class BrowseRequest(Request):
    start: Annotated[int, Field(ge=0, le=2**53)] = 0
    count: Count = 60
    filters: Filters = Filters()


# Replies


class Outcome(Reply):
    left: list[Kept] = []
    """For an `action`: the images that it did not change."""


class Acknowledgement(Outcome):
    saved: int
    """How many marks are now on disk."""


class Session(Reply):
    run: str
    """Differs each time that a server starts."""
    collection: str
    user: str | None
    """The login name, if the server takes requests from its own machine only."""
    reads_text: bool
    upload_bytes: int
    most_ids: int
    is_owner: bool = False
    """Whether the request is from the person who started the server."""
    was_given_folders: bool
    notice: str | None
    """What came of restoring a backup, if this run began with that."""


class Activity(Reply):
    images: int
    concepts: int
    log_length: int
    learned_models: int
    indexing: JobState
    learning: JobState
    importing: JobState
    indexing_elsewhere: bool
    """Whether a command or a program is indexing the collection."""


class Skipped(Reply):
    reason: str
    count: int
    paths: list[str]
    """The first of them."""


class CollectionInfo(Reply):
    path: str
    encoder: str
    images: int
    missing: int
    regions: int
    concepts: int
    marks: int
    """The length of the log."""
    standing_marks: int
    """Those that are neither replaced nor withdrawn, in searches that are not deleted."""
    folders: list[str]
    skipped: list[Skipped]
    learning: LearnReport | None
    """What came of the latest learning."""
    learned_models: int
