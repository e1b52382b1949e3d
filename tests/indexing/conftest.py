import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rarefind.indexing import notices
from tests.web.helpers import wait_until


class Watching:
    """A watch in a thread, and all that it has said."""

    def __init__(self, pool, photos, *sources, **options):
        self.verdicts, self.reports, self.stop = [], [], threading.Event()
        found = photos.watch(*sources, stop=self.stop, on_report=self.reports.append, **options)
        self.task = pool.submit(lambda: [*map(self.verdicts.append, found)])
        self.until(lambda: self.reports)

    def until(self, condition):
        wait_until(lambda: (self.task.done() and self.task.result()) or condition(), 30)

    def judged(self, path):
        self.until(lambda: str(path) in self.paths)
        return next(verdict for verdict in self.verdicts if verdict.path == str(path))

    def total(self, name):
        return sum(getattr(report, name) for report in self.reports)

    @property
    def paths(self):
        return [verdict.path for verdict in self.verdicts]

    @property
    def skipped(self):
        return [each for report in self.reports for each in report.skipped]


@pytest.fixture
def watch():
    started = []

    def start(*sources, **options):
        started.append(Watching(pool, *sources, **options))
        return started[-1]

    with ThreadPoolExecutor() as pool:
        yield start
        for each in started:
            each.stop.set()
    for each in started:
        each.task.result()


@pytest.fixture(params=["local", "network"])
def drive(request, monkeypatch):
    """A network drive is one of whose changes the system tells nothing."""
    if request.param == "network":
        monkeypatch.setattr(notices, "is_on_network_drive", lambda folder: True)
        monkeypatch.delattr(notices.watchfiles, "watch")
        monkeypatch.setattr(notices, "POLL_SECONDS", 0.1)
    return request.param
