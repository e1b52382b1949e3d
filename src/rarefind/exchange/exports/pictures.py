"""Export pictures' own files: into a folder, or into a zip file beside their table."""

import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import pyarrow as pa

from rarefind.catalog.folders import directory_of
from rarefind.catalog.lookup import intact_file
from rarefind.catalog.records import Skipped
from rarefind.catalog.stations import all_roots, levels, outermost, short_names
from rarefind.exchange.exports.target import Export, ExportReport
from rarefind.exchange.formats.cells import printable
from rarefind.exchange.formats.folders import safe_name
from rarefind.exchange.formats.pictures_export import ExportedFile, PictureArchive, place, zip_entry
from rarefind.exchange.formats.writing import write_table, writing
from rarefind.media.sources import File, is_url, open_file, reason, stamp_of
from rarefind.store import FileRecord, Store

NO_FILE = "it has no picture file"


class Mirror:
    """Gives each file a relative path, from the name of its indexed folder down.

    Folders of one name, as on two drives, start from as far up as tells them apart.
    """

    def __init__(self, store: Store) -> None:
        self._names = short_names(all_roots(store))

    def folder(self, path: str) -> PurePosixPath:
        root = outermost(self._names, path)
        names = [*self._names.get(root, ()), *levels(directory_of(path)[len(root) :])]
        return PurePosixPath(*map(safe_name, names))

    def path(self, path: str) -> PurePosixPath:
        return self.folder(path) / path[len(directory_of(path)) :]


@dataclass
class Pictures:
    """The files of an export. Each is in a folder once, however many of its images are chosen."""

    store: Store
    found: dict[ExportedFile, None] = field(default_factory=dict)
    skipped: dict[Skipped, None] = field(default_factory=dict)

    def add_image(self, row: int, path: str | None, folder: PurePosixPath) -> None:
        """Add any one of an image's files."""
        if path is None:
            self.skip(self.store.images.ids([row])[0], NO_FILE)
        else:
            self._add(intact_file(self.store, row), path, folder)

    def add_file(self, file: FileRecord, folder: PurePosixPath) -> None:
        stamp = stamp_of(file.path)
        intact = File(file.path, stamp) if stamp and not file.is_edited(stamp) else None
        self._add(intact, file.path, folder)

    def skip(self, path: str, problem: str) -> None:
        self.skipped[Skipped(path, problem)] = None

    def _add(self, file: File | None, path: str, folder: PurePosixPath) -> None:
        if file is None:
            self.skip(path, "it is offline, gone or edited since it was indexed")
        elif problem := _why_unreadable(file):
            self.skip(path, problem)
        else:
            self.found[ExportedFile(file, folder)] = None

    def export[Report: ExportReport](
        self, report: Report, table: Callable[[], Iterable[pa.Table]]
    ) -> Export[Report]:
        if report.format == "zip":
            return Export(report, to_file=lambda file: self._write_zip(file, table()))
        link = report.format.endswith("links")
        return Export(report, to_folder=lambda folder: self._write_folder(folder, link=link))

    def _write_folder(self, folder: Path, *, link: bool) -> int:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        return sum(not place(picture, folder, link=link) for picture in self.found)

    def _write_zip(self, file: BinaryIO, table: Iterable[pa.Table]) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            with archive.open(zip_entry("images.csv"), "w", force_zip64=True) as member:
                write_table(table, member, "csv")
            members = PictureArchive(archive)
            for picture in self.found:
                members.add(picture)
            if self.skipped:  # whoever downloads the archive sees no report
                lines = "".join(f"{path}: {problem}\n" for path, problem in self.skipped)
                archive.writestr("skipped.txt", printable(lines))


def _why_unreadable(file: File) -> str:
    try:
        if not is_url(file.path):
            with open_file(file.path):
                pass
    except OSError as error:
        return f"it {reason(error)}"
    return ""
