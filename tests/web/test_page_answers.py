"""No answer is lost or changed: not by a colleague, a slip of the hand or a finger."""

import json
import random
import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from rarefind import Region
from tests.web.faults import fail_requests, held_back, mend_requests, stop_following
from tests.web.helpers import (
    BOX,
    PHONE,
    button,
    click,
    downloaded,
    drag,
    open_viewer,
    press,
    ranked,
    saved,
    started,
    tile,
    wait_until,
)


@pytest.fixture
def page(survey, search, visit):
    page = visit(survey, f"search/{search.key}", name="Ada")
    ranked(page)
    return page


def first_seen(page, count):
    """Wait until the first tiles are among those that "The rest are no" would mark."""
    for image in (images := ranked(page)[:count]):
        tile(page, image).locator(".loaded").wait_for()
    wait_until(lambda: int(page.locator(".rest .count").text_content() or 0) >= count)
    return images


def boxes_of(survey, search):
    (mark,) = survey.api.get(f"/searches/{search.key}/marks").json()
    return [edge for box in mark["boxes"] for edge in box]


@pytest.mark.parametrize("is_outage", [False, True])
def test_the_rest_are_no_leaves_a_colleagues_fresh_yes(survey, search, page, is_outage):
    finds = first_seen(page, 6)[1:4]
    stop_following(page)
    if is_outage:
        fail_requests(page, ".*/marks")
        press(page, "x")
        page.get_by_text("not saved. Trying again").wait_for()
    search.mark(yes=finds, by="Bo")
    if is_outage:
        mend_requests(page)
    else:
        press(page, "x")
    expect(page.get_by_text("3 answers of yours not taken")).to_be_visible()
    answers = survey.answers(search.key)
    assert [answers.pop(image) for image in finds] == [(True, "Bo")] * 3
    assert set(answers.values()) == {(False, "Ada")}


def test_an_unseen_answer_is_replaced_only_knowingly(survey, search, ids, page):
    image = ids["south4"]
    stop_following(page)
    search.mark(yes=image, by="Bo")
    click(page, image, "No")
    expect(tile(page, image)).to_contain_text("Bo")
    assert survey.answers(search.key) == {image: (True, "Bo")}
    mend_requests(page)
    page.reload()
    button(page, "Compare").click()
    button(page, "Use mine").click()
    saved(page)
    assert survey.answers(search.key) == {image: (False, "Ada")}
    button(page, "Undo").click()
    expect(page.get_by_text("Saving")).to_be_hidden()
    assert survey.answers(search.key) == {image: (True, "Bo")}


def test_undo_survives_a_reload_and_leaves_a_correction(survey, search, ids, page):
    first, second = ids["south4"], ids["south5"]
    for image in first, second:
        click(page, image, "No")
    saved(page)
    page.reload()
    ranked(page)
    stop_following(page)
    search.mark(yes=first, by="Bo")
    press(page, "uu")
    expect(page.get_by_text("Undo left 1 picture as Bo has answered since")).to_be_visible()
    assert survey.answers(search.key) == {first: (True, "Bo")}


def test_yes_never_takes_a_yes_away(survey, search, ids, page):
    search.mark(yes=ids["south4"], by="Bo")
    expect(tile(page, ids["south4"])).to_have_attribute("data-mark", "yes")
    click(page, ids["south4"], "Yes")
    button(tile(page, ids["south5"]), "Yes").dblclick()
    saved(page)
    assert search.marks == {ids["south4"]: True, ids["south5"]: True}


@pytest.mark.parametrize("rest", [["n", "n"], ["Shift+N"]])
def test_a_stack_keeps_the_frames_that_were_marked_in_it(survey, search, ids, page, rest):
    burst = [ids[f"north{n}"] for n in range(3)]
    open_viewer(page, burst[1])
    button(page, "Frame 1").click()
    press(page, ["y", *rest, "Escape"])
    tile(page, burst[1]).focus()
    press(page, "y")
    saved(page)
    assert search.marks == dict(zip(burst, (True, False, False), strict=True))


def test_keys_wait_for_the_frames_of_a_stack(search, ids, page):
    tile(page, ids["north1"]).focus()
    with held_back(page, "POST .*/event", lambda: press(page, ["Enter"])):
        press(page, ["y", "n", "ArrowRight"])
    expect(button(page, "Frame 2")).to_have_attribute("aria-current", "true")
    press(page, "yn")
    saved(page)
    assert search.marks == {ids["north1"]: True, ids["north2"]: False}


def test_each_action_says_how_its_pictures_were_chosen(survey, search, ids, page):
    click(page, ids["north1"], "No")
    click(page, ids["north1"], "Yes")
    click(page, ids["south4"], "No")
    page.get_by_role("link", name="Teach me").click()
    expect(tile(page, ids["south4"])).to_have_count(0)
    click(page, ids["south5"], "No")
    saved(page)
    marks = survey.api.get(f"/searches/{search.key}/marks").json()
    expected = [("stack", True)] * 3 + [("results", False), ("suggestions", False)]
    assert [(mark["origin"], mark["relevant"]) for mark in marks] == expected


def test_enter_closes_the_viewer_after_a_click_on_yes(search, ids, page):
    viewer = open_viewer(page, ids["south4"])
    button(viewer, "Yes").click()
    press(page, ["ArrowRight", "Enter"])
    expect(viewer).to_be_hidden()
    saved(page)
    assert search.marks == {ids["south4"]: True}


@pytest.mark.parametrize("in_viewer", [False, True])
def test_keys_stop_at_the_end(survey, search, ids, visit, in_viewer):
    filters = json.dumps({"where": {"habitat": ["marsh"]}})
    page = visit(survey, f"search/{search.key}?filters={filters}")
    found = ranked(page)
    press(page, ["Enter"] * in_viewer + ["y"] * 4 + ["n"])
    expect(page.locator(".grid-end")).to_be_focused()
    saved(page)
    assert search.marks == dict.fromkeys(found, True)
    press(page, ["ArrowLeft"])
    expect(tile(page, found[-1])).to_be_focused()


def test_undo_in_the_viewer_says_what_it_took_back(search, page):
    (first,) = first_seen(page, 1)
    press(page, "x")
    expect(tile(page, first)).to_have_count(0)
    count = len(search.marks)
    ranked(page)
    press(page, ["Enter", "u"])
    expect(page.get_by_role("dialog").get_by_text(f"Took back {count} mark")).to_be_visible()


def test_arrows_move_the_grid_after_the_cutoff_was_dragged(survey, search, page):
    found = ranked(page)
    drag(page, page.locator(".plot"), (0.5, 0.5, 0.2, 0.5))
    expect(button(page, "Automatic")).to_be_visible()
    cutoff = search.cutoff
    press(page, ["ArrowRight", "ArrowRight", "n"])
    saved(page)
    assert search.marks[found[2]] is False
    assert (found[0] in search.marks, search.cutoff) == (False, cutoff)


def test_a_double_click_deletes_one_concept(survey, ids, visit):
    for name in "fox", "hare", "lynx":
        survey.photos.search(like=ids["north1"]).save(name)
    page = visit(survey, "concepts")
    button(page, "Delete fox").click()
    expect(button(page, "Bring back fox")).to_be_visible()
    page.mouse.down(click_count=2)  # The next concept's button is now under the pointer.
    page.mouse.up(click_count=2)
    button(page, "Undo").click()
    expect(button(page, "Delete fox")).to_be_visible()
    assert len(survey.photos.concepts()) == 3


def test_a_confirmed_box_is_the_one_exported(survey, ids, visit):
    search = survey.photos.search(like=Region(ids["south5"], BOX)).save()
    page = visit(survey, f"search/{search.key}")
    assert ranked(page)[0] == ids["south5"]
    press(page, "yyyyy")
    press(page, "e")
    page.get_by_label("COCO boxes").check()
    coco = json.loads(downloaded(page, button(page, "Download")).read_bytes())
    (image,) = (each["id"] for each in coco["images"] if each["file_name"].endswith("south5.jpg"))
    boxes = [each["bbox"] for each in coco["annotations"] if each["image_id"] == image]
    assert boxes == [[300, 100, 150, 100]]
    assert [hit.boxes for hit in search.marked(True) if hit.id == ids["south5"]] == [(BOX,)]


def test_boxes_are_added_redrawn_and_removed(survey, search, ids, page):
    canvas, second, redrawn = (
        page.locator(".canvas").last,
        (0.1, 0.1, 0.3, 0.4),
        (0.1, 0.1, 0.35, 0.4),
    )
    open_viewer(page, ids["south4"])
    drag(page, canvas, BOX)
    press(page, ["Escape"])
    viewer = open_viewer(page, ids["south4"])
    drag(page, canvas, second)
    button(viewer, "Yes").click()
    drag(page, canvas, redrawn)
    press(page, ["Escape"])
    saved(page)
    assert boxes_of(survey, search) == pytest.approx([*BOX, *redrawn], abs=0.01)
    button(open_viewer(page, ids["south4"]), "Remove this box").first.click()
    saved(page)
    assert boxes_of(survey, search) == pytest.approx(redrawn, abs=0.01)


def test_fingers_pinch_and_swipe_and_draw_only_when_asked(survey, search, ids, visit):
    page = visit(survey, f"search/{search.key}", **PHONE)
    ranked(page)
    viewer, devtools = open_viewer(page, ids["south4"]), page.context.new_cdp_session(page)
    canvas = viewer.locator(".canvas").bounding_box()

    def touch(*strokes):
        """Each is a finger's start and end, in fractions of the picture."""
        for kind, share in ("touchStart", 0), ("touchMove", 0.5), ("touchMove", 1):
            points = [
                {
                    "id": finger,
                    "x": canvas["x"] + canvas["width"] * (x0 + share * (x1 - x0)),
                    "y": canvas["y"] + canvas["height"] * (y0 + share * (y1 - y0)),
                }
                for finger, (x0, y0, x1, y1) in enumerate(strokes)
            ]
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    touch((0.4, 0.4, 0.3, 0.3), (0.6, 0.6, 0.7, 0.7))
    expect(button(viewer, "Zoom")).to_have_attribute("aria-pressed", "true")
    assert viewer.locator(".canvas").bounding_box()["width"] == pytest.approx(720, rel=0.05)
    button(viewer, "Zoom").click()
    touch((0.7, 0.4, 0.3, 0.55))
    expect(viewer.get_by_role("heading")).not_to_have_text("south4.jpg")
    touch((0.3, 0.4, 0.7, 0.55))
    expect(viewer.get_by_role("heading")).to_have_text("south4.jpg")
    button(viewer, "Yes").click()
    expect(page.get_by_text("All marks saved")).to_be_attached()
    assert boxes_of(survey, search) == []
    button(viewer, "Draw a box").click()
    touch(BOX)
    expect(viewer.get_by_text("The yes has 1 box")).to_be_visible()
    expect(page.get_by_text("All marks saved")).to_be_attached()
    assert boxes_of(survey, search) == pytest.approx(BOX, abs=0.01)


def test_whoever_comes_by_the_shared_link_must_give_a_name(survey, search, ids, visit):
    page = visit(survey, f"search/{search.key}", name="")  # From loopback, as through a tunnel.
    for _ in range(2):
        button(page, "Cancel").click()
        click(page, ids["south4"], "Yes")
    assert survey.photos.log_length == 0
    page.keyboard.type("Grace\n")
    saved(page)
    assert survey.answers(search.key) == {ids["south4"]: (True, "Grace")}


ACT = """([image, name]) => {
    const slots = () => Object.keys(localStorage).filter(slot => slot.startsWith("outbox"));
    const before = slots(), within = document.querySelector(`[data-id="${image}"]`);
    const shown = within?.dataset.mark, bar = document.querySelector(".action-bar");
    (image ? within : bar)?.querySelector(`[aria-label="${name}"]`).click();
    const slot = slots().find(slot => !before.includes(slot));
    return slot ? { ...JSON.parse(localStorage[slot]), shown } : { changes: [] };
}"""


def test_two_browsers_lose_no_answer_through_kills_of_the_server(survey, search, visit):
    """An answer may only end by an action of someone who was looking at it, or be shown as left."""
    chance, collection = random.Random(2), ("-c", survey.photos.path)
    given, saw = {}, {}  # By action and image: who answered and how, and what their tile showed.
    with ExitStack() as stack:
        server = stack.enter_context(started(*collection))
        pages, port = {}, server.api.base_url.port
        for name in "Ada", "Bo":
            page = pages[name] = visit(server, "concepts", name=name, expected="net::ERR_")
            page.on("dialog", lambda leaving: leaving.accept())
            page.evaluate("localStorage['preference stacks'] = false")
            page.goto(f"{server.address}/#/search/{search.key}")
            images = ranked(page)
        for step in range(150):
            if step % 50 == 15:
                server.process.kill()
                server.process.wait()
            elif step % 50 == 35:
                server = stack.enter_context(started(*collection, port=port))
            name = chance.choice([*pages])
            (action,) = chance.choices(["Yes", "No", "Undo", "The rest are no"], [9, 9, 3, 1])
            image = chance.choice(images) if action in ("Yes", "No") else None
            sent = pages[name].evaluate(ACT, [image, action])
            for changed in (change["id"] for change in sent["changes"]):
                if action == "Undo":
                    given.pop((sent["body"]["undoes"], changed), None)
                    continue
                shown = {"yes": True, "no": False}.get(sent.get("shown"))
                given = {at: by for at, by in given.items() if (at[1], by[0]) != (changed, name)}
                given[sent["body"]["action"], changed] = name, action == "Yes"
                saw[sent["body"]["action"], changed] = shown
            if action == "The rest are no" or step % 50 == 45:
                expect(pages[name].locator(".rows[inert]")).to_have_count(0)
        left = set()
        for name, page in pages.items():
            expect(page.locator(".action-bar")).not_to_contain_text(re.compile("Saving|not saved"))
            disputes = page.evaluate(
                "Object.entries(sessionStorage).find(([key]) => /^disputed/.test(key))?.[1] ?? '[]'"
            )
            left |= {(name, each["id"]) for each in json.loads(disputes)}
    final = search.marks
    replaced = {(image, shown) for (_, image), shown in saw.items()}
    lost = {
        (name, image)
        for (_, image), (name, yes) in given.items()
        if final.get(image) != yes and (image, yes) not in replaced
    }
    assert len(saw) > 10
    assert lost <= left
    standing, store = {}, survey.photos._store
    for mark in store.marks.log():
        (image,) = store.images.ids([mark.image])
        before, standing[image] = standing.get(image), mark.relevant
        shown = saw.pop((mark.version, image), before)  # An undo's marks are in it no longer.
        assert before in (None, mark.relevant, shown)
