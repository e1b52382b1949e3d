"""Write a Camera Trap Data Package, version 1.0.2: https://camtrap-dp.tdwg.org."""

import io
import json
import mimetypes
import os
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from rarefind.common.version import __version__
from rarefind.errors import InvalidInputError
from rarefind.exchange.formats.survey_export import Period, Span, Survey, zone
from rarefind.exchange.formats.writing import text_column, write_table

_STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"
_FIELDS = {
    "deployments": """deploymentID locationID locationName latitude longitude coordinateUncertainty
        deploymentStart deploymentEnd setupBy cameraID cameraModel cameraDelay cameraHeight
        cameraDepth cameraTilt cameraHeading detectionDistance timestampIssues baitUse featureType
        habitat deploymentGroups deploymentTags deploymentComments""",
    "media": """mediaID deploymentID captureMethod timestamp filePath filePublic fileName
        fileMediatype exifData favorite mediaComments""",
    "observations": """observationID deploymentID mediaID eventID eventStart eventEnd
        observationLevel observationType cameraSetupType scientificName count lifeStage sex behavior
        individualID individualPositionRadius individualPositionAngle individualSpeed bboxX bboxY
        bboxWidth bboxHeight classificationMethod classifiedBy classificationTimestamp
        classificationProbability observationTags observationComments""",
}
_NOT_ANIMALS = ("human", "vehicle", "blank", "unknown")
_MEDIA_TYPES = mimetypes.MimeTypes()  # Python's own table, and not Windows' registry.

Row = dict[str, str | None]


class Medium(NamedTuple):
    """A picture or a clip."""

    id: str
    station: str
    taken: datetime
    path: str
    """Relative, with forward slashes."""
    type: str


class Frame(NamedTuple):
    medium: Medium
    seconds: float
    """Into a clip."""
    is_marked: bool
    probability: float
    by: str | None

    @property
    def taken(self) -> datetime:
        return self.medium.taken + timedelta(seconds=self.seconds)


class Sighting(NamedTuple):
    concept: str
    frames: list[Frame]
    """Oldest first."""


def media_type(path: str, *, is_clip: bool) -> str | None:
    """None for a document, which a package cannot list."""
    suffix = os.path.splitext(path)[1].lower()
    kind, known = "video/" if is_clip else "image/", _MEDIA_TYPES.types_map[True].get(suffix, "")
    return (
        None if suffix == ".pdf" else known if known.startswith(kind) else f"{kind}x-{suffix[1:]}"
    )


def spans(media: Iterable[Medium]) -> list[Span]:
    times: dict[str, list[datetime]] = defaultdict(list)
    for medium in media:
        times[medium.station].append(medium.taken)
    return [Span(station, min(own), max(own)) for station, own in sorted(times.items())]


class Package:
    def __init__(
        self, survey: Survey, media: Sequence[Medium], sightings: Sequence[Sighting]
    ) -> None:
        self._survey, self._media, self._sightings = survey, media, sightings
        self._zone, by_station = zone(survey.time_zone), survey.periods(spans(media))
        survey.require_species(sorted({each.concept for each in sightings}))
        self._periods = [period for own in by_station.values() for period in own]
        self._deployment = {each: _period_of(each, by_station[each.station]).id for each in media}

    def files(self) -> dict[str, bytes]:
        tables = self._deployments(), self._media_rows(), self._observations()
        files = {
            f"{name}.csv": _csv(list(rows), fields.split())
            for (name, fields), rows in zip(_FIELDS.items(), tables, strict=True)
        }
        descriptor = json.dumps(self._descriptor(), ensure_ascii=False, indent=2)
        return files | {"datapackage.json": descriptor.encode()}

    def _time(self, moment: datetime) -> str:
        return moment.replace(tzinfo=self._zone).isoformat(timespec="seconds")

    def _deployments(self) -> Iterator[Row]:
        for name, given, start, end in self._periods:
            taken = [word for word in ("start", "end") if getattr(given, word) is None]
            comment = f"The {' and '.join(taken)} came from the pictures' own times."
            yield {
                "deploymentID": name,
                "locationID": given.station,
                "locationName": given.station,
                "latitude": f"{given.latitude:.7f}".rstrip("0").rstrip("."),
                "longitude": f"{given.longitude:.7f}".rstrip("0").rstrip("."),
                "deploymentStart": self._time(start),
                "deploymentEnd": self._time(end),
                "deploymentComments": comment if taken else None,
            }

    def _media_rows(self) -> Iterator[Row]:
        method, *others = set(self._survey.capture_method)
        for medium in self._media:
            yield {
                "mediaID": medium.id,
                "deploymentID": self._deployment[medium],
                "captureMethod": None if others else method,
                "timestamp": self._time(medium.taken),
                # The standard allows no two dots in a row, even within a name.
                "filePath": f"media/{medium.path}".replace("..", "%2E%2E"),
                "filePublic": "false",
                "fileName": medium.path.rpartition("/")[2],
                "fileMediatype": medium.type,
            }

    def _observations(self) -> Iterator[Row]:
        """One for each sighting, and one for each of its files. Other files are unclassified."""
        seen, number = set(), 0
        for concept, all_frames in self._sightings:
            for _, run in groupby(all_frames, lambda frame: self._deployment[frame.medium]):
                frames, number = list(run), number + 1
                event = f"event-{number}"
                yield self._observation(concept, frames, event, None)
                by_medium = defaultdict(list)
                for frame in frames:
                    by_medium[frame.medium].append(frame)
                for medium, own in by_medium.items():
                    seen.add(medium)
                    yield self._observation(concept, own, event, medium.id)
        for medium in self._media:
            if medium not in seen:
                yield {
                    "observationID": f"unclassified-{medium.id}",
                    "deploymentID": self._deployment[medium],
                    "mediaID": medium.id,
                    "eventStart": self._time(medium.taken),
                    "eventEnd": self._time(medium.taken),
                    "observationLevel": "media",
                    "observationType": "unclassified",
                }

    def _observation(
        self, concept: str, frames: list[Frame], event: str, medium: str | None
    ) -> Row:
        best = max(frames, key=lambda frame: (frame.is_marked, frame.probability))
        name = self._scientific_name(concept)
        return {
            "observationID": f"{event}-{medium}" if medium else event,
            "deploymentID": self._deployment[best.medium],
            "mediaID": medium,
            "eventID": event,
            "eventStart": self._time(frames[0].taken),
            "eventEnd": self._time(frames[-1].taken),
            "observationLevel": "media" if medium else "event",
            "observationType": "animal" if name else self._survey.species[concept].lower(),
            "scientificName": name,
            "classificationMethod": "human" if best.is_marked else "machine",
            "classifiedBy": best.by if best.is_marked else f"rarefind {__version__}",
            "classificationProbability": None if best.is_marked else f"{best.probability:.4f}",
        }

    def _scientific_name(self, concept: str) -> str | None:
        name = self._survey.species[concept]
        return None if name.lower() in _NOT_ANIMALS else name

    def _descriptor(self) -> dict[str, Any]:
        survey, periods = self._survey, self._periods
        places = sorted({(each.deployment.longitude, each.deployment.latitude) for each in periods})
        names = {self._scientific_name(each.concept) for each in self._sightings}
        return {
            "profile": f"{_STANDARD}/camtrap-dp-profile.json",
            "resources": [
                {
                    "name": name,
                    "path": f"{name}.csv",
                    "profile": "tabular-data-resource",
                    "format": "csv",
                    "mediatype": "text/csv",
                    "encoding": "utf-8",
                    "schema": f"{_STANDARD}/{name}-table-schema.json",
                }
                for name in _FIELDS
            ],
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "title": survey.title,
            "contributors": [{"title": survey.contact, "role": "contact"}],
            "sources": [{"title": "rarefind", "version": __version__}],
            "project": {
                "title": survey.title,
                "samplingDesign": survey.sampling_design,
                "captureMethod": sorted(set(survey.capture_method)),
                "individualAnimals": survey.individual_animals,
                "observationLevel": ["event", "media"],
            },
            "spatial": {"type": "MultiPoint", "coordinates": places},
            "temporal": {
                "start": str(min(each.start for each in periods).date()),
                "end": str(max(each.end for each in periods).date()),
            },
            "taxonomic": [{"scientificName": name} for name in sorted(filter(None, names))],
        }


def _period_of(medium: Medium, periods: list[Period]) -> Period:
    for period in periods:
        if period.start <= medium.taken <= period.end:
            return period
    raise InvalidInputError(
        f"{medium.path} was taken at {medium.taken}, in no deployment of {medium.station}. "
        "Mend the deployment's dates, correct the camera's clock, or filter such pictures out."
    )


def _csv(rows: list[Row], fields: list[str]) -> bytes:
    columns = {name: text_column([row.get(name) for row in rows]) for name in fields}
    write_table([pa.table(columns)], file := io.BytesIO(), "csv")
    return file.getvalue()


def write_zip(files: Mapping[str, bytes], file: BinaryIO) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
