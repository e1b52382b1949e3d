import csv
import io
import re
import zipfile
from datetime import datetime

import pytest
from playwright.sync_api import expect

from tests.web.helpers import button, choose_path, downloaded, exported_rows, open_viewer


@pytest.fixture
def named(survey, ids):
    """A lynx in a burst and a month later in the north, and a walker in the south."""
    for name, frames in ("lynx é", ["north0", "north2", "north3"]), ("walker", ["south0"]):
        search = survey.photos.search(like=ids[frames[0]]).save(name)
        others = [ids[f"{site}{n}"] for site in ("north", "south") for n in range(4, 9)]
        search.mark(yes=[ids[frame] for frame in frames], no=others)
        search.set_cutoff(100)
    return survey


def summary(page):
    return page.get_by_role("dialog").last.get_by_role("status")


def test_detections_follow_the_gap_and_a_corrected_clock(named, visit):
    page = visit(named, "concepts")
    button(page, "Detections").click()
    expect(summary(page)).to_contain_text("3 detections at 2 stations: north, south.")
    page.get_by_label("Gap, in minutes").fill("50000")
    page.keyboard.press("Tab")
    expect(summary(page)).to_contain_text("2 detections")
    button(page, "Camera clocks").click()
    page.get_by_label("The camera's folder").select_option(label="pictures/south")
    expect(page.get_by_text("south0.jpg is dated")).to_be_visible()
    button(page, "Previous picture").click()
    expect(page.get_by_text("south8.jpg is dated")).to_be_visible()
    page.get_by_label("How far off it was").check()
    page.get_by_label("Hours").fill("2")
    page.get_by_label("Direction").select_option("Earlier")
    button(page, "Correct").click()
    expect(summary(page)).to_contain_text("pictures/south: 9 pictures, 2 hours earlier")
    button(page, "Done").click()
    assert [(r["station"], r["concept"], r["start"], r["frames"]) for r in exported_rows(page)] == [
        ("north", "lynx é", "2021-05-01 10:00:00", "3"),
        ("south", "walker", "2023-05-01 08:00:00", "1"),
    ]


def test_a_clock_is_set_from_the_picture_in_view_and_taken_back(survey, ids, visit):
    page = visit(survey)
    open_viewer(page, ids["north3"])
    button(page, "Correct the clock").click()
    page.get_by_label("It was really taken at").fill("2022-06-01T13:00")
    with page.expect_navigation():
        button(page, "Correct").click()
    expect(open_viewer(page, ids["north4"])).to_contain_text("Jun 2, 2022, 1:00:00")
    page.goto(page.url.partition("#")[0] + "#/collection")
    button(page, "Camera clocks").click()
    button(page, "Remove the correction of pictures/north").click()
    expect(summary(page)).to_contain_text("No clock is corrected")
    survey.photos.refresh()
    assert survey.photos.describe(ids["north4"])[0].taken == datetime(2021, 6, 2, 12)


def test_a_package_asks_for_what_only_the_user_knows_and_remembers_it(named, visit):
    def begin():
        button(page, "Detections").click()
        page.get_by_label("Camtrap DP").check()
        button(page, "Next").click()

    page = visit(named, "concepts", expected="400")
    begin()
    for label, answer in {
        "Project title": "Wood",
        "Contact": "Ann",
        "Time zone": "+02:00",
        "lynx é": "Lynx lynx",
        "walker": "human",
    }.items():
        page.get_by_role("dialog").get_by_label(label).fill(answer)
    page.get_by_label("How were the cameras placed?").select_option("At random")
    page.get_by_label("Can you tell individuals apart?").select_option("No")
    page.get_by_label("Movement").check()
    page.get_by_label("Latitude of north").evaluate(
        """input => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text", "61,5\\t-8\\r\\n60\\t-9\\r\\n");
            input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
        }"""
    )
    button(page, "Download").click()
    expect(page.get_by_text("north needs a start and an end")).to_be_visible()
    page.get_by_label("Where a date is empty").check()
    page.reload()
    begin()
    with zipfile.ZipFile(downloaded(page, button(page, "Download"))) as package:
        rows = csv.DictReader(io.StringIO(package.read("deployments.csv").decode()))
    assert [(row["latitude"], row["deploymentStart"]) for row in rows] == [
        ("61.5", "2021-05-01T10:00:00+02:00"),
        ("60", "2023-05-01T10:00:00+02:00"),
    ]


def test_everything_but_a_concept_is_copied(named, visit, tmp_path):
    page = visit(named, "concepts")
    button(page, "Export walker").click()
    page.get_by_label("Everything but").check()
    expect(summary(page)).to_contain_text("Left out for walker: 1 matching")
    expect(summary(page)).to_contain_text("of those exported show it")
    page.get_by_label("Copies in a folder").check()
    button(page, "Choose the folder").click()
    choose_path(page, tmp_path / "out", "Export here")
    expect(page.get_by_text(re.compile(r"Exported \d+ files"))).to_be_visible()
    copied = {path.stem for path in (tmp_path / "out/pictures").glob("*/*")}
    assert {"north5", "south6"} <= copied
    assert "south0" not in copied


def test_a_list_of_concepts_gives_a_csv_that_excel_reads(named, visit):
    page, key = visit(named, "concepts"), named.photos.concept("lynx é").key
    opening = "async ([module, key]) => (await import(module)).openConceptsExport([key])"
    script = page.locator("script[type=module]").evaluate("script => script.src")
    page.evaluate(opening, [script.replace("main.js", "search/export.js"), key])
    expect(summary(page)).to_contain_text("3 tags")
    text = downloaded(page, button(page, "Download")).read_text("utf-8")
    assert (text[0], text.count("lynx é"), text.count("walker")) == ("\ufeff", 3, 0)
    reply = named.api.get(f"/searches/{key}/export")
    assert reply.content.startswith(b'"id"')
