"""From a folder to a table of detections, on the page alone."""

from playwright.sync_api import expect

from tests.web.faults import fail_requests, mend_requests
from tests.web.helpers import (
    PHONE,
    button,
    choose_path,
    exported_rows,
    open_viewer,
    ranked,
    saved,
    tile,
    tile_ids,
    wait_until,
)

MARKUP = "<script>alert(1)</script>\"'&;"


def name(page, image, key):
    tile(page, image).focus()
    tile(page, image).scroll_into_view_if_needed()
    page.keyboard.press(key)


def test_a_folder_becomes_a_table_of_detections(serve, photos, survey_folder, visit):
    served = serve(photos.path)
    page = visit(served)
    choose_path(page, survey_folder, "Add this folder")
    wait_until(lambda: served.wait_for("indexing")["images"] == 19)
    served.photos.refresh()
    ids = {each.paths[0][-10:-4]: each.id for each in served.photos.describe(served.photos.ids)}
    button(page, "Sort into classes").click()
    page.get_by_label("Classes, one a line").fill(f"lynx\n{MARKUP}")
    button(page, "Sort").click()
    page.get_by_role("link", name="Unsorted").click()
    expect(page.get_by_role("heading", name="Unsorted")).to_be_visible()
    ranked(page)
    page.keyboard.press("-")
    page.keyboard.press("-")
    burst = {ids[f"north{n}"] for n in range(3)}.intersection(ranked(page))
    for image in *burst, ids["north3"]:
        name(page, image, "1")
    name(page, ids["south5"], "2")
    expect(button(tile(page, ids["south5"]), MARKUP)).to_be_visible()
    expect(button(page, "Confirm the screen")).to_contain_text(
        str(len(tile_ids(page)) - len(burst) - 2)
    )
    page.keyboard.press("x")
    expect(page.get_by_text("Nothing is left to check here")).to_be_visible()
    expect(page.get_by_role("region", name="Progress")).to_contain_text("≈ 0")
    button(page, "Detections").click()
    expect(page.get_by_role("dialog")).to_contain_text("3 detections")
    assert sorted((r["station"], r["concept"], r["frames"]) for r in exported_rows(page)) == [
        ("north", "lynx", "1"),
        ("north", "lynx", "3"),
        ("south", MARKUP, "1"),
    ]


def test_answers_outlive_a_server_that_is_away_and_can_be_undone(survey, ids, visit):
    sorting = survey.photos.sort(["lynx", "fox"])
    page = visit(survey, f"sort/{sorting.key}?view=unsorted")
    ranked(page)
    fail_requests(page, "POST .*/marks")
    open_viewer(page, ids["north4"])
    page.keyboard.press("2")
    page.keyboard.press("Escape")
    expect(page.get_by_text("1 mark not saved")).to_be_visible()
    page.reload()
    mend_requests(page)
    saved(page)
    assert sorting.labels()[ids["north4"]] == "fox"
    with page.expect_response("**/undo?*"):
        page.keyboard.press("u")
    assert survey.photos.concept("fox").marks == {}


def test_a_finger_names_several_classes_and_merges_them(survey, ids, visit):
    sorting = survey.photos.sort(["lynx", "fox", "hare"])
    page = visit(survey, f"sort/{sorting.key}?view=unsorted", **PHONE)
    first = ranked(page)[0]
    button(tile(page, first), "None of these").tap()
    page.get_by_label("lynx", exact=True).check()
    page.get_by_label("hare", exact=True).check()
    button(page, "Name it").tap()
    wait_until(lambda: sorting.labels()[first] == ["lynx", "hare"])
    button(page, "Progress").tap()
    button(page, "Change hare").tap()
    page.get_by_label("Merge it into").select_option(label="fox")
    button(page, "Save").tap()
    expect(page.get_by_role("heading", name="fox")).to_be_visible()
    assert sorting.labels()[first] == ["lynx", "fox"]


def test_a_group_opens_and_becomes_a_search_or_a_class(survey, visit):
    page = visit(survey, "?view=groups")
    cards = page.locator(".like-group")
    expect(cards).to_have_count(5)
    largest = survey.photos.overview(5)[0]
    expect(cards.first).to_contain_text(f"{len(largest.ids)} pictures")
    cards.first.get_by_role("link").click()
    expect(page.locator(".tile")).to_have_count(len(largest.ids))
    page.go_back()
    button(cards.first, "Search").click()
    assert ranked(page)
    page.go_back()
    button(cards.first, "Make a class").click()
    page.get_by_label("Name", exact=True).fill("meadow")
    button(page, "Save").click()
    expect(page.get_by_role("navigation", name="Classes")).to_contain_text("meadow")
    assert survey.photos.sortings()[0].labels()[largest.cover] == "meadow"
