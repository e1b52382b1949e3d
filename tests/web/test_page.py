"""The page in Chromium, on real photos with the real model."""

import csv
import io
import re
import zipfile

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.web.faults import held_back
from tests.web.helpers import (
    button,
    drag,
    press,
    ranked,
    saved,
    search_key,
    tile,
    tile_ids,
    upload,
    wait_until,
)


def search_for(page, text):
    page.get_by_role("searchbox", name="Search").fill(text)
    page.keyboard.press("Enter")
    return ranked(page)


def places(page):
    return page.locator(".tile").evaluate_all(
        "tiles => tiles.slice(0, 20).map(t => [t.dataset.id, t.getBoundingClientRect().toJSON()])"
    )


def test_from_a_text_to_an_export_by_keyboard_alone(grocery, visit):
    page = visit(grocery)
    expect(page.get_by_role("searchbox", name="Search")).to_be_focused()
    page.keyboard.type("a pineapple\n")
    found = ranked(page)
    assert all("pineapple" in image for image in found[:4])

    press(page, ["y", "y", "n", "n", "u"])
    expect(tile(page, found[3])).to_be_focused()
    press(page, ["ArrowLeft", "Backspace", "y", "ArrowRight", "ArrowRight", "n"])
    saved(page)
    marks = dict.fromkeys(found[:3], True) | {found[5]: False}
    assert grocery.photos.concept(search_key(page)).marks == marks
    expect(page.get_by_role("region", name="Progress")).to_contain_text("3found")

    page.reload()
    assert not marks.keys() & ranked(page)
    expect(page.get_by_role("searchbox", name="Search")).to_have_value("a pineapple")
    press(page, "4")
    expect(page.locator(".tile[data-mark=yes]")).to_have_count(3)

    press(page, "s")
    page.keyboard.type("pineapples\n")
    expect(page.get_by_role("heading", name="pineapples")).to_be_visible()
    press(page, "e")
    with page.expect_download() as download:
        press(page, ["Enter"])
    assert download.value.suggested_filename == "pineapples.csv"
    with open(download.value.path(), encoding="utf-8-sig") as file:
        exported = [row["id"] for row in csv.DictReader(file)]
    assert sorted(exported) == sorted(found[:3])

    button(page, "Export").click()
    page.get_by_label("Zip of pictures").check()
    with page.expect_download() as download:
        button(page, "Download").click()
    names = {name.rpartition("/")[2] for name in zipfile.ZipFile(download.value.path()).namelist()}
    assert names == {"images.csv", *(image.rpartition("/")[2] for image in found[:3])}


def test_upload_drop_paste_and_more_like_this(grocery, visit, data):
    page, images = visit(grocery), data / "grocery" / "images"
    with page.expect_file_chooser() as chooser:
        button(page, "Search by picture").click()
    chooser.value.set_files(images / "banana" / "Banana_002.jpg")
    assert all("banana" in image for image in ranked(page)[:5])
    page.reload()
    expect(page.get_by_alt_text("Example")).not_to_have_js_property("naturalWidth", 0)

    kiwi, devtools = min((images / "kiwi").iterdir()), page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(kiwi)], "dragOperationsMask": 1}

    def drag_file(step):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 9, "y": 9, "data": dragged})
        return page.locator("body.dropping").count()

    drag_file("dragEnter")
    wait_until(lambda: drag_file("dragOver"))
    drag_file("drop")
    expect(page.locator(".tile:focus")).to_have_attribute("data-id", re.compile("kiwi"))

    Image.open(min((images / "leek").iterdir())).save(png := io.BytesIO(), "PNG")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate(
        """png => navigator.clipboard.write([new ClipboardItem({
            "image/png": new Blob([Uint8Array.fromBase64(png)], { type: "image/png" }),
        })])""",
        upload(png.getvalue())["picture"],
    )
    page.keyboard.press("ControlOrMeta+v")
    expect(page.locator(".tile:focus")).to_have_attribute("data-id", re.compile("leek"))

    other = next(image for image in tile_ids(page) if "leek" not in image)
    button(tile(page, other), "More like this").click()
    expect(page.locator(".tile").first).to_have_attribute("data-id", other)


def test_nothing_moves_while_marking_and_the_rest_can_be_rejected(grocery, visit):
    page = visit(grocery)
    found, before = search_for(page, "a carton of milk"), places(page)
    for image, answer in (found[1], "Yes"), (found[2], "No"), (found[7], "Yes"):
        button(tile(page, image), answer).click()
    press(page, ["Backspace"])
    saved(page)
    expect(page.get_by_role("region", name="Progress")).to_contain_text("1found")
    assert places(page) == before

    edge = page.locator(".action-bar").bounding_box()["y"]
    in_view = [image for image, box in before if box["top"] + 0.7 * box["height"] <= edge]
    expect(button(page, "The rest are no").locator(".count")).to_have_text(str(len(in_view) - 2))
    button(page, "The rest are no").dblclick()
    expect(tile(page, found[0])).to_have_count(0)
    search = grocery.photos.concept(search_key(page))
    assert search.marks == {image: image == found[1] for image in in_view}
    origins = [mark["origin"] for mark in grocery.api.get(f"/searches/{search.key}/marks").json()]
    assert origins == ["results"] * 2 + ["rest"] * (len(in_view) - 2)

    ranked(page)
    button(page, "Undo").click()
    saved(page)
    assert search.marks == {found[1]: True, found[2]: False}


def test_scrolling_adds_new_pictures_in_their_own_proportions(grocery, visit):
    page = visit(grocery)
    first = search_for(page, "an apple")
    press(page, "yny")
    page.locator(".grid").evaluate("grid => grid.scrollTo(0, grid.scrollHeight)")
    page.locator(".tile").nth(100).wait_for(state="attached")
    longer = tile_ids(page)
    assert longer[: len(first)] == first
    assert len(set(longer)) == len(longer)
    page.locator(".tile img.loaded").nth(20).wait_for(state="attached")
    shapes = page.locator(".tile:has(img.loaded)").evaluate_all(
        """tiles => tiles.map(tile => {
            const image = tile.querySelector("img"), shape = of => of.offsetWidth / of.offsetHeight;
            return [shape(tile), shape(image), image.naturalWidth / image.naturalHeight];
        })"""
    )
    for frame, shown, true in shapes:
        assert shown == pytest.approx(true, abs=0.02)
        # A picture that comes too late to be measured lies inside a frame of 4:3.
        assert min(abs(frame - true), abs(frame - 4 / 3)) < 0.02
    assert any(abs(frame - 4 / 3) > 0.1 for frame, *_ in shapes)


def test_the_cutoff_can_be_dragged_and_a_slip_is_doubted(grocery, visit):
    search = grocery.photos.search("a banana")
    bananas = [image for image in grocery.photos.ids if "banana" in image]
    search.mark(yes=bananas[:9], no=bananas[9:10])
    page = visit(grocery, f"search/{search.key}?view=doubted")
    assert ranked(page)[0] == bananas[9]

    automatic, matches = search.cutoff, len(search.matches())
    drag(page, page.locator(".plot"), (0.5, 0.5, 0.15, 0.5))
    expect(button(page, "Automatic")).to_be_visible()
    lowered = grocery.photos.concept(search.key)
    assert lowered.cutoff < automatic
    assert len(lowered.matches()) > matches
    button(page, "Automatic").click()
    expect(button(page, "Automatic")).to_be_hidden()
    page.get_by_role("link", name="Matches").click()
    expect(page.locator(".tile")).to_have_count(matches)


def test_results_that_arrive_late_do_not_turn_typing_into_marks(grocery, visit):
    page = visit(grocery)
    box = page.get_by_role("searchbox", name="Search")
    box.fill("a lime")
    with held_back(page, "POST .*/results", lambda: press(page, ["Enter"])):
        page.keyboard.type("/any ")
    page.locator(".tile .answers").first.wait_for()
    page.keyboard.type("onion")
    expect(box).to_have_value("any onion")
    assert grocery.photos.log_length == 0


def test_searching_again_for_a_text_leads_back_to_its_marks(grocery, visit):
    earlier = grocery.photos.search("A lime").save("limes")
    earlier.mark(yes=earlier.top(1)[0].id)
    page = visit(grocery)
    search_for(page, "a lime ")
    assert search_key(page) == earlier.key
    button(page, "Start afresh").click()
    expect(page.get_by_role("region", name="Progress")).to_contain_text("0found")
    assert search_key(page) != earlier.key


def test_a_long_description_leaves_save_and_export_in_view(grocery, visit):
    search = grocery.photos.search("a ripe yellow banana " * 12).save()
    page = visit(grocery, f"search/{search.key}", viewport={"width": 1024, "height": 420})
    for name in "Save as a concept", "Export":
        expect(button(page, name)).to_be_in_viewport(ratio=1)
