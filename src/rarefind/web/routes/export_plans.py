"""Settle what an export will hold, whatever is marked before it is fetched."""

import secrets
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter
from pydantic import Field, model_validator

from rarefind import Collection, ExportReport
from rarefind.exchange.exports.concepts import concepts_export
from rarefind.exchange.exports.plans import Planner, answers_in
from rarefind.exchange.exports.target import Export
from rarefind.exchange.formats.cells import printable
from rarefind.exchange.formats.survey_export import Survey
from rarefind.results.detections import GAP_MINUTES
from rarefind.results.exclusion import DOUBT, LeftOut
from rarefind.results.selection import Selection
from rarefind.web import limits, schemas
from rarefind.web.routes.common import Photos, Server

router = APIRouter(prefix="/exports")

VectorFormat = Literal["csv", "tsv", "jsonl", "parquet"]
TableFormat = Literal[VectorFormat, "xlsx"]
PictureFormat = Literal["zip", "copies", "links"]
Names = Annotated[list[schemas.Name], Field(max_length=limits.CHOICES)]


@dataclass(frozen=True)
class Plan:
    name: str
    export: Callable[[], Export[ExportReport]]
    """Looks at the files anew."""


class Chosen(schemas.Filtered):
    search: schemas.Name | None = None
    """A key or a name."""
    concepts: Names | None = None
    """In place of a search, by key or name; the default is all. `filters` narrow their own."""
    marked: bool | None = None
    """Only the images that a person marked yes, or no, in place of the matches."""
    top: Annotated[int, Field(ge=1, le=10**9)] | None = None
    """This many of the best hits, in place of the matches."""
    unmarked: schemas.Ids | None = None
    """Of a search: the unmarked images to take as matches, in place of the model's."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.unmarked if self.search is None else self.concepts) is not None:
            raise ValueError("give either a search, perhaps with unmarked images, or concepts")
        return self

    def selections(self, photos: Collection, planner: Planner) -> list[Selection]:
        filters = self.checked_filters(photos, self.search)
        choice = self.model_dump(include={"marked", "top", "negatives", "by_event"})
        if self.search is None:
            return planner.concepts(self.concepts, filters, **choice)
        return planner.search(self.search, filters, self.unmarked, **choice)


class NewExport(Chosen):
    format: Literal[TableFormat, PictureFormat, "coco", "xmp", "xmp-short"] = "csv"
    negatives: bool = False
    by_event: bool = False
    """Only the best image of each burst. Visits are counted by /exports/detections."""


class NewDetections(Chosen):
    format: Literal[TableFormat, "camtrapr", "camtrap-dp"] = "csv"
    marked: Literal[True] | None = None
    """Only the images that a person marked yes, in place of the matches."""
    gap: Annotated[float, Field(ge=0)] = GAP_MINUTES
    """A new detection starts when more minutes than this have passed since the last frame."""
    station: Annotated[int, Field(ge=0)] | schemas.Text | None = None
    """A level below the indexed folder, or a metadata column. The default is `station`, or 1."""
    undated: Literal["event", "folder"] = "event"
    """What makes one detection of frames that have no date."""
    survey: Survey | None = None
    """For camtrap-dp."""


class NewAllBut(schemas.Request):
    concepts: Names
    """Leave out all that may show these, given by key or name."""
    doubt: Annotated[float, Field(gt=0, le=1)] = DOUBT
    """The chance from which an image is left out."""
    filters: schemas.Filters = schemas.Filters()
    format: Literal[TableFormat, PictureFormat] = "zip"


class Planned(schemas.Reply):
    plan: str
    count: int
    """Rows or files."""
    skipped: int
    """Images that the format cannot take."""
    first_skipped: str | None


class PlannedExport(Planned):
    yes: int
    no: int
    unmarked: int
    other_matches: int
    """The unmarked matches that are not among them."""


class PlannedDetections(Planned):
    stations: list[str]
    unchecked: int
    """Detections in which no person has marked a frame."""
    undated: int


class PlannedAllBut(Planned):
    left_out: list[LeftOut]


class StationSpan(schemas.Reply):
    station: str
    first: datetime
    last: datetime


class SurveyQuestions(schemas.Reply):
    stations: list[StationSpan]
    """Each needs a deployment."""
    concepts: list[str]
    """Each needs a scientific name."""


def kept(server: Server, plan: Plan) -> dict[str, Any]:
    """Keep a plan for later, and say what it holds."""
    report = plan.export().report
    server.export_plans.get(key := secrets.token_hex(8), lambda: plan)
    first = printable(": ".join(report.skipped[0])) if report.skipped else None
    return vars(report) | {"plan": key, "skipped": len(report.skipped), "first_skipped": first}


def _name(selections: list[Selection]) -> str:
    return selections[0].concept if len(selections) == 1 else "concepts"


@router.post("", status_code=201)
def plan_export(server: Server, photos: Photos, wanted: NewExport) -> PlannedExport:
    """Plan an export of the images of a search or of concepts."""
    selections = wanted.selections(photos, photos.planner())
    answers = answers_in(selections)
    is_mixed = len(selections) > 1 or answers.no > 0
    export = partial(concepts_export, selections, wanted.format, by_class=is_mixed)
    return PlannedExport(**kept(server, Plan(_name(selections), export)), **asdict(answers))


@router.post("/detections", status_code=201)
def plan_detections(server: Server, photos: Photos, wanted: NewDetections) -> PlannedDetections:
    """Plan a table with a row for each independent record of a concept at a station."""
    planner, grouping = photos.planner(), wanted.model_dump(include={"gap", "station", "undated"})
    selections = wanted.selections(photos, planner)
    export = planner.detections(selections, wanted.format, wanted.survey, **grouping)
    name = f"{_name(selections)} detections".removeprefix("concepts ")
    return PlannedDetections(**kept(server, Plan(name, lambda: export)))


@router.post("/survey-questions")
def survey_questions(photos: Photos, wanted: NewDetections) -> SurveyQuestions:
    """What the `survey` of a Camtrap DP package must cover."""
    selections = wanted.selections(photos, planner := photos.planner())
    spans = planner.media(selections, wanted.station).spans
    return SurveyQuestions(
        stations=[StationSpan(**span._asdict()) for span in spans],
        concepts=[each.concept for each in selections if len(each.scored)],
    )


@router.post("/all", status_code=201)
def plan_all_but(server: Server, photos: Photos, wanted: NewAllBut) -> PlannedAllBut:
    """Plan an export of every picture but those that may show some concepts."""
    filters = wanted.filters.checked(photos)
    export = photos.planner().all_but(wanted.concepts, filters, wanted.doubt, wanted.format)
    return PlannedAllBut(**kept(server, Plan("pictures", export)))
