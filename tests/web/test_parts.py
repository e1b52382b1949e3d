"""Clips and documents on the page."""

import pytest
from playwright.sync_api import expect

from rarefind import Collection
from tests import scenes
from tests.pictures import save_document
from tests.web.helpers import button, ranked, saved, tile


@pytest.fixture
def card(serve, tmp_path):
    document = save_document(tmp_path / "in/letter.pdf", range(3), size=(300, 400))
    clip = scenes.save_clip(tmp_path / "in/fox.mp4", scenes.visit(1, 5, arrival=2))
    with Collection(tmp_path / "card", "classic") as photos:
        photos.index(clip.parent)
        pages, frames = photos.parts(document), photos.parts(clip)
        key = photos.search(like=frames[1]).save("fox").key
    return serve(tmp_path / "card"), key, pages, frames


def test_the_viewer_steps_through_a_document_and_marks_its_pages(visit, card):
    served, key, pages, _ = card
    page = visit(served, f"search/{key}")
    ranked(page)
    expect(tile(page, pages[1]).locator(".place")).to_have_text("Page 2")
    tile(page, pages[1]).locator(".picture").click()
    expect(page.locator(".parts span")).to_have_text("Page 2 (2 of 3)")
    page.keyboard.press("PageDown")
    expect(page.locator(".viewer h2")).to_have_text("letter.pdf, Page 3")
    button(page.locator(".viewer"), "Yes").click()
    page.keyboard.press("Escape")
    saved(page)
    assert served.answers(key).keys() == {pages[2]}


def test_the_viewer_steps_through_a_clip_while_browsing(visit, card):
    served, _, _, frames = card
    page = visit(served, "browse")
    expect(tile(page, frames[1]).locator(".place")).to_have_text("0:02.0")
    tile(page, frames[0]).locator(".picture").click()
    expect(page.locator(".parts span")).to_have_text("0:00.0 (1 of 3)")
    page.get_by_label("Place in the file").fill("2")
    expect(page.locator(".viewer h2")).to_have_text("fox.mp4, 0:03.0")
    button(page, "Earlier in the file").click()
    expect(page.locator(".parts span")).to_have_text("0:02.0 (2 of 3)")
