"""A real server on loopback for each test, and Chromium to drive its page."""

import csv
import re
import shutil
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import pytest

from rarefind import Collection
from rarefind.web import background, server
from rarefind.web.security import Access
from tests.pictures import save_picture
from tests.ranking.test_learning import write_log
from tests.ranking.world import World
from tests.web.faults import WRAP_FETCH
from tests.web.helpers import BOX, HOSTILE_NAME, TOKEN, connect, wait_until

QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--ignore-certificate-errors",  # The test proxy's is self-signed.
]
# The page drops one a frame later. Until then its labels and texts would match a second time.
DROP_CLOSED_DIALOGS = """new MutationObserver(changes => {
    for (const { target } of changes) if (target.matches("dialog:not([open])")) target.remove();
}).observe(document, { subtree: true, attributeFilter: ["open"] })"""


@dataclass
class Served:
    address: str
    api: httpx.Client
    access: Access
    photos: Collection
    """The same collection, opened beside the server."""

    def start(self, **query):
        return self.api.post("/searches", json=query).raise_for_status().json()["key"]

    def results(self, key, **wanted):
        reply = self.api.post(f"/searches/{key}/results", json=wanted)
        return reply.raise_for_status().json()["results"]

    def mark(self, key, **marks):
        return self.api.post(f"/searches/{key}/marks", json=marks).raise_for_status().json()

    def answers(self, key):
        """Each marked image's answer and its author."""
        marks = self.api.get(f"/searches/{key}/marks").json()
        return {mark["id"]: (mark["relevant"], mark["by"]) for mark in marks}

    def as_owner(self, path, /, **body):
        return self.api.post(path, json=body, headers={"X-Rarefind-Owner": self.access.owner_key})

    def wait_for(self, job):
        wait_until(lambda: not self.api.get("/activity").json()[job]["running"])
        return self.api.get("/activity").json()


@pytest.fixture
def serve(monkeypatch):
    """Serves a collection. Unless given `folders` to index, it does no work by itself."""
    monkeypatch.setattr(background, "QUIET_SECONDS", 3600)
    with ExitStack() as stack:

        def start(path, folders=(), access=None):
            listener = stack.enter_context(server.listen("127.0.0.1", 0))
            access = access or Access(TOKEN)
            running = server.Server(path, access, None if folders is None else [*map(str, folders)])
            thread = threading.Thread(target=running.run, args=[listener])
            thread.start()
            stack.callback(thread.join)
            stack.callback(running.stop)
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            api = connect(address)
            stack.enter_context(api).get("/session")  # Waits until it has started.
            return Served(address, api, access, stack.enter_context(Collection(path)))

        yield start


@pytest.fixture(scope="session")
def survey_folder(tmp_path_factory):
    """Two sites, each with a burst of three frames and six single ones, and two odd files."""
    root = tmp_path_factory.mktemp("survey").resolve() / "pictures"
    for site, first, year in ("north", 0, 2021), ("south", 100, 2023):
        times = [f"05:01 10:00:0{n}" for n in range(3)] + [f"06:0{n} 12:00:00" for n in range(1, 7)]
        for number, time in enumerate(times):
            tags = {"taken": f"{year}:{time}", "camera": f"{site} trap", "size": (600, 400)}
            tags["scene"] = first if number < 3 else None
            save_picture(root / site / f"{site}{number}.jpg", first + number, **tags)
    save_picture(root / HOSTILE_NAME, 500, size=(400, 600))
    (root / "broken.jpg").write_text("not a picture")
    return root


@pytest.fixture(scope="session")
def survey_original(survey_folder):
    path = survey_folder.with_name("survey.rarefind")
    frames = sorted(survey_folder.glob("*/*.jpg"))
    table = survey_folder.with_name("habitats.csv")
    rows = (f"{frame},{'marsh' if frame.stem[-1] in '78' else 'wood'}\n" for frame in frames)
    table.write_text("path,habitat\n" + "".join(rows))
    with Collection(path, "classic") as photos:
        photos.index(survey_folder)
        photos.import_metadata(table)
        photos.add_boxes({survey_folder / "south" / "south5.jpg": [BOX]})
    return path


@pytest.fixture
def survey(serve, survey_original, tmp_path):
    return serve(Path(shutil.copytree(survey_original, tmp_path / "survey.rarefind")))


@pytest.fixture
def ids(survey):
    """The survey's ids by the stems of their files."""
    images = survey.photos.describe(survey.photos.ids)
    return {Path(image.paths[0]).stem: image.id for image in images}


@pytest.fixture
def search(survey, ids):
    return survey.photos.search(like=ids["north1"]).save()


@pytest.fixture
def learned(tmp_path):
    """A collection in which a learned model is in use."""
    with Collection(tmp_path / "learned.rarefind", "external") as photos:
        world = World()
        photos.add_vectors([str(row) for row in range(len(world.vectors))], world.vectors)
        write_log(world, photos)
        assert photos.learn().changed
        yield photos


@pytest.fixture(scope="session")
def grocery_original(data, tmp_path_factory):
    """Every third grocery photo, from its reference vector. Its id is its path in the data set."""
    with open(data / "grocery" / "labels.csv", encoding="utf-8") as file:
        names = np.array([row["path"] for row in csv.DictReader(file)])
    rows = np.flatnonzero(names != "")[::3]
    with Collection(tmp_path_factory.mktemp("grocery"), "siglip2") as photos:
        vectors = np.load(data / "grocery" / "siglip2.npy")[rows]
        photos.add_vectors(
            names[rows].tolist(), vectors, [data / "grocery" / n for n in names[rows]]
        )
        photos.search(
            "a photo", like=(data / "grocery" / names[rows[0]]).read_bytes()
        )  # Downloads.
        return photos.path


@pytest.fixture
def grocery(serve, grocery_original, tmp_path):
    return serve(Path(shutil.copytree(grocery_original, tmp_path / "grocery.rarefind")))


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET_CHROMIUM)


@pytest.fixture
def visit(serve, browser):
    """Opens a page. The test fails on any console error, or any request to another host."""
    faults, contexts = [], []

    def open_page(served, place="", *, name=None, token=TOKEN, expected="\0", **options):
        """As the server's owner, or with a `name` as a teammate. An empty one is still to give."""
        token = served.access.new_ticket() if token and name is None else token
        contexts.append(
            browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options)
        )
        contexts[-1].add_init_script(WRAP_FETCH)
        contexts[-1].add_init_script(DROP_CLOSED_DIALOGS)
        if name:
            contexts[-1].add_init_script(f"localStorage['preference name'] = '\"{name}\"'")
        page = contexts[-1].new_page()
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on(
            "console",
            lambda m: m.type != "error" or re.search(expected, m.text) or faults.append(m.text),
        )
        page.on("request", lambda r: r.url.startswith(served.address) or faults.append(r.url))
        page.goto(f"{served.address}/{f'?token={token}' if token else ''}#/{place}")
        return page

    yield open_page
    seen = list(faults)
    for context in contexts:
        context.close()
    assert seen == []
