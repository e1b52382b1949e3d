"""What only a survey's owner can tell a Camtrap DP package, and a form that asks for it."""

import json
import tomllib
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, cast, get_args
from zoneinfo import ZoneInfo

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NaiveDatetime,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from rarefind.errors import InvalidInputError
from rarefind.media.sources import PathLike

Design = Literal[
    "simpleRandom",
    "systematicRandom",
    "clusteredRandom",
    "experimental",
    "targeted",
    "opportunistic",
]
Capture = Literal["activityDetection", "timeLapse"]
Words = Annotated[str, Field(min_length=1, max_length=1000)]

_PROBLEMS_SHOWN = 6


class Span(NamedTuple):
    """When a station took its first picture and its last."""

    station: str
    first: datetime
    last: datetime


def zone(name: str) -> tzinfo:
    """An offset such as +01:00, or a place such as Europe/Paris."""
    try:
        if name.startswith(("+", "-")):
            return cast(tzinfo, datetime.strptime(name, "%z").tzinfo)
        return ZoneInfo(name)
    except ValueError, LookupError, OSError:
        raise ValueError("write it as +01:00, or as Europe/Paris") from None


class _Answers(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        str_strip_whitespace=True,
        use_attribute_docstrings=True,
    )


class Deployment(_Answers):
    """One spell of a camera at a station."""

    station: Words
    latitude: Annotated[float, Field(ge=-90, le=90)]
    longitude: Annotated[float, Field(ge=-180, le=180)]
    start: NaiveDatetime | None = None
    end: NaiveDatetime | None = None
    """A day without a time counts whole."""

    @field_validator("start", "end", mode="before")
    @classmethod
    def _as_a_time(cls, given: object, field: ValidationInfo) -> datetime | None:
        """Left to itself, pydantic takes 20240501 for seconds since 1970."""
        if not (text := str(given or "").strip()):
            return None
        moment = datetime.fromisoformat(text)
        is_last_day = field.field_name == "end" and len(text) <= len("2024-05-01")
        return moment.replace(hour=23, minute=59, second=59) if is_last_day else moment


class Period(NamedTuple):
    """A deployment with both of its dates."""

    id: str
    deployment: Deployment
    start: datetime
    end: datetime


class Survey(_Answers):
    title: Words
    contact: Words
    """A person or an organisation."""
    sampling_design: Design
    capture_method: Annotated[list[Capture], Field(min_length=1)]
    individual_animals: bool
    """Whether the project has marked or recognisable individuals."""
    time_zone: Words
    """Of the cameras' clocks: +01:00, or Europe/Paris if they followed summer time."""
    dates_from_pictures: bool = False
    """Take a start or end that is not given from the station's first or last picture."""
    deployments: list[Deployment]
    species: dict[str, str]
    """For each concept a scientific name, or human, vehicle, blank or unknown."""

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        zone(name)
        return name

    def require_species(self, concepts: Collection[str]) -> None:
        if unnamed := [concept for concept in concepts if not self.species.get(concept)]:
            raise _incomplete([f"{concept!r} has no scientific name" for concept in unnamed])

    def periods(self, spans: Sequence[Span]) -> dict[str, list[Period]]:
        """Each station's deployments in order. Every station with pictures needs one."""
        pictured = {span.station: span for span in spans}
        found: dict[str, list[Period]] = {}
        problems = []
        for each in sorted(self.deployments, key=lambda e: (e.station, e.start or datetime.min)):
            span = pictured.get(each.station) if self.dates_from_pictures else None
            start, end = each.start or (span and span.first), each.end or (span and span.last)
            own = found.setdefault(each.station, [])
            if not (start and end):
                problems.append(f"{each.station} needs a start and an end")
            elif end < start:
                problems.append(f"{each.station} ends before it starts")
            elif own and start < own[-1].end:
                problems.append(f"two deployments of {each.station} overlap")
            else:
                own.append(Period(f"{each.station}#{len(own) + 1}", each, start, end))
        problems += [f"{name} has no deployment" for name in pictured if name not in found]
        if problems:
            raise _incomplete(problems)
        return found


def _incomplete(problems: Sequence[str]) -> InvalidInputError:
    more = len(problems) - _PROBLEMS_SHOWN
    listed = "; ".join(problems[:_PROBLEMS_SHOWN]) + (f"; and {more} more" if more > 0 else "")
    return InvalidInputError(f"The survey's details need mending: {listed}.")


def read_survey(given: PathLike | Mapping[str, Any]) -> Survey:
    """From a filled-in form, or from its answers."""
    try:
        if not isinstance(given, Mapping):
            given = tomllib.loads(Path(given).expanduser().read_text("utf-8-sig"))
        return Survey.model_validate(given)
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise InvalidInputError(f"Cannot read the survey's form {given}: {error}") from None
    except ValidationError as error:
        raise _incomplete([_explained(each) for each in error.errors()]) from None


def _explained(error: Mapping[str, Any]) -> str:
    place = " ".join(str(part + 1) if isinstance(part, int) else part for part in error["loc"])
    is_blank = error["type"] == "missing" or error["input"] in ("", [])
    return f"{place} is empty" if is_blank else f"{place}: {error['msg']}"


def survey_form(spans: Sequence[Span], concepts: Sequence[str]) -> str:
    """A TOML file with every question and no answer."""

    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    species = "".join(f'{quoted(concept)} = ""\n' for concept in concepts)
    deployments = "".join(
        f"""
[[deployments]]  # Its pictures run from {first} to {last}.
station = {quoted(station)}
latitude = ""
longitude = ""
start = ""
end = ""
"""
        for station, first, last in spans
    )
    return f"""\
# What a Camtrap DP package needs to know. Fill in each "", and export again.
title = ""
contact = ""  # A person or an organisation.
sampling_design = ""  # {", ".join(get_args(Design))}
capture_method = [""]  # {", ".join(get_args(Capture))}, or both
individual_animals = ""  # Does the project have marked or recognisable individuals? yes or no
time_zone = ""  # Of the cameras' clocks: +01:00, or Europe/Paris if they followed summer time.
dates_from_pictures = false  # true: an empty start or end is that of the station's pictures.

[species]  # A scientific name, or human, vehicle, blank or unknown.
{species}
# Coordinates are WGS84 degrees, such as 51.496. Dates are 2024-05-01 or 2024-05-01 14:30.
# Repeat a block for a station with several deployments, or add one that took no picture.
{deployments}"""
