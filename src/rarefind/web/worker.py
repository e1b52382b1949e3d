"""The child process that does one long job for the server.

It reads the job from the first line of stdin and writes JSON lines to stdout. It ends when stdin
closes, so it cannot outlive the server, however that dies.
"""

import json
import os
import signal
import sys
import threading
import time

import psutil

from rarefind import Collection, Progress
from rarefind.errors import RarefindError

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
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(0)  # The store survives a stop at any instant.


def _index(photos: Collection, folders: list[str]) -> None:
    stage, told = "", 0.0

    def tell_progress(progress: Progress) -> None:
        nonlocal stage, told
        if progress.stage != stage or time.monotonic() - told > _SECONDS_BETWEEN_REPORTS:
            stage, told = progress.stage, time.monotonic()
            _tell(**vars(progress))

    photos.index(*folders, progress=tell_progress)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle.
    _give_way()
    job = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_server, daemon=True).start()
    try:
        with Collection(job["collection"], create=False) as photos:
            if job["task"] == "learn":
                photos.learn()
            else:
                _index(photos, job["folders"] or [])
    except (RarefindError, OSError) as error:
        _tell(error=str(error))


if __name__ == "__main__":
    main()
