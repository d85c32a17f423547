"""The page's list of kernels, in a browser: its layout, its filter, and the links to its rows."""

from dataclasses import replace

import pytest

from clangpass.tools.report.data import KernelReport
from tests.driver.tools import needs

pytestmark = [needs("chromium"), pytest.mark.xdist_group("report page")]
NAMES, HEADINGS, TITLE = "#the-kernels a", "#the-kernels th", "#the-panel h2"
FILTER, MATCHES = "#the-filter", "#the-matches"
DEEP = "/home/someone/projects/simulation/third_party/solvers/src/cuda/kernels_of_the_pressure_solver.cu"


def shown(browser):
    return browser.text(TITLE).split()[0]


def is_in_view(browser, selector):
    (box,) = browser.boxes(selector)
    return box["top"] >= 0 and box["bottom"] <= browser.value("innerHeight")


@pytest.mark.parametrize("width", [390, 768, 1024])
def test_name_and_gain_are_in_view_together(width, browser, page_of, sample_kernels):
    long_name = replace(sample_kernels["by_rows"], name="solver::" + "a_kernel_with_a_long_name" * 3 + "<float, 16>")
    browser.visit(page_of(replace(each, file=DEEP) for each in (long_name, *sample_kernels.values())), width=width)
    names, gains = browser.boxes(NAMES), browser.boxes("#the-kernels .estimated")
    assert len(gains) > 2
    assert all(box["left"] >= 0 and box["right"] <= width for box in (*names, *gains))
    assert abs(names[0]["top"] - gains[0]["top"]) < 5
    assert browser.value("(list => list.scrollWidth - list.clientWidth)(document.getElementById('the-list'))") == 0
    assert "third_party" not in browser.text("#the-list")
    for name in ("tiled", "by_rows", "timed"):
        browser.click(NAMES, name)
        assert browser.value("document.documentElement.scrollWidth") <= width


def test_no_column_is_empty(browser, page_of):
    browser.visit(page_of([KernelReport("k", "a.cu", 1, reason="no-gain")]))
    assert browser.texts(HEADINGS) == ["Kernel", "Twins, or why none"]


def test_sorting_finds_the_kernels_that_waste_most_sectors(browser, page):
    browser.visit(page)
    browser.click(f"{HEADINGS} button", "Sectors touched / needed")
    assert browser.texts(NAMES)[:2] == ["masses", "by_rows"]
    cells = dict(zip(browser.texts(NAMES), browser.texts("#the-kernels td:nth-child(3)"), strict=True))
    assert (cells["masses"], cells["by_rows"], cells["saxpy"]) == ("4.5 a struct apart", "4.0 a row apart", "1.0")
    browser.click(f"{HEADINGS} button", "Kernel")
    assert browser.texts(NAMES) == sorted(cells)
    browser.click(f"{HEADINGS} button", "Kernel")
    assert browser.texts(NAMES) == sorted(cells, reverse=True)


@pytest.mark.parametrize(
    ("typed", "names", "message"),
    [
        ("saxpy ", ["saxpy"], "1 of 8 kernels"),
        ("no gain", ["slow"], "1 of 8 kernels"),
        (" SPECIAL-register", ["timed"], "1 of 8 kernels"),
        ("struct apart", ["masses"], "1 of 8 kernels"),
        ("saxpy other.cu", [], "No kernel matches."),
    ],
)
def test_the_filter_matches_or_says_so(typed, names, message, browser, page_of, sample_kernels):
    browser.visit(page_of([*sample_kernels.values(), KernelReport("slow", "other.cu", 1, reason="no-gain")]))
    browser.click(FILTER)
    browser.type(typed)
    assert (browser.texts(NAMES), browser.text(MATCHES)) == (names, message)


@pytest.mark.parametrize("away_and_back", ["location.href = 'other.html'", "location.reload()"])
def test_the_filter_and_the_list_agree_on_a_return(away_and_back, browser, page):
    page.with_name("other.html").write_text("<script>onload = () => setTimeout(() => history.back())</script>")
    browser.visit(page)
    browser.click(FILTER)
    browser.type("tiled")
    browser.click(NAMES, "tiled")
    browser.value(f"window.hasStayed = true; onpagehide = () => window.hasStayed = false; {away_and_back}")
    browser.wait_for("!window.hasStayed && !!document.querySelector('#the-panel h2')")
    assert (browser.value(f"document.querySelector('{FILTER}').value"), browser.texts(NAMES)) == ("tiled", ["tiled"])


def test_a_link_outlasts_the_kernels_around_it(browser, page_of, sample_kernels):
    browser.visit(page_of(sample_kernels.values()))
    browser.click(NAMES, "saxpy")
    assert browser.value("location.hash") == "#saxpy"
    browser.visit(page_of([KernelReport("added"), *sample_kernels.values()]), "#saxpy")
    assert (shown(browser), browser.text("[aria-current] a")) == ("saxpy", "saxpy")


@pytest.mark.parametrize(("link", "name"), [("#k2", "k2"), ("#%3Cb%3Egone", "<b>gone"), ("#100%", "100%")])
def test_a_link_to_no_kernel_says_so(link, name, browser, page):
    browser.visit(page, link)
    assert (browser.text(TITLE), browser.texts("[aria-current]")) == (f"No such kernel: {name}", [])


def test_namesakes_each_have_a_link_and_their_name_offers_a_choice(browser, page_of):
    kernels = [
        KernelReport("add", "a/one.cu", 1),
        KernelReport("add", "b/one.cu", 2),
        KernelReport("add", "two.cu", 3, signature="add(int*)"),
        KernelReport("add", "two.cu", 4, signature="add(float*)"),
        KernelReport("n::pair<int, 2>", "two.cu", 5),
        *(KernelReport("twice", "two.cu", line) for line in (6, 7)),
    ]
    page = page_of(kernels)
    browser.visit(page)
    for kernel, link in zip(
        kernels, browser.value(f"[...document.querySelectorAll('{NAMES}')].map(a => a.hash)"), strict=True
    ):
        browser.visit(page, link)
        assert browser.text(TITLE) == f"{kernel.name} {kernel.file}:{kernel.line}"
    browser.visit(page, "#pair")
    assert browser.text(TITLE) == "n::pair<int, 2> two.cu:5"
    browser.visit(page, "#add")
    assert browser.text(TITLE) == "4 kernels are called add"
    browser.click("#the-panel a", "add@b/one.cu")
    assert browser.text(TITLE) == "add b/one.cu:2"


@pytest.mark.parametrize("width", [390, 1400])
def test_the_chosen_kernel_comes_into_view_and_takes_the_focus(width, browser, page):
    def is_chosen(name):
        has_focus = browser.value(f"document.activeElement.matches('{TITLE}')")
        return has_focus and shown(browser) == name and is_in_view(browser, TITLE) and is_in_view(browser, ".verdict")

    browser.visit(page, "#tiled", width, height=500)
    assert is_chosen("tiled")
    for _ in range(2):
        browser.click(NAMES, "masses")
        assert is_chosen("masses")
    browser.press("Tab")
    browser.press("Enter")
    assert (browser.value("document.activeElement.hash"), is_in_view(browser, "[aria-current] a")) == ("#masses", True)
    browser.press("Tab")
    browser.press("Enter")
    assert is_chosen("mixed")
    browser.value("history.back()")
    browser.wait_for(f"document.querySelector('{TITLE}').textContent.startsWith('masses')")
    assert is_chosen("masses")


def test_500_kernels_take_under_5_megabytes_and_build_one_panel(browser, page_of, sample_kernels):
    """Each is packed by itself, so repeating these saves nothing."""
    largest = [sample_kernels[name] for name in ("tiled", "by_rows", "saxpy", "masses")]
    assert all(each.twins and each.dynamic for each in largest)
    page = page_of(replace(largest[number % 4], name=f"k<{number}>") for number in range(500))
    assert page.stat().st_size < 5_000_000
    browser.visit(page, "#k<496>")
    assert (shown(browser), "__syncthreads" in browser.text(".twin")) == ("k<496>", True)
    assert browser.value("document.querySelectorAll('*').length") < 500 * 20
    browser.click(".back")
    assert is_in_view(browser, "[aria-current] a")
