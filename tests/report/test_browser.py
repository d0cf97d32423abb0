"""What Chromium makes of a report, at the widths of a desktop and of a phone."""

from dataclasses import replace

import pytest
from browser import NAMES, chromium, marked_up_run, overflows, tab

from wsne_dgl.report.page import render

CLUSTER_NAMES = ["<u>one</script>", "<!--two"]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    path = tmp_path_factory.mktemp("browser") / "report.html"
    path.write_text(render(replace(marked_up_run(), names=CLUSTER_NAMES), "<u>run"), encoding="utf-8")
    with chromium() as browser, tab(browser, path.as_uri()) as page:
        yield page


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def test_users_text_stays_text(page):
    assert page.title() == "<u>run · wsne report"
    assert sorted(texts(page, "#member-rows td:nth-child(2) bdi:first-child")) == sorted(NAMES)
    assert sorted(texts(page, ".size bdi")) == sorted(texts(page, "#map text")) == sorted(CLUSTER_NAMES)
    assert sorted(texts(page, ".telling bdi")) == ["<b>side</b> = <i>left", "<b>side</b> = <i>right"]
    assert "features from categories: <b>side</b>" in texts(page, "#input li")
    assert texts(page, "#broken td") == [f"{NAMES[0]} <i>left cannot link {NAMES[2]} <i>left", " = ".join(NAMES[:3])]
    assert page.locator("img, i, u, link, [src], [href]").count() == 0


def test_members_are_listed_by_cluster_and_found_by_their_text(page):
    page.locator("[data-list]").first.click()
    assert page.locator("#member-rows tr").count() == 12
    page.fill("#member-cluster", "")
    page.fill("#member-query", "RIGHT n2")
    assert sorted(texts(page, "#member-rows td:nth-child(2) bdi:first-child")) == ["n20", "n21", "n22", "n23"]
    page.fill("#member-query", "")


def test_pointing_at_a_cluster_dims_the_others_on_the_map(page):
    page.add_style_tag(content="* { transition: none !important }")
    page.locator("#clusters li").nth(1).hover()
    other, chosen = page.locator(".dots").evaluate_all("all => all.map((dots) => +getComputedStyle(dots).opacity)")
    assert other < 0.5 and chosen == 1


def test_the_settings_are_folded_away_and_nothing_overflows(page):
    assert not page.is_visible("#settings")
    page.click("summary")
    assert page.is_visible("#settings") and not overflows(page, 1280) and not overflows(page, 360)
