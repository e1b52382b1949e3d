"""Pictures arrive while the page is open."""

from playwright.sync_api import expect

from tests.pictures import save_picture
from tests.web.helpers import ranked, wait_until


def save_alike(path, number):
    return save_picture(path, 0, taken=f"2024:05:1{number} 10:00:00")


def test_a_concept_shows_what_is_new_until_it_is_looked_at(photos, folder, serve, visit):
    for seed in range(6, 40):
        save_picture(folder / f"{seed}.jpg", seed)
    finds = [save_alike(folder / f"find{number}.jpg", number) for number in range(6)]
    photos.index(folder)
    others = [folder / f"{seed}.jpg" for seed in range(6, 26)]
    photos.search(like=finds[0]).save("lynx").mark(yes=[*finds, folder / "0.jpg"], no=others)
    served = serve(photos.path, None)
    served.wait_for("indexing")
    page = visit(served, "concepts")
    expect(page.get_by_role("heading", name="lynx")).to_be_visible()

    save_picture(folder / "other.jpg", 99)
    new = [save_alike(folder / "inner" / f"new{number}.jpg", number) for number in (7, 8)]
    page.get_by_role("link", name="2 new").click()
    assert set(ranked(page)) == {image.id for image in photos.describe(new)}
    assert served.api.get("/searches/lynx/new").json() == 0
    page.reload()
    assert len(ranked(page)) == 2

    page.get_by_role("link", name="Best").click()
    expect(page.locator(".tab:has([data-view=new])")).to_be_hidden()
    latest = save_alike(folder / "latest.jpg", 9)
    page.get_by_role("link", name="New 1").click()
    expect(page.locator(".tile")).to_have_count(1)
    assert ranked(page) == [photos.describe(latest)[0].id]


def test_a_folder_that_is_added_later_is_watched_too(photos, folder, serve, tmp_path):
    served = serve(photos.path, [folder])
    assert served.wait_for("indexing")["images"] == 6
    more = save_picture(tmp_path / "more" / "a.jpg", 10).parent
    served.as_owner("/indexed-folders", folder=str(more)).raise_for_status()
    served.wait_for("indexing")
    save_picture(more / "b.jpg", 11)
    save_picture(folder / "c.jpg", 12)
    wait_until(lambda: served.api.get("/activity").json()["images"] == 9)
    assert not served.wait_for("indexing")["indexing_elsewhere"]
