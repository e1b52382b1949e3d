"""The end of a search on the page: the count, and an audit."""

import io

from playwright.sync_api import expect

from tests.web.helpers import button, downloaded, press, ranked, saved


def test_an_audit_is_answered_blind_and_gives_a_report(survey, search, ids, visit):
    page = visit(survey, f"search/{search.key}")
    progress = page.get_by_role("region", name="Progress")
    expect(progress).to_contain_text("too early to count")
    search.mark(yes=[ids[f"north{n}"] for n in range(3)], no=[ids[f"south{n}"] for n in range(9)])
    expect(progress).not_to_contain_text("too early")
    button(page, "Check by an audit").click()
    button(page, "Draw").click()
    expect(page.locator(".tile")).to_have_count(7)
    ranked(page)
    expect(page.locator(".badge.chance")).to_have_count(0)
    press(page, "ynnnnnn")
    saved(page)
    expect(page.get_by_role("region", name="Audit")).to_contain_text("In all4")
    report = io.BytesIO()
    search.write_audit_report(report)
    assert downloaded(page, button(page, "Download the report")).read_bytes() == report.getvalue()
    assert search.accuracy().total.high == 4
