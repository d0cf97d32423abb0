"""A sitting in Chromium, by keyboard alone."""

from threading import Thread

import pandas as pd
import pytest
from browser import NAMES, chromium, overflows, tab


@pytest.fixture
def page(open_server):
    server = open_server()
    thread = Thread(target=server.serve)
    thread.start()
    try:
        with chromium() as browser, tab(browser, server.address) as page:
            page.wait_for_selector(".node")
            yield page
    finally:
        server.stop()
        thread.join()


def press(page, key, selector, text):
    page.keyboard.press(key)
    page.locator(selector, has_text=text).first.wait_for()


def tab_to(page, selector):
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
            return
    raise AssertionError(f"Tab does not reach {selector}")


def test_a_whole_sitting(page, folder):
    asked = page.locator(".node h3").all_text_contents()
    assert set(asked) < set(NAMES) and page.locator(".field h4").first.text_content() == "<b>side</b>"
    press(page, "u", "#outcome", "Skipped")
    assert page.locator(".node h3").all_text_contents() != asked
    press(page, "z", "#outcome", "Undone")
    assert page.locator(".node h3").all_text_contents() == asked
    same = len({NAMES.index(name) // 12 for name in asked}) == 1
    press(page, "s" if same else "d", "#tally", "1 answer, saved")

    tab_to(page, ".name")
    page.keyboard.type("<u>suds</u>")  # these letters answer nothing while a name is being typed
    page.keyboard.press("Enter")
    press(page, "/", "#members-count", "24 nodes")
    assert not overflows(page, 360)
    page.keyboard.type("n17")
    page.locator("#members-count", has_text="1 node").wait_for()
    tab_to(page, ".move")
    press(page, "Enter", ".destination", "left")
    tab_to(page, ".destination")
    press(page, "Enter", "#members-count", "Moved n17")
    assert page.locator("img, u, .node i").count() == 0 and page.title() == "run · wsne ask"

    page.reload()
    page.locator("#tally", has_text="3 answers").wait_for()
    assert not overflows(page, 360) and not overflows(page, 1280)
    press(page, "f", "#finished[open]", "The clusters are written")
    answers, clusters = pd.read_csv(folder / "answers.csv"), pd.read_csv(folder / "clusters.csv", index_col="node")
    assert answers.iloc[0].tolist() == [*asked, "same" if same else "different"] and answers["source"][1] == "n17"
    assert clusters["cluster"]["n17"] == clusters["cluster"]["n7"] and "<u>suds</u>" in set(clusters["name"])
