"""A real browser for the tests of the two pages, and a run whose text is full of markup."""

import shutil
from contextlib import contextmanager
from functools import cache

import numpy as np
import pandas as pd
import pytest

from wsne_dgl import WSNE, Graph

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
NAMES = [
    "<script>document.title = 'ran'</script>",
    "</title></svg><img src=x>",
    "\"quoted\" & 'so' &amp; {{ on }}",
    "long" * 60,
    *(f"n{number}" for number in range(4, 24)),
]


@cache
def marked_up_run():
    """A run on two cliques, with markup in its ids, columns and values, and one contradiction."""
    ids, side = np.array(NAMES), np.arange(len(NAMES)) // 12
    sources, targets = np.nonzero(side[:, None] == side)
    table = pd.DataFrame({"id": ids, "<b>side</b>": np.where(side, "<i>right", "<i>left")})
    model = WSNE(2, steps=5, random_state=0).fit(
        Graph.from_edges(sources, targets, pd.Index(NAMES)),
        features=table,
        must_link=[(NAMES[0], NAMES[1], 5), (NAMES[1], NAMES[2], 5), (NAMES[2], NAMES[3], 5)],
        cannot_link=[(NAMES[0], NAMES[2]), (NAMES[3], NAMES[-1])],
    )
    return model.run_


@contextmanager
def chromium():
    """Skips the test where there is none."""
    path = shutil.which("chromium")
    if path is None:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@contextmanager
def tab(browser, address):
    """A page that must run without an error, and fetch nothing from elsewhere."""
    page, errors, fetched = browser.new_page(viewport={"width": 1280, "height": 800}), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert errors == []
    assert [url for url in fetched if not url.startswith(address.partition("?")[0])] == []


def overflows(page, width):
    """Whether the page, or anything that scrolls in it, scrolls sideways in a window this wide."""
    page.set_viewport_size({"width": width, "height": 800})
    return page.evaluate(
        """[...document.querySelectorAll("html, section, dialog, ol, #pair, .scroller")]
           .some((part) => part.scrollWidth > part.clientWidth + 1)"""
    )
