import base64
import csv
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import httpx

from tests.systems import OWN_CONSOLE, WINDOWS

RAREFIND = [sys.executable, "-m", "rarefind"]
TOKEN = "a-token-for-tests"
HOSTILE_NAME = (
    "&lt;img onerror=alert(1)' ;.jpg" if WINDOWS else "<img src=x onerror=alert(1)>\"'&;.jpg"
)
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
BOX = (0.5, 0.25, 0.75, 0.5)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)


def upload(content):
    return {"picture": base64.b64encode(content).decode()}


def tile_ids(page):
    return page.locator(".tile").evaluate_all("tiles => tiles.map(tile => tile.dataset.id)")


def tile(page, image):
    return page.locator(f'.tile[data-id="{image}"]')


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def ranked(page):
    """Wait for results that can be marked."""
    page.locator(".rows:not([inert]) .tile:focus .answers").wait_for()
    return tile_ids(page)


def saved(page):
    page.get_by_text("All marks saved").wait_for()


def search_key(page):
    return page.url.partition("#/search/")[2].partition("?")[0]


def drag(page, element, box):
    """Drag from one corner of a box to the other, in fractions of an element."""
    frame = element.bounding_box()
    start, end = (
        (frame["x"] + x * frame["width"], frame["y"] + y * frame["height"])
        for x, y in (box[:2], box[2:])
    )
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def click(page, image, name):
    """Press one of a tile's buttons."""
    button(tile(page, image), name).click()


def open_viewer(page, image):
    tile(page, image).locator(".picture").click()
    page.locator("[aria-busy=false] .stage .canvas:has(.loaded)").wait_for()
    return page.get_by_role("dialog")


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path()


def exported_rows(page):
    with open(downloaded(page, button(page, "Download")), encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def choose_path(page, path, action):
    page.get_by_role("dialog").locator("[name=path]").fill(str(path))
    button(page.get_by_role("dialog"), action).click()


@contextmanager
def started(*arguments, port=0, env=None):
    """A real `rarefind serve`, which is killed at the end."""
    options = ["--port", port, "--token", TOKEN, "--no-browser", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | OWN_CONSOLE
    with subprocess.Popen([*RAREFIND, "serve", *map(str, options)], env=env, **pipes) as process:
        try:
            address = process.stdout.readline().partition("/?")[0]
            own_link = next(line for line in process.stderr if "Your own link" in line)
            access = SimpleNamespace(new_ticket=own_link.partition("token=")[2].strip)
            with connect(address) as api:
                api.get("/session")  # Waits until it has started.
                yield SimpleNamespace(process=process, address=address, api=api, access=access)
        finally:
            process.kill()


def connect(address):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    return httpx.Client(base_url=f"{address}/api/v1", headers=headers, timeout=60, trust_env=False)
