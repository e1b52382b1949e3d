"""The child process that does one long job for the server. That of indexing goes on to watch.

It reads the job from the first line of stdin and writes JSON lines to stdout. It ends when stdin
closes, so it cannot outlive the server, however that dies.
"""

import json
import os
import signal
import sys
import threading
import time
from functools import partial
from typing import Any

import psutil

from rarefind import Collection, IndexReport, Progress
from rarefind.encoders import hub
from rarefind.errors import RarefindError
from rarefind.web.imports import run_import

_NICENESS = 10
_SECONDS_BETWEEN_REPORTS = 0.2


def _tell(**news: object) -> None:
    print(json.dumps(news), flush=True)


def _give_way() -> None:
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(_NICENESS)


def _end_with_server() -> None:
    # On Windows, loading a library would hang for as long as a thread is reading stdin itself.
    pipe = os.dup(sys.stdin.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())

    def wait() -> None:
        while os.read(pipe, 1):
            pass
        os._exit(0)  # The store survives a stop at any instant.

    threading.Thread(target=wait, daemon=True).start()


class _Reporter:
    """Passes progress on, but within a stage only now and then."""

    _stage, _told = "", 0.0

    def tell(self, stage: str, done: int, total: int | None) -> None:
        is_due = time.monotonic() - self._told > _SECONDS_BETWEEN_REPORTS
        if is_due or stage != self._stage or done == total:
            self._stage, self._told = stage, time.monotonic()
            _tell(running=True, stage=stage, done=done, total=total)

    def __call__(self, progress: Progress) -> None:
        self.tell(progress.stage, progress.done, progress.total)

    def rest(self, report: IndexReport) -> None:
        """Until more files arrive."""
        self._stage = ""
        _tell(running=False)


def _do(photos: Collection, job: dict[str, Any]) -> None:
    reporter = _Reporter()
    hub.on_download = partial(reporter.tell, "downloading")
    if job["task"] == "learn":
        photos.learn()
    elif job["task"] == "import":
        _tell(report=vars(run_import(photos, job["wanted"], preview=False, progress=reporter)))
    elif job["folders"] or photos.status().folders:
        folders = job["folders"] or ()
        list(photos.watch(*folders, concepts=(), progress=reporter, on_report=reporter.rest))
    elif not len(photos):  # While its first folder is being chosen.
        reporter.tell("preparing", 0, None)
        photos.encoder.load()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle.
    _give_way()
    job = json.loads(sys.stdin.readline())
    _end_with_server()
    try:
        with Collection(job["collection"], create=False) as photos:
            _do(photos, job)
    except (RarefindError, OSError) as error:
        _tell(error=str(error))


if __name__ == "__main__":
    main()
