"""Tell where something may have changed in a folder, from a thread that may wait for its drive."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import watchfiles

from rarefind.catalog.folders import directory_of
from rarefind.media.walk import is_walked
from rarefind.store.disk import is_on_network_drive

POLL_SECONDS = 0.5
_REST_FOR_EACH_SECOND = 4
"""Polling keeps a drive busy for a fifth of the time at most."""
_CLOCK_GRAIN_SECONDS = 2.5
"""Some drives round times to two seconds, so a second change may leave a directory's as it was."""
_STEP_MS, _LONGEST_BATCH_MS = 25, 200


class Notice(NamedTuple):
    folder: str
    path: str
    """A file, or a directory with its closing separator. Either may be gone."""
    is_deep: bool = False
    """Whether the directories below it may have changed too."""


class FolderWatch:
    """Gives notices until it is stopped, and a deep one for the folder each time that is back.

    The system tells of changes to a local folder. It does not know what other machines do to a
    network drive, so there the time of each directory is polled, and that of no file.
    """

    def __init__(
        self, folder: str, is_unwanted: Callable[[str], bool], tell: Callable[[Notice], None]
    ) -> None:
        self._folder, self._is_unwanted, self._tell = folder, is_unwanted, tell
        self._stopped = threading.Event()
        self.has_begun = threading.Event()
        """No later change goes untold."""
        self._thread = threading.Thread(target=self._run, name="rarefind-watch", daemon=True)
        self._identity = self._identity_now()
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join(1)  # A drive that has gone may keep it for minutes.

    def is_online(self) -> bool:
        """An empty folder on another device than before is the mount point of a drive that left."""
        if (now := self._identity_now()) is None:
            return False
        with suppress(OSError), os.scandir(self._folder) as entries:
            return self._identity is None or now[0] == self._identity[0] or any(entries)
        return False

    def _identity_now(self) -> tuple[int, int] | None:
        with suppress(OSError):
            status = os.stat(self._folder)
            return status.st_dev, status.st_ino
        return None

    def _run(self) -> None:
        must_poll = False
        while not self._stopped.is_set():
            if self.is_online():
                self._identity = self._identity_now()
                is_polled = must_poll or is_on_network_drive(Path(self._folder))
                try:
                    self._follow(self._polled() if is_polled else self._told_by_the_system())
                except OSError, RuntimeError, UnicodeError:
                    # The system has too few watches left, or a name is not text.
                    must_poll = self._identity_now() == self._identity
            self.has_begun.set()
            self._tell(Notice(self._folder, self._folder, is_deep=True))
            while not self._stopped.wait(POLL_SECONDS) and not self.is_online():
                pass

    def _follow(self, batches: Iterator[list[Notice]]) -> None:
        """For as long as the folder is the same one."""
        is_first = self.has_begun.is_set()
        for notices in batches:
            if self._identity_now() != self._identity:
                return
            if is_first:
                notices, is_first = [Notice(self._folder, self._folder, is_deep=True)], False
            self.has_begun.set()
            for notice in notices:
                self._tell(notice)

    def _told_by_the_system(self) -> Iterator[list[Notice]]:
        for changes in watchfiles.watch(
            self._folder,
            watch_filter=None,
            debounce=_LONGEST_BATCH_MS,
            step=_STEP_MS,
            stop_event=self._stopped,
            rust_timeout=_LONGEST_BATCH_MS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            yield [notice for change in changes for notice in self._notices_of(*change)]

    def _notices_of(self, change: watchfiles.Change, path: str) -> Iterator[Notice]:
        """What is gone may have been a file or a directory."""
        real = os.path.join(os.path.realpath(directory_of(path)), os.path.basename(path))
        path = real if real.startswith(self._folder) else path  # As a walk prefers.
        if change == watchfiles.Change.deleted and os.path.join(path, "") == self._folder:
            self._identity = self._identity and (self._identity[0], -1)  # Its number may recur.
        elif path.startswith(self._folder):
            if self._is_walked(path):
                yield Notice(self._folder, path)
            is_moved = change != watchfiles.Change.modified and not os.path.isfile(path)
            if is_moved and self._is_walked(directory := os.path.join(path, "")):
                yield Notice(self._folder, directory, is_deep=True)

    def _polled(self) -> Iterator[list[Notice]]:
        times: dict[str, tuple[int | None, float]] = {}
        """For each directory, its time modified, and until when that cannot be trusted."""
        self._poll(times, [self._folder])
        times = {directory: (modified, 0) for directory, (modified, _) in times.items()}
        yield []
        rest = POLL_SECONDS
        while not self._stopped.wait(rest):
            began = time.monotonic()
            changed = self._poll(times, list(times))
            rest = max(POLL_SECONDS, _REST_FOR_EACH_SECOND * (time.monotonic() - began))
            yield [Notice(self._folder, directory) for directory in changed]

    def _poll(self, times: dict[str, tuple[int | None, float]], waiting: list[str]) -> list[str]:
        changed = []
        while waiting and not self._stopped.is_set():
            directory, now = waiting.pop(), time.monotonic()
            known, unsure_until = times.get(directory, (None, 0))
            try:
                with os.scandir(directory) as entries:  # Opening it has NFS ask its server.
                    modified = os.stat(directory).st_mtime_ns
                    if modified != known:
                        times[directory] = modified, now + _CLOCK_GRAIN_SECONDS
                    elif 0 < unsure_until < now:
                        times[directory] = modified, 0
                    else:
                        continue
                    below = [entry.path + os.sep for entry in entries if self._leads_on(entry)]
                waiting += [each for each in below if each not in times and self._is_walked(each)]
            except FileNotFoundError, NotADirectoryError:
                times.pop(directory, None)
            except OSError:
                continue
            changed.append(directory)
        return changed

    def _leads_on(self, entry: os.DirEntry[str]) -> bool:
        """A directory, or a link that leaves the folder for somewhere that is not above it."""
        if not (entry.is_dir() and entry.is_symlink()):
            return entry.is_dir()
        target, here = (os.path.realpath(p) + os.sep for p in (entry, directory_of(entry.path)))
        return not (target.startswith(self._folder) or self._folder.startswith(target)) and (
            here.startswith(self._folder)
        )

    def _is_walked(self, path: str) -> bool:
        return is_walked(self._folder, path, self._is_unwanted)
