"""What Chromium makes of a report, at the widths of a desktop and of a phone."""

import html
import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest

from wsne_dgl.report.page import write_report
from wsne_dgl.runs.folder import read_run

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")

WIDTHS = (1280, 360)
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--dump-dom"),
]
PROBE = """
function inspect(page) {
  const all = (selector) => [...page.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((part) => part.textContent.trim());
  const inside = (inner, outer) => inner.left >= outer.left && inner.right <= outer.right;
  const fits = (part) => inside(part.getBoundingClientRect(), part.closest("section").getBoundingClientRect());
  page.head.append(Object.assign(page.createElement("style"), {textContent: "* { transition: none !important }"}));
  all("#clusters li")[1].dispatchEvent(new PointerEvent("pointerover", {bubbles: true}));
  return {
    title: page.title,
    dots: texts("circle title"),
    telling: texts(".telling bdi"),
    notes: texts("#input li"),
    broken: texts("#broken td"),
    foreign: all("img, i, u, link, [src], [href]").length,
    scripts: all("script").length,
    width: page.documentElement.scrollWidth,
    overflowing: all("section *:not(title)").filter((part) => !fits(part)).map((part) => part.tagName),
    opacities: all(".dots").map((dots) => Number(getComputedStyle(dots).opacity)),
  };
}
onload = () => {
  const found = [...document.querySelectorAll("iframe")].map((frame) => inspect(frame.contentDocument));
  document.body.innerHTML = `<output>${encodeURIComponent(JSON.stringify(found))}</output>`;
};
"""


@pytest.fixture(scope="module")
def seen(marked_up, tmp_path_factory):
    """The probe's findings by width. Frames give both widths in one start of the browser."""
    page, folder = html.escape(write_report(marked_up).read_text(encoding="utf-8")), tmp_path_factory.mktemp("browser")
    frames = "".join(f'<iframe width="{width}" height="800" srcdoc="{page}"></iframe>' for width in WIDTHS)
    probe = folder / "probe.html"
    probe.write_text(f'<!DOCTYPE html><meta charset="utf-8"><script>{PROBE}</script>{frames}', encoding="utf-8")
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    command = ["chromium", *FLAGS, *sandbox, f"--user-data-dir={folder / 'profile'}", probe.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return dict(zip(WIDTHS, json.loads(unquote(re.findall("<output>(%5B.*)</output>", dom)[0])), strict=True))


def test_users_text_stays_text(seen, marked_up):
    page, ids = seen[1280], read_run(marked_up).ids
    assert page["title"] == "<u>run · wsne report"
    assert sorted(dot.splitlines()[0] for dot in page["dots"]) == sorted(ids)
    assert sorted(page["telling"]) == ["<b>side</b> = <i>left", "<b>side</b> = <i>right"]
    assert "features from categories: <b>side</b>" in page["notes"]
    assert page["broken"] == [f"{ids[0]} cannot link {ids[2]}", " = ".join(ids[:3])]
    assert (page["foreign"], page["scripts"]) == (0, 1)


@pytest.mark.parametrize("width", WIDTHS)
def test_nothing_overflows(seen, width):
    assert seen[width]["width"] <= width and seen[width]["overflowing"] == []


def test_pointing_at_a_cluster_dims_the_others_on_the_map(seen):
    other, chosen = seen[1280]["opacities"]
    assert other < 0.5 and chosen == 1
