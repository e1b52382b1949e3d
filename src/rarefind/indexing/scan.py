"""Compare folders with the catalog, without reading a file."""

import os
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

from rarefind.catalog.records import Skipped
from rarefind.indexing.report import IndexReport, OnProgress, Progress
from rarefind.media.formats import UNSUPPORTED
from rarefind.media.sources import File, is_url, stamp_of
from rarefind.media.walk import Listing, list_directory, walk
from rarefind.store import CATALOG_NAME, FileRecord, Store

MAX_FILE_BYTES = 4 << 30


class Backlog:
    """The files to read, on disk since they may be many millions.

    They come out taking turns among their directories, and shuffled within each, so that the
    start of a long run is a fair sample of the whole.
    """

    def __init__(self) -> None:
        self._connection = sqlite3.connect("")
        self._connection.execute("CREATE TABLE backlog (turn, path, size, modified, changed)")
        self._count = 0

    def add_directory(self, files: list[File]) -> None:
        encoded = [(os.fsencode(file.path), *file.stamp) for file in files]
        encoded.sort(key=lambda file: (zlib.crc32(os.path.basename(file[0])), file[0]))
        self._connection.executemany(
            "INSERT INTO backlog VALUES (?, ?, ?, ?, ?)",
            ((turn, *file) for turn, file in enumerate(encoded)),
        )
        self._count += len(files)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[File]:
        sql = "SELECT path, size, modified, changed FROM backlog ORDER BY turn, rowid"
        for row in self._connection.execute(sql):
            yield File(os.fsdecode(row[0]), row[1:])

    def close(self) -> None:
        self._connection.close()


class Scan:
    """Settles what stamps alone can tell, and leaves the other files in the backlog."""

    def __init__(
        self, store: Store, backlog: Backlog, report: IndexReport, on_progress: OnProgress
    ) -> None:
        self._store, self._backlog, self._report = store, backlog, report
        self._on_progress = on_progress
        self._listed: set[str] = set()
        self._files_seen = 0
        self.images_that_lost_a_file: set[int] = set()

    def folder(self, folder: str) -> None:
        dropped = set(self._store.folders.all("dropped"))

        def is_unwanted(directory: str) -> bool:
            is_collection = not is_url(directory) and os.path.exists(directory + CATALOG_NAME)
            return is_collection or directory in dropped

        for listing in walk(folder, is_unwanted):
            self._whole_directory(listing)
        # The walk passes over some directories that exist, so only a look can say one is gone.
        for directory in self._store.files.directories(folder):
            if directory not in self._listed:
                self._whole_directory(list_directory(directory))

    def files(self, paths: Iterable[str]) -> None:
        names = defaultdict(set)
        for path in paths:
            last = os.path.basename(path)
            names[path.removesuffix(last)].add(os.fsencode(last))
        for directory in sorted(names.keys() - self._listed):
            listing = Listing(directory)
            for name in names[directory]:
                path = directory + os.fsdecode(name)
                if stamp := stamp_of(path):
                    listing.files.add((name, *stamp))
                else:
                    self._report.skipped.append(Skipped(path, "no such file"))
            self._compare(listing, only=names[directory])

    def _whole_directory(self, listing: Listing) -> None:
        if listing.directory not in self._listed:
            self._listed.add(listing.directory)
            # Nothing can be said of the files in a directory that cannot be read.
            self._compare(listing, only={b""} if b"" in listing.problems else None)

    def _compare(self, listing: Listing, only: set[bytes] | None) -> None:
        """Bring one directory up to date: all of its names, or `only` some."""
        directory, files = listing.directory, self._store.files
        indexed = files.stamps(directory)
        differing = listing.files - indexed
        self._report.unchanged += len(listing.files) - len(differing)
        unseen = {file.path: file for file in files.unsettled(directory)}
        if len(listing.files) - len(differing) < len(indexed):
            paths = (directory + os.fsdecode(entry[0]) for entry in indexed - listing.files)
            unseen |= {path: stale for path in paths if (stale := files.at(path))}

        changes, to_read = [], []
        found: list[File | Skipped] = [
            *(File(directory + os.fsdecode(entry[0]), entry[1:]) for entry in differing),
            *(
                Skipped(directory + os.fsdecode(name), why)
                for name, why in listing.problems.items()
            ),
        ]
        for file in found:
            known = unseen.pop(file.path, None)
            if isinstance(file, Skipped):
                record = FileRecord(file.path, None, None, file.reason)
            elif settled := _settle(file, known):
                record = settled
            else:
                to_read.append(file)
                continue
            if record != known:
                changes.append(record)
            if record.problem:
                self._report.skipped.append(Skipped(record.path, record.problem))
            else:
                self._report.unchanged += 1

        gone = [
            file
            for path, file in unseen.items()
            if not file.missing and (only is None or os.fsencode(path[len(directory) :]) in only)
        ]
        self.images_that_lost_a_file.update(file.image for file in gone if file.image is not None)
        files.record(changes)
        files.lose(gone)
        self._backlog.add_directory(to_read)
        self._files_seen += len(listing.files)
        self._on_progress(Progress("scanning", self._files_seen, None))


def _settle(file: File, known: FileRecord | None) -> FileRecord | None:
    """The record of `file`, if that can be told without reading it."""
    if known is not None:
        if known.stamp == file.stamp:
            return known._replace(missing=False)
        # A file that came with a vector of its own is trusted until its content may differ.
        is_unread = known.stamp is None or known.stamp[2] is None
        if known.image is not None and is_unread and not known.is_edited(file.stamp):
            return FileRecord(file.path, (*file.stamp[:2], None), known.image)
    if problem := UNSUPPORTED.get(os.path.splitext(file.path)[1].lower()):
        return FileRecord(file.path, file.stamp, None, problem)
    if file.stamp[0] > MAX_FILE_BYTES:
        problem = f"{file.stamp[0] / 2**30:.1f} GiB exceeds the limit of {MAX_FILE_BYTES >> 30} GiB"
        return FileRecord(file.path, file.stamp, None, problem)
    return None
