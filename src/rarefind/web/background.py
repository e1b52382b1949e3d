"""Indexing and learning, each in a child process of low priority, so that searches stay quick."""

import json
import logging
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from rarefind import RarefindError
from rarefind.web.served import ServedCollection

LEARN_AFTER_MARKS = 30
LEARN_AFTER_GROWTH = 0.1
"""Learning reads the whole log, so a longer log waits for more marks."""
QUIET_SECONDS = 20.0
"""Learning waits until nobody has marked for this long."""

_log = logging.getLogger("rarefind")


@dataclass(frozen=True)
class JobState:
    running: bool = False
    stage: str | None = None
    done: int = 0
    total: int | None = None
    seconds_left: float | None = None
    error: str | None = None


class Job:
    """A task of `rarefind.web.worker`, of which one run at most is under way."""

    def __init__(self, photos: ServedCollection, task: str) -> None:
        self.state = JobState()
        self._photos, self._task = photos, task
        self._lock = threading.Lock()
        self._child: subprocess.Popen[str] | None = None

    def start(self, folders: Sequence[str] | None = None) -> None:
        with self._lock:
            if self.state.running:
                return
            # -P keeps the current folder, which may be anyone's, off the import path.
            self._child = child = subprocess.Popen(
                [sys.executable, "-P", "-m", "rarefind.web.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            order = {"collection": str(self._photos.path), "task": self._task, "folders": folders}
            print(json.dumps(order), file=child.stdin, flush=True)
            self.state = JobState(running=True)
            threading.Thread(target=self._follow, args=[child], daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            child, self._child = self._child, None
        if child:
            child.kill()
            child.wait()

    def _follow(self, child: "subprocess.Popen[str]") -> None:
        began, done_then = time.monotonic(), 0
        with child:
            for line in child.stdout or ():
                if not line.startswith('{"'):  # Something that a library printed.
                    continue
                before, state = self.state, replace(self.state, **json.loads(line))
                # The pace counts from a stage's first results, after the model has loaded.
                if state.stage != before.stage or not before.done:
                    began, done_then = time.monotonic(), state.done
                pace = (state.done - done_then) / max(time.monotonic() - began, 1e-3)
                left = (state.total - state.done) / pace if state.total and pace > 0 else None
                self.state = replace(state, seconds_left=left)
            status = child.wait()
        error = self.state.error
        if status and not error and child is self._child:
            error = f"The work stopped unexpectedly, with exit status {status}."
        if error:
            _log.warning("Could not %s: %s", self._task, error)
        self._photos.catch_up()
        self.state = JobState(error=error)


class Background:
    """Indexes at the start, and learns whenever the log has grown enough.

    `folders` are those to index, or None for all that have been indexed so far.
    """

    def __init__(self, photos: ServedCollection, folders: Sequence[str] | None) -> None:
        self.indexing, self.learning = Job(photos, "index"), Job(photos, "learn")
        self._photos, self._folders = photos, folders
        self._stopped = threading.Event()
        self._watcher = threading.Thread(target=self._learn_as_log_grows, daemon=True)

    def start(self) -> None:
        is_resuming = self._folders is None and self._photos.status().folders
        if self._folders or is_resuming:
            self.indexing.start(self._folders)
        self._watcher.start()

    def index_again(self) -> None:
        """After a failure, the folders that were given may not be in the collection yet."""
        has_failed = self.indexing.state.error is not None
        self.indexing.start(self._folders if has_failed else None)

    def stop(self) -> None:
        self._stopped.set()
        self._watcher.join()
        self.indexing.stop()
        self.learning.stop()

    def _learn_as_log_grows(self) -> None:
        length = tried = 0
        while not self._stopped.wait(QUIET_SECONDS):
            with suppress(RarefindError):
                earlier, length = length, self._photos.log_length
                known = max(tried, self._photos.last_learning()[0])
                is_due = length - known >= max(LEARN_AFTER_MARKS, LEARN_AFTER_GROWTH * known)
                if is_due and length == earlier:
                    tried = length
                    self.learning.start()
