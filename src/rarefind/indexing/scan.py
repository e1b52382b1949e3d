"""Compare folders with the catalog, without reading a file."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from rarefind.catalog.records import Skipped
from rarefind.indexing.backlog import Backlog
from rarefind.indexing.pairs import developed_stem
from rarefind.indexing.report import IndexReport, OnProgress, Progress
from rarefind.indexing.sidecars import read_sidecars, sidecar_names
from rarefind.media.formats import (
    CLIP_SUFFIXES,
    RAW_SUFFIXES,
    SIDECAR_SUFFIX,
    UNSUPPORTED,
    suffix_of,
)
from rarefind.media.sources import File, is_url, stamp_of
from rarefind.media.walk import Listing, list_directory, walk
from rarefind.store import CATALOG_NAME, FileRecord, Store

MAX_FILE_BYTES = 4 << 30
"""Clips may be larger, as they are never held whole."""
_IN_THE_CLOUD = "it is only in the cloud; download it, or keep its folder on this device"
_READ_AGAIN = -1
"""A time changed that no file has."""


def unwanted(store: Store) -> Callable[[str], bool]:
    """Tells the directories that are dropped, or are collections."""
    dropped = set(store.folders.all("dropped"))

    def is_unwanted(directory: str) -> bool:
        is_collection = not is_url(directory) and os.path.exists(directory + CATALOG_NAME)
        return is_collection or directory in dropped

    return is_unwanted


class Scan:
    """Settles what stamps alone can tell, and leaves the other files in the backlog.

    One that is not ready stays as the catalog has it.
    """

    def __init__(
        self,
        store: Store,
        backlog: Backlog,
        report: IndexReport,
        on_progress: OnProgress,
        is_ready: Callable[[File], bool],
    ) -> None:
        self._store, self._backlog, self._report = store, backlog, report
        self._on_progress, self._is_ready = on_progress, is_ready
        self._listed: set[str] = set()
        self._files_seen = 0
        self.images_that_lost_a_file: set[int] = set()

    def folder(self, folder: str) -> None:
        for listing in walk(folder, unwanted(self._store)):
            self._whole_directory(listing)
        # The walk passes over some directories that exist, so only a look can say one is gone.
        for directory in self._store.files.directories(folder):
            self.directory(directory)

    def directory(self, directory: str) -> None:
        """Without those below it."""
        if directory not in self._listed:
            self._whole_directory(list_directory(directory))

    def files(self, paths: Iterable[str]) -> list[str]:
        """Returns those that do not exist."""
        names, absent = defaultdict(set), []
        for path in paths:
            last = os.path.basename(path)
            names[path.removesuffix(last)].add(os.fsencode(last))
        for directory in sorted(names.keys() - self._listed):
            listing = Listing(directory)
            for name in names[directory]:
                path = directory + os.fsdecode(name)
                if stamp := stamp_of(path):
                    listing.add(name, stamp)
                else:
                    absent.append(path)
            sidecars = {each for name in names[directory] for each in sidecar_names(name)}
            for name in sidecars:
                if stamp := stamp_of(directory + os.fsdecode(name)):
                    listing.add(name, stamp)
            self._compare(listing, only=names[directory] | sidecars)
        return absent

    def _whole_directory(self, listing: Listing) -> None:
        if listing.directory not in self._listed:
            self._listed.add(listing.directory)
            # Nothing can be said of the files in a directory that cannot be read.
            self._compare(listing, only={b""} if b"" in listing.problems else None)

    def _compare(self, listing: Listing, only: set[bytes] | None) -> None:
        """Bring one directory up to date: all of its names, or `only` some."""
        directory, files = listing.directory, self._store.files
        indexed = files.stamps(directory, only)
        differing = listing.files - indexed
        self._report.unchanged += len(listing.files) - len(differing)
        unseen = {file.path: file for file in files.unsettled(directory, only)}
        if len(listing.files) - len(differing) < len(indexed):
            paths = (directory + os.fsdecode(entry[0]) for entry in indexed - listing.files)
            unseen |= {path: stale for path in paths if (stale := files.at(path))}

        for name in listing.placeholders:  # One that was indexed before it left the disk stays.
            path = directory + os.fsdecode(name)
            if (known := unseen.get(path)) and known.image is not None and not known.missing:
                del unseen[path]
                self._report.unchanged += 1
            elif suffix_of(path) != SIDECAR_SUFFIX:
                listing.problems[name] = _IN_THE_CLOUD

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
                to_read += [file] if self._is_ready(file) else []
                continue
            if record != known:
                changes.append(record)
            if record.problem:
                self._report.skipped.append(Skipped(record.path, record.problem))
            else:
                self._report.unchanged += 1

        gone = [file for file in unseen.values() if not file.missing]
        self.images_that_lost_a_file.update(file.image for file in gone if file.image is not None)
        touched = [file.path for file in (*changes, *gone)] + [file.path for file in to_read]
        raws = _raws_beside(touched, listing, differing)
        self._report.unchanged -= len(raws)
        for raw in raws:  # Recorded, so that a run that stops here leaves them to the next.
            if known := files.at(raw.path):
                changes.append(known._replace(stamp=(*raw.stamp[:2], _READ_AGAIN)))
        files.record(changes)
        files.lose(gone)
        self._backlog.add_directory(to_read + raws)
        read_sidecars(self._store, listing, only)
        self._files_seen += len(listing.files)
        self._on_progress(Progress("scanning", self._files_seen, None))


def _is_raw(path: str) -> bool:
    return suffix_of(path) in RAW_SUFFIXES


def _raws_beside(paths: list[str], listing: Listing, differing: set[tuple[Any, ...]]) -> list[File]:
    """The unchanged RAW files that may have gained or lost their JPEG with these paths."""
    stems = set(filter(None, map(developed_stem, paths)))
    unchanged = listing.files - differing if stems else ()
    files = (File(listing.directory + os.fsdecode(entry[0]), entry[1:]) for entry in unchanged)
    return [f for f in files if _is_raw(f.path) and os.path.splitext(f.path)[0] in stems]


def _settle(file: File, known: FileRecord | None) -> FileRecord | None:
    """The record of `file`, if that can be told without reading it."""
    if known is not None:
        if known.stamp == file.stamp:
            return known._replace(missing=False)
        # A file that came with a vector of its own is trusted until its content may differ.
        is_unread = known.stamp is None or known.stamp[2] is None
        if known.image is not None and is_unread and not known.is_edited(file.stamp):
            return FileRecord(file.path, (*file.stamp[:2], None), known.image)
    if problem := UNSUPPORTED.get(suffix_of(file.path)):
        return FileRecord(file.path, file.stamp, None, problem)
    if file.stamp[0] > MAX_FILE_BYTES and suffix_of(file.path) not in CLIP_SUFFIXES:
        problem = f"{file.stamp[0] / 2**30:.1f} GiB exceeds the limit of {MAX_FILE_BYTES >> 30} GiB"
        return FileRecord(file.path, file.stamp, None, problem)
    return None
