"""What the page says is so."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect

from rarefind.indexing.indexers import announced
from tests.web.faults import fail_requests, held_back, mend_requests
from tests.web.helpers import (
    PHONE,
    button,
    click,
    drag,
    exported_rows,
    open_viewer,
    press,
    ranked,
    saved,
    search_key,
    tile,
    tile_ids,
)


def test_an_export_holds_the_checked_pictures_and_counts_them_first(survey, search, ids, visit):
    search.set_cutoff(-100)
    page = visit(survey, f"search/{search.key}", name="Ada")
    button(page, "Export").click()
    expect(page.get_by_text("This export would be empty")).to_be_visible()
    button(page, "Download").click()
    expect(page.get_by_text("There is nothing to export")).to_be_visible()
    button(page, "Cancel").click()
    click(page, ids["south4"], "Yes")
    press(page, "e")
    summary = page.get_by_role("dialog").get_by_role("status")
    expect(summary).to_contain_text("1 picture: 1 marked yes.The model would add 18 more")
    search.mark(yes=ids["south5"])
    assert [(row["id"], row["by"]) for row in exported_rows(page)] == [(ids["south4"], "Ada")]


def test_a_weeded_list_of_matches_is_exported_as_shown(survey, search, ids, visit):
    search.set_cutoff(-100)
    page = visit(survey, f"search/{search.key}?view=matches")
    ranked(page)
    click(page, ids["south4"], "No")
    click(page, ids["south5"], "Yes")
    search.set_cutoff(100)  # As the marks may: the model now takes none of them.
    press(page, "e")
    expect(page.get_by_text("18 pictures: 1 marked yes, 17 unmarked")).to_be_visible()
    assert {row["id"] for row in exported_rows(page)} == set(ids.values()) - {ids["south4"]}


def test_a_partial_export_and_an_offline_folder_are_reported(serve, photos, folder, visit):
    shutil.move(folder / "inner", other := folder.with_name("card"))
    photos.index(folder, other)
    search = photos.search(like=photos.ids[0])
    search.mark(yes=photos.ids)
    other.rename(other.with_name("unplugged"))
    page = visit(serve(photos.path), f"search/{search.key}", expected="404")
    button(page, "Export").click()
    page.get_by_label("Zip of pictures").check()
    expect(page.get_by_text("3 will be left out")).to_contain_text("offline")
    button(page, "Cancel").click()
    page.get_by_role("link", name="all pictures").click()
    expect(page.get_by_text("Offline or moved: card.")).to_be_visible()
    page.get_by_role("link", name="See the folders").click()
    expect(page.get_by_role("group", name="card")).to_contain_text("is offline")


def test_export_says_that_the_server_is_away_and_cancel_ends_it(survey, search, ids, visit):
    page, downloads = visit(survey, f"search/{search.key}"), []
    page.on("download", lambda download: downloads.append(download.suggested_filename))
    fail_requests(page, "POST .*/marks")
    click(page, ids["south4"], "Yes")
    press(page, "e")
    expect(page.get_by_text("not saved yet. The server does not answer")).to_be_visible()
    mend_requests(page)
    saved(page)
    with held_back(page, "POST .*/exports", button(page, "Download").click):
        expect(page.get_by_text("Waiting for the server")).to_be_visible()
        button(page, "Cancel").click()
    press(page, "e")
    page.get_by_label("Parquet").check()
    with page.expect_download():
        button(page, "Download").click()
    assert downloads == ["search.parquet"]


def test_the_panel_follows_the_stored_cutoff_and_a_deletion(survey, search, visit):
    search.save("lynx").set_cutoff(0.5)
    page = visit(survey, f"search/{search.key}")
    ranked(page)
    fail_requests(page, "PATCH .*")
    drag(page, page.locator(".plot"), (0.5, 0.5, 0.1, 0.5))
    expect(page.get_by_text("The cutoff was not saved")).to_be_visible()
    expect(page.get_by_text("the cutoff of 0.50")).to_be_visible()
    mend_requests(page)
    search.set_cutoff(0.25)
    search.delete()
    expect(page.get_by_text("the cutoff of 0.25")).to_be_visible()
    button(page, "Bring it back").click()
    expect(page.get_by_text("This was deleted")).to_be_hidden()
    assert search.name == "lynx"


def test_the_collection_page_tells_of_commands_and_standing_marks(survey, search, ids, visit):
    search.mark(yes=[ids["south4"], ids["south5"]])
    search.unmark(ids["south5"])
    page = visit(survey, "collection")
    expect(page.locator(".statistics")).to_contain_text("1mark")
    with announced(survey.photos._store):
        expect(page.get_by_role("region", name="Folders")).to_contain_text("A command is indexing")
    expect(page.get_by_text("Not indexing now")).to_be_visible()


def test_a_gain_goes_with_its_model(serve, learned, visit):
    page = visit(serve(learned.path), "collection")
    learning = page.get_by_role("region", name="What the log has taught")
    expect(learning).to_contain_text("%on held-out searches")
    button(page, "Roll back").click()
    expect(learning).to_contain_text("No learned model is in use")
    expect(learning).not_to_contain_text(re.compile("%|Every mark helps"))


def test_counts_and_empty_lists_follow_the_filters(survey, search, visit):
    page = visit(survey, "?filters=" + json.dumps({"camera": "north trap"}))
    expect(page.get_by_role("heading", name="9 of 19 pictures")).to_be_visible()
    page.goto(f"{survey.address}/#/search/{search.key}?filters=" + json.dumps({"taken_to": "1999"}))
    expect(page.get_by_text("No picture passes these filters")).to_be_visible()
    expect(page.get_by_role("link", name="Doubted")).to_have_text("Doubted0")


def test_no_search_is_out_of_reach(survey, ids, visit):
    for _ in range(50):
        survey.photos.search(like=ids["north1"]).mark(no=ids["south4"])
    survey.photos.search(like=ids["north1"]).save("lynx").delete()
    page = visit(survey, "concepts")
    button(page, "Show more").click()
    expect(page.locator(".concept")).to_have_count(51)
    page.get_by_label("Find a concept").fill("lyn")
    button(page, "Bring back lynx").click()
    expect(button(page, "Delete lynx")).to_be_visible()


def test_the_list_of_concepts_follows_a_colleagues_deletion(survey, search, visit):
    search.save("lynx")
    page = visit(survey, "concepts")
    expect(button(page, "Delete lynx")).to_be_visible()
    search.delete()
    expect(button(page, "Bring back lynx")).to_be_visible()


def test_more_like_this_keeps_a_concepts_filters(survey, ids, visit):
    lynx = survey.photos.search(like=ids["north1"], camera="south trap").save("lynx")
    page = visit(survey, f"search/{lynx.key}")
    click(page, ids["south4"], "More like this")
    page.wait_for_url(lambda url: lynx.key not in url)
    expect(page.get_by_role("heading", name="Search by example")).to_be_visible()
    assert len(ranked(page)) == 7
    assert survey.photos.concept(search_key(page)).filters == lynx.filters


def test_a_concept_opens_after_its_folder_was_dropped(survey, survey_folder, ids, visit):
    north = survey_folder / "north"
    lynx = survey.photos.search(like=ids["south1"], folder=north, taken_to="2030").save("lynx")
    survey.photos.drop(north)
    page = visit(survey, f"search/{lynx.key}")
    button(page, "Remove the filter Until").click()
    expect(page.get_by_text("No picture passes these filters")).to_be_visible()
    button(page, "Remove the filter Folder").click()
    expect(tile(page, ids["south4"])).to_be_visible()
    assert ids["north4"] not in tile_ids(page)


@pytest.mark.parametrize("place", ["toolbar", "viewer"])
def test_a_phone_shows_every_button_whole(survey, search, ids, visit, place):
    page = visit(survey, f"search/{search.key}", **PHONE)
    ranked(page)
    bar = page.locator(".toolbar") if place == "toolbar" else open_viewer(page, ids["north1"])
    for name in ("Save", "Export") if place == "toolbar" else ("Yes", "More like this", "Zoom"):
        expect(button(bar, name)).to_have_text(name, use_inner_text=True)
    for control in bar.locator(".button:visible:not(.details *)").all():
        expect(control).to_be_in_viewport(ratio=0.99)
