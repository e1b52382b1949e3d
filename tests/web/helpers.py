import base64
import time

TOKEN = "a-token-for-tests"
HOSTILE_NAME = "<img src=x onerror=alert(1)>\"'&;.jpg"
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
