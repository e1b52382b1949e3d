"""The page in Chromium, on a made-up survey with bursts, boxes and metadata."""

import pytest
from playwright.sync_api import expect

from rarefind import Region
from rarefind.web.security import Access
from tests.web.faults import fail_requests, mend_requests
from tests.web.helpers import (
    BOX,
    HOSTILE_NAME,
    TOKEN,
    button,
    drag,
    ranked,
    saved,
    search_key,
    tile,
    tile_ids,
)


def box_within(inner, outer):
    inner, outer = inner.bounding_box(), outer.bounding_box()
    left, top = (
        (inner["x"] - outer["x"]) / outer["width"],
        (inner["y"] - outer["y"]) / outer["height"],
    )
    return (
        left,
        top,
        left + inner["width"] / outer["width"],
        top + inner["height"] / outer["height"],
    )


def test_a_hits_box_is_outlined_and_zoomed_to(survey, ids, visit):
    search = survey.photos.search(like=Region(ids["south5"], BOX)).save()
    page = visit(survey, f"search/{search.key}")
    assert ranked(page)[0] == ids["south5"]
    first = tile(page, ids["south5"])
    assert box_within(first.locator(".outline"), first) == pytest.approx(BOX, abs=0.01)
    page.keyboard.press("Enter")
    stage = page.locator(".stage")
    outline = stage.locator(".outline")
    assert box_within(outline, stage.locator(".canvas")) == pytest.approx(BOX, abs=0.01)
    page.keyboard.press("z")
    left, _, right, _ = box_within(outline, stage)
    assert (left, right) == pytest.approx((0.115, 0.885), abs=0.01)
    page.keyboard.press("Escape")
    button(page, "Zoom to boxes").click()
    assert box_within(first.locator(".outline"), first) == pytest.approx(
        (0.115, 0.115, 0.885, 0.885), abs=0.01
    )


def test_a_drawn_box_is_a_yes_or_a_new_search(survey, ids, search, visit):
    page = visit(survey, f"search/{search.key}")
    canvas, viewer = page.locator(".stage .canvas:has(.loaded)"), page.get_by_role("dialog")
    tile(page, ids["south5"]).locator(".picture").click()
    drag(page, canvas, BOX)
    button(viewer, "Yes").click()
    saved(page)
    (mark,) = survey.api.get(f"/searches/{search.key}/marks").json()
    assert (mark["id"], mark["box"]) == (ids["south5"], pytest.approx(BOX, abs=0.01))

    drag(page, canvas, (*BOX[2:], *BOX[:2]))
    page.keyboard.press("m")
    page.wait_for_url(lambda url: search.key not in url)
    expect(page.get_by_alt_text("Example")).to_be_visible()
    assert ranked(page)[0] == ids["south5"]
    assert survey.photos.concept(search_key(page)).top(1)[0].box == pytest.approx(BOX)


def test_a_stack_is_marked_at_once_or_frame_by_frame(survey, ids, search, visit):
    page, burst = visit(survey, f"search/{search.key}"), [ids[f"north{n}"] for n in range(3)]
    assert len(ranked(page)) == len(ids) - 4
    page.keyboard.press("y")
    saved(page)
    assert search.marks == dict.fromkeys(burst, True)
    expect(page.get_by_text("found, in 1 event")).to_be_visible()
    page.keyboard.press("u")

    button(tile(page, burst[1]), "Open the stack").click()
    expect(button(page, "Frame 2")).to_have_attribute("aria-current", "true")
    page.keyboard.press("y")
    expect(page.get_by_role("heading", name="north2.jpg")).to_be_visible()
    button(page, "All no").click()
    page.keyboard.press("Escape")
    saved(page)
    assert search.marks == dict(zip(burst, (False, True, False), strict=True))
    expect(tile(page, burst[1])).to_contain_text("1 of 3")

    button(page, "Stack events").click()
    expect(page.locator(".tile")).to_have_count(len(ids) - 3)


def test_filters_combine_survive_a_reload_and_can_be_removed(survey, ids, search, visit):
    other = survey.photos.search(like=ids["south4"]).save("hare")
    other.mark(yes=ids["south4"])
    other.set_cutoff(100)
    page = visit(survey, f"search/{search.key}")
    button(page, "Stack events").click()

    def shows(names):
        expect(page.locator(".rows:not([inert]) .tile")).to_have_count(len(names))
        assert set(tile_ids(page)) == {ids[name] for name in names}

    def south(numbers):
        return [f"south{number}" for number in numbers]

    for choose, names in [
        (lambda form: form.get_by_label("Camera").select_option("south trap"), south(range(9))),
        (lambda form: form.get_by_label("Taken from").fill("2023-06-01"), south(range(3, 9))),
        (lambda form: form.get_by_label("wood").check(), south(range(3, 7))),
        (lambda form: form.get_by_label("hare").check(), south([3, 5, 6])),
        (
            lambda form: form.get_by_label("Leave out these ids").fill(f" {ids['south3']}\n\n"),
            south([5, 6]),
        ),
    ]:
        button(page, "Filters").click()
        choose(page.get_by_role("dialog"))
        button(page, "Apply").click()
        shows(names)
    page.reload()
    shows(south([5, 6]))
    button(page, "Remove the filter habitat").click()
    shows(south([5, 6, 7, 8]))
    button(page, "Filters").click()
    button(page, "Clear all").click()
    shows(list(ids))
    button(page, "Filters").click()
    page.get_by_role("combobox", name="Folder").select_option(label="north")
    button(page, "Apply").click()
    shows([f"north{number}" for number in range(9)])
    button(page, "Save as a concept").click()
    page.keyboard.type("lynx\n")
    expect(page.get_by_role("heading", name="lynx")).to_be_visible()
    assert len(survey.photos.concept("lynx").top(100)) == 9


def test_a_fault_is_shown_where_it_was_made(survey, search, visit):
    page = visit(survey, "search/unknown", expected="404")
    expect(page.get_by_text("There is no concept named 'unknown'")).to_be_visible()
    page.goto(f"{survey.address}/#/search/{search.key}")
    button(page, "Filters").click()
    page.get_by_label("Leave out these ids").fill("typo")
    button(page, "Apply").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text(
        "No image has the id 'typo'."
    )


def test_a_mark_that_cannot_be_saved_is_shown_kept_and_retried(survey, ids, search, visit):
    page = visit(survey, f"search/{search.key}")
    page.on("dialog", lambda leaving: leaving.accept())
    ranked(page)
    fail_requests(page, "POST .*/marks")
    button(tile(page, ids["south4"]), "Yes").click()
    button(tile(page, ids["south5"]), "No").click()
    expect(page.get_by_text("2 marks not saved")).to_be_visible()
    page.reload()
    expect(tile(page, ids["south4"]).get_by_text("Not saved")).to_be_visible()
    assert search.marks == {}
    mend_requests(page)
    expect(tile(page, ids["south5"]).get_by_text("Not saved")).to_be_hidden()
    assert search.marks == {ids["south4"]: True, ids["south5"]: False}


def test_a_shared_link_asks_for_the_token_and_a_name(serve, survey, ids, search, visit):
    shared = serve(survey.photos.path, access=Access(TOKEN, names=["lab.invalid"]))
    owner = visit(survey, f"search/{search.key}")
    ranked(owner)
    guest = visit(shared, f"search/{search.key}", token=None, expected="401")
    for token in "wrong", TOKEN:
        expect(guest.get_by_text("not this server's token")).to_be_visible(visible=token == TOKEN)
        guest.get_by_label("Token").fill(token)
        button(guest, "Sign in").click()
    guest.get_by_role("textbox", name="Your name").fill("Grace")
    guest.keyboard.press("Enter")
    button(tile(guest, ids["south4"]), "Yes").click()
    expect(tile(owner, ids["south4"])).to_have_attribute("data-mark", "yes")
    tile(owner, ids["south4"]).locator(".picture").click()
    expect(owner.get_by_text("yes, by Grace")).to_be_visible()


def test_concepts_are_renamed_deleted_and_brought_back(survey, search, visit):
    search.save("lynx")
    page = visit(survey, "concepts")
    button(page, "Rename lynx").click()
    page.keyboard.type("wildcat\n")
    button(page, "Delete wildcat").click()
    expect(page.get_by_text("No concepts yet")).to_be_visible()
    assert survey.photos.concepts() == []
    button(page, "Undo").click()
    page.get_by_role("link", name="wildcat").click()
    ranked(page)
    assert search_key(page) == survey.photos.concept("wildcat").key == search.key


def test_names_like_html_stay_text(survey, ids, visit):
    image = ids[HOSTILE_NAME.removesuffix(".jpg")]
    search = survey.photos.search(like=image).save(HOSTILE_NAME)
    search.mark(yes=image, by=HOSTILE_NAME)
    page = visit(survey, "concepts")
    page.get_by_role("link", name=HOSTILE_NAME).click()
    page.get_by_role("link", name="Matches").click()
    tile(page, image).locator(".picture").click()
    expect(page.get_by_role("dialog").get_by_role("heading")).to_have_text(HOSTILE_NAME)
    expect(page.get_by_text(f"yes, by {HOSTILE_NAME}")).to_be_visible()
    assert page.title() == f"{HOSTILE_NAME} · rarefind"
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_pictures_arrive_while_the_page_is_open(serve, photos, survey_folder, visit):
    with photos._store.database.exclusive():  # Holds the indexer back.
        page = visit(serve(photos.path, [survey_folder]))
        expect(page.get_by_text("Pictures appear here as they are indexed")).to_be_visible()
    expect(page.locator(".tile")).to_have_count(19)
    page.get_by_role("link", name="Collection").click()
    expect(page.get_by_role("region", name="Skipped files")).to_contain_text("broken.jpg")
    page.get_by_role("link", name="HTTP API").click()
    expect(page.get_by_role("heading", name="POST /api/v1/searches/{key}/marks")).to_be_visible()


@pytest.mark.parametrize("width", [390, 820])
def test_it_works_by_touch_on_a_narrow_screen(survey, ids, search, visit, width):
    screen = {"viewport": {"width": width, "height": 900}, "has_touch": True, "is_mobile": True}
    page = visit(survey, f"search/{search.key}", color_scheme="dark", **screen)
    button(tile(page, ids["north1"]), "Yes").tap()
    button(page, "Progress").tap()
    expect(page.get_by_text("found, in 1 event")).to_be_in_viewport()
    for bar in page.locator(".top, .toolbar, .action-bar").all():
        assert bar.evaluate("bar => bar.scrollWidth") <= width
