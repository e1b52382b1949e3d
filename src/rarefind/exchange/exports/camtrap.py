"""Export a survey as a Camtrap DP package: its deployments, their media and what these show."""

from dataclasses import replace
from functools import partial

from rarefind.catalog.records import Skipped, describe
from rarefind.catalog.stations import Stations
from rarefind.common.arrays import Rows
from rarefind.errors import NotFoundError
from rarefind.exchange.exports.detections import DetectionsReport, report_on, why_unplaced
from rarefind.exchange.exports.pictures import NO_FILE, Mirror
from rarefind.exchange.exports.target import Export
from rarefind.exchange.formats import camtrap_export as camtrap
from rarefind.exchange.formats.camtrap_export import Frame, Medium, Sighting
from rarefind.exchange.formats.cells import printable
from rarefind.exchange.formats.survey_export import Survey
from rarefind.exchange.formats.writing import write_files
from rarefind.results.detections import Detection
from rarefind.results.results import Hit
from rarefind.results.searcher import Searcher


class SurveyMedia:
    """The files that a package can list: those with a station and a date."""

    def __init__(self, searcher: Searcher, rows: Rows, station: str | int | None) -> None:
        store = searcher.store
        images = describe(store, searcher.events, rows)
        stations = Stations(store, station).of(images)
        times = [seconds for _, seconds in store.images.places(rows)]
        mirror, files = Mirror(store), dict[str, Medium]()
        self.of_image: dict[str, Medium] = {}
        self.skipped: dict[Skipped, None] = {}
        # A clip takes the id and the date of its first frame.
        frames = sorted(zip(times, images, stations, strict=True), key=lambda each: each[0] or 0)
        for seconds, image, (name, path) in frames:
            kind = path and camtrap.media_type(path, is_clip=seconds is not None)
            if name and image.taken and path and kind:
                inner = printable(str(mirror.path(path)))
                medium = Medium(image.id, printable(name), image.taken, inner, kind)
                self.of_image[image.id] = files.setdefault(path, medium)
            else:
                problem = why_unplaced(name, image.taken) or "it is neither a picture nor a clip"
                self.skipped[Skipped(path or image.id, problem if path else NO_FILE)] = None
        self.all = sorted(files.values(), key=lambda each: (each.station, each.taken, each.path))
        self.spans = camtrap.spans(self.all)
        if not self.all:
            first = next((f" The first is {path}: {why}." for path, why in self.skipped), "")
            raise NotFoundError(f"A package needs pictures with a station and a date.{first}")


def camtrap_export(
    found: list[Detection], media: SurveyMedia, survey: Survey
) -> Export[DetectionsReport]:
    listed = [
        replace(each, frames=frames)
        for each in found
        if (frames := [hit for hit in each.frames if hit.id in media.of_image])
    ]
    report = report_on(listed, "camtrap-dp", list(media.skipped))
    sightings = [
        Sighting(each.concept, [_frame(hit, media) for hit in each.frames]) for each in listed
    ]
    files = camtrap.Package(survey, media.all, sightings).files()
    return Export(report, partial(camtrap.write_zip, files), partial(write_files, files))


def _frame(hit: Hit, media: SurveyMedia) -> Frame:
    return Frame(media.of_image[hit.id], hit.time or 0, bool(hit.mark), hit.probability, hit.by)
