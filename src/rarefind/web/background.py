"""Indexing, importing and learning, each in a child of low priority, so searches stay quick."""

import json
import logging
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from rarefind import ImportReport, RarefindError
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
    report: ImportReport | None = None
    """What the latest import did."""


class Job:
    """A task of `rarefind.web.worker`, of which one run at most is under way.

    A child may stay between its runs, to watch. The next `start` replaces it.
    """

    def __init__(self, photos: ServedCollection, task: str) -> None:
        self.state = JobState()
        self._photos, self._task = photos, task
        self._lock = threading.Lock()
        self._child: subprocess.Popen[str] | None = None
        self._follower: threading.Thread | None = None
        self._next_order: dict[str, object] | None = None

    def start(self, *, again: bool = False, **order: object) -> bool:
        """Whether it began. If a run is under way, `again` has another follow it."""
        with self._lock:
            if self.state.running:
                self._next_order = order if again else self._next_order
                return False
            self._begin(order)
            return True

    def stop(self) -> None:
        with self._lock:
            child, follower = self._child, self._follower
            self._child = self._next_order = None
            self.state = JobState(report=self.state.report)
        if child and follower:
            child.kill()
            follower.join()

    def _begin(self, order: dict[str, object]) -> None:
        if self._child:
            self._child.kill()
        # -P keeps the current folder, which may be anyone's, off the import path.
        self._child = child = subprocess.Popen(
            [sys.executable, "-P", "-m", "rarefind.web.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        order = {"collection": str(self._photos.path), "task": self._task, **order}
        print(json.dumps(order), file=child.stdin, flush=True)
        self.state = JobState(running=True)
        self._follower = threading.Thread(target=self._follow, args=[child], daemon=True)
        self._follower.start()

    def _follow(self, child: subprocess.Popen[str]) -> None:
        began, done_then, has_rested = time.monotonic(), 0, False
        state, error = JobState(running=True), None
        with child:
            for line in child.stdout or ():
                if not line.startswith('{"'):  # Something that a library printed.
                    continue
                if "error" in (news := json.loads(line)):
                    error = news["error"]  # Shown once the child has ended, and can be restarted.
                    continue
                if "report" in news:
                    news["report"] = ImportReport(**news["report"])
                before, state = state, replace(state, **news)
                if not state.running:
                    if not has_rested:  # Later runs are many, and requests catch up at their pace.
                        self._photos.catch_up()
                    state, has_rested = JobState(), True
                # The pace counts from a stage's first results, after the model has loaded.
                if state.stage != before.stage or not before.done:
                    began, done_then = time.monotonic(), state.done
                pace = (state.done - done_then) / max(time.monotonic() - began, 1e-3)
                left = (state.total - state.done) / pace if state.total and pace > 0 else None
                self._show(child, replace(state, seconds_left=left))
            status = child.wait()
        if status and not error and child is self._child:
            error = f"The work stopped unexpectedly, with exit status {status}."
        if error:
            _log.warning("Could not %s: %s", self._task, error)
        self._photos.catch_up()
        self._show(child, JobState(error=error, report=state.report))

    def _show(self, child: subprocess.Popen[str], state: JobState) -> None:
        """Unless that child was replaced. Once it has finished, any next order begins."""
        with self._lock:
            if child is not self._child:
                return
            if state.running or self._next_order is None:
                self.state = state
            else:
                order, self._next_order = self._next_order, None
                self._begin(order)


class Background:
    """Indexes at the start and as files arrive, and learns when the log has grown or lost a search.

    `folders` are those to index, or None for all that have been indexed so far.
    """

    def __init__(self, photos: ServedCollection, folders: Sequence[str] | None) -> None:
        self.indexing, self.learning = Job(photos, "index"), Job(photos, "learn")
        self.importing = Job(photos, "import")
        self._photos, self._folders = photos, folders
        self._stopped = threading.Event()
        self._watcher = threading.Thread(target=self._learn_when_due, daemon=True)

    def start(self) -> None:
        status = self._photos.status()
        is_new = not status.images and status.encoder != "external"  # Its model may be to come.
        if self._folders or (self._folders is None and (status.folders or is_new)):
            self.indexing.start(folders=self._folders)
        self._watcher.start()

    def index_again(self) -> None:
        """After a failure, the folders that were given may not be in the collection yet."""
        has_failed = self.indexing.state.error is not None
        self.indexing.start(folders=self._folders if has_failed else None)

    @contextmanager
    def indexing_paused(self) -> Iterator[None]:
        """For a change of folders, which a run that has listed their files would undo."""
        self.indexing.stop()
        try:
            yield
        finally:
            self._photos.catch_up()
            self.indexing.start(folders=None)

    def stop(self) -> None:
        self._stopped.set()
        self._watcher.join()
        for job in self.indexing, self.importing, self.learning:
            job.stop()

    def _learn_when_due(self) -> None:
        """Only once nothing has changed for a while, and only once for each state of the log."""
        seen: tuple[int, list[str]] = 0, []
        tried = seen
        while not self._stopped.wait(QUIET_SECONDS):
            with suppress(RarefindError):
                earlier, seen = seen, (self._photos.log_length, self._photos.outdated_models)
                (length, outdated), known = seen, max(tried[0], self._photos.last_learning()[0])
                has_grown = length - known >= max(LEARN_AFTER_MARKS, LEARN_AFTER_GROWTH * known)
                if (has_grown or outdated) and tried != seen == earlier and self.learning.start():
                    tried = seen
