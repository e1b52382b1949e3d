"""A collection's methods that write files for other programs."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Unpack

from rarefind.catalog.filters import Filters
from rarefind.collection.base import CollectionBase
from rarefind.media.sources import PathLike
from rarefind.results.detections import Detection, Grouping, find_detections
from rarefind.results.exclusion import DOUBT
from rarefind.results.selection import Choice

if TYPE_CHECKING:
    from distributed import Client

    from rarefind.exchange.exports import AllButReport, DetectionsReport, ExportReport, Target
    from rarefind.exchange.exports.plans import Planner


class ExportMethods(CollectionBase):
    def planner(self, client: Client | None = None) -> Planner:
        """For a program that says what an export will hold before writing it."""
        from rarefind.exchange.exports.plans import Planner

        return Planner(self._searchers.current, self._workers(client).map)

    def export_tags(
        self,
        to: Target,
        *,
        concepts: Iterable[str] | None = None,
        format: str | None = None,
        overwrite: bool = False,
        client: Client | None = None,
        filters: Filters | None = None,
        **choice: Unpack[Choice],
    ) -> ExportReport:
        """`Search.export` for some concepts or all, scored in one pass, perhaps on a cluster.

        `filters` narrow each concept's own.
        """
        from rarefind.exchange.exports import export

        selections = self.planner(client).concepts(concepts, filters, **choice)
        return export(selections, to, format, overwrite, by_class=True)

    def detections(
        self,
        concepts: Iterable[str] | None = None,
        *,
        only_marked: bool = False,
        filters: Filters | None = None,
        **grouping: Unpack[Grouping],
    ) -> list[Detection]:
        """Each independent record of some concepts, or of all, at each station.

        They are made of the matches, or with `only_marked` of the frames that people marked yes.
        """
        selections = self.planner().concepts(concepts, filters, marked=only_marked or None)
        return find_detections(self._store, selections, **grouping)

    def export_detections(
        self,
        to: Target,
        concepts: Iterable[str] | None = None,
        *,
        format: str | None = None,
        survey: PathLike | Mapping[str, Any] | None = None,
        overwrite: bool = False,
        only_marked: bool = False,
        filters: Filters | None = None,
        **grouping: Unpack[Grouping],
    ) -> DetectionsReport:
        """Write `detections` as a table, or in the format "camtrapr" or "camtrap-dp".

        The last needs a `survey`: a filled-in `write_survey_form`, or its answers as a mapping.
        """
        from rarefind.exchange.exports.detections import FORMATS
        from rarefind.exchange.exports.target import chosen_format
        from rarefind.exchange.formats.survey_export import read_survey

        details, planner = None if survey is None else read_survey(survey), self.planner()
        format = chosen_format(to, format or ("camtrap-dp" if details else None), FORMATS)
        selections = planner.concepts(concepts, filters, marked=only_marked or None)
        return planner.detections(selections, format, details, **grouping).write(to, overwrite)

    def write_survey_form(
        self,
        to: Target,
        concepts: Iterable[str] | None = None,
        *,
        station: str | int | None = None,
        filters: Filters | None = None,
    ) -> None:
        """Write a TOML file that asks for what a Camtrap DP package needs, such as coordinates."""
        from rarefind.exchange.exports.target import opened
        from rarefind.exchange.formats.survey_export import survey_form

        planner = self.planner()
        selections = planner.concepts(concepts, filters)
        spans = planner.media(selections, station).spans
        with opened(to, overwrite=False) as file:
            file.write(survey_form(spans, [each.concept for each in selections]).encode())

    def export_all(
        self,
        to: Target,
        *,
        but: Iterable[str] = (),
        doubt: float = DOUBT,
        format: str | None = None,
        overwrite: bool = False,
        filters: Filters | None = None,
    ) -> AllButReport:
        """Copy or list every picture, `but` for those that may show some concepts.

        A picture is left out from a chance of `doubt`, and takes its event and its file with it.
        The report says how many of each concept are probably still in.
        """
        from rarefind.exchange.exports.everything import FORMATS
        from rarefind.exchange.exports.target import chosen_format

        format = chosen_format(to, format, FORMATS)
        return self.planner().all_but(but, filters, doubt, format)().write(to, overwrite)

    def export_log(
        self, to: Target, *, format: str | None = None, overwrite: bool = False
    ) -> ExportReport:
        """Write every mark ever made, oldest first, as a table that `import_log` reads back."""
        from rarefind.exchange.exports import export_log

        return export_log(self._store, to, format, overwrite)

    def export_vectors(
        self, to: Target, *, format: str | None = None, overwrite: bool = False
    ) -> ExportReport:
        """Write every image's id, path and vector, as a table that `import_vectors` reads back."""
        from rarefind.exchange.exports import export_vectors

        return export_vectors(self._store, self._snapshot, to, format, overwrite)

    def backup(self, to: Target, *, overwrite: bool = False) -> None:
        """Write all but the pictures to one zip file, even while others use the collection."""
        from rarefind.exchange.backup import write_backup

        write_backup(self._store, to, overwrite)
