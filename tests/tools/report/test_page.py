"""The page, in a headless browser."""

import html
import json
import os
import re
import subprocess
from dataclasses import replace

import pytest

from clangpass.tools.report.data import KernelReport, Report, Timing
from clangpass.tools.report.html import render
from tests.driver.tools import needs

pytestmark = [needs("chromium"), pytest.mark.xdist_group("report")]
QUIET = "gpu quic background-networking component-update sync breakpad crash-reporter domain-reliability"


def in_browser(page, body, width=1400):
    """The value of an asynchronous function's body, run in a frame of that width."""
    probe = f"""<script>(async () => {{
      const open = async name => {{
        [...document.querySelectorAll("#kernels a")].find(each => each.textContent === name).click();
        await new Promise(done => setTimeout(done, 50));
        return document.getElementById("panel");
      }};
      const names = () => [...document.querySelectorAll("#kernels tbody tr:not([hidden]) a")].map(a => a.textContent);
      const result = await (async () => {{ {body} }})().catch(String);
      document.documentElement.textContent = "RESULT" + JSON.stringify(result);
    }})()</script>"""
    copy = page.with_name("probed.html")
    copy.write_text(page.read_text() + probe)
    flags = ["--headless", "--no-first-run", *(f"--disable-{each}" for each in QUIET.split())]
    flags += [f"--user-data-dir={page.parent}/browser", f"--window-size={width},900", "--virtual-time-budget=5000"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    done = subprocess.run(
        ["chromium", *flags, "--dump-dom", copy.as_uri()], capture_output=True, text=True, timeout=300
    )
    return json.loads(html.unescape(re.search("RESULT(.*)</html>", done.stdout)[1]))


@pytest.fixture(scope="module")
def page(built):
    built.command("kernels.cu", "--run", "./app", "-o", "pages/report.html")
    return built.folder / "pages" / "report.html"


def test_it_sorts_filters_and_shows_source_as_text(page):
    found = in_browser(
        page,
        """const seen = {first: names()}, heading = document.querySelector("#kernels th button");
        heading.click(); seen.rising = names();
        heading.click(); seen.falling = names();
        const filter = document.getElementById("filter");
        filter.value = "SPECIAL"; filter.dispatchEvent(new Event("input")); seen.filtered = names();
        seen.refused = (await open("timed")).querySelector(".refused").textContent;
        const panel = await open("saxpy");
        seen.source = panel.querySelector(".code").textContent;
        seen.keywords = [...panel.querySelectorAll(".code span")].filter(each => each.textContent === "if").length;
        seen.images = [...panel.querySelectorAll("img")].map(each => [each.naturalWidth, each.naturalHeight]);
        const [left, right] = [...panel.querySelectorAll(".code")].map(each => each.getBoundingClientRect());
        seen.sideBySide = left.right < right.left;
        return {...seen, title: document.title, requests: performance.getEntriesByType("resource").length};""",
    )
    assert found["first"][:2] == ["nested", "saxpy"]
    assert found["rising"] == found["falling"][::-1] == ["nested", "saxpy", "timed", "unemulated"]
    assert (found["filtered"], "clock64()" in found["refused"]) == (["timed"], True)
    assert """</script><img src=x onerror="document.title='injected'"> & {{ 7 * 7 }}""" in found["source"]
    assert (found["title"], found["requests"], found["sideBySide"]) == ("clangpass report", 0, True)
    assert found["keywords"] > 0
    assert {tuple(each) for each in found["images"]} == {(132, 8)}


def test_a_narrow_window_does_not_scroll_sideways(page):
    body = 'await open("saxpy"); return document.documentElement.scrollWidth - innerWidth;'
    assert in_browser(page, body, width=500) <= 0


def test_only_measured_times_look_measured_and_500_kernels_build_one_panel(tmp_path):
    kernel = KernelReport(
        "k", "<b>a.cu", 1, text="int x;\n" * 30, text_line=1, twin_text="int y;\n" * 30, predicted=1.5
    )
    kernels = [replace(kernel, name=f"k<{number}>") for number in range(500)]
    for each, clock in zip(kernels, ("measured", "estimated"), strict=False):
        each.timings = [Timing("a card", clock, "<<<1, 1>>>", 10, {"block:2": 1.25}, None)]
    (tmp_path / "report.html").write_text(render(Report(kernels, [])))
    found = in_browser(
        tmp_path / "report.html",
        """const style = span => [span.textContent, getComputedStyle(span).fontStyle];
        const look = row => [...row.querySelectorAll("span")].map(style);
        const rows = [...document.querySelectorAll("#kernels tbody tr")].slice(0, 2).map(look);
        const title = (await open("k<499>")).querySelector("h2").textContent;
        return {rows, title, elements: document.querySelectorAll("*").length};""",
    )
    assert found["rows"] == [
        [["≈ 1.50\xd7", "italic"], ["1.25\xd7", "normal"]],
        [["≈ 1.50\xd7", "italic"], ["≈ 1.25\xd7", "italic"]],
    ]
    assert found["title"] == "k<499> <b>a.cu:1"
    assert found["elements"] < 500 * 15
