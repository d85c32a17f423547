"""What the page says about one kernel, in a browser."""

import re
from dataclasses import replace

import pytest

from clangpass.records.decision import Decision
from clangpass.records.variant import Variant
from clangpass.tools.compiles import Compile
from clangpass.tools.report.data import KernelReport
from clangpass.tools.report.next_steps import Commands
from clangpass.tools.report.static import static_report
from tests.driver.tools import needs

pytestmark = [needs("chromium"), pytest.mark.xdist_group("report page")]
ACCESSES = ".accesses tr:has(td)"


@pytest.fixture(scope="module")
def run_page(sample):
    sample.build(force="thread:4,remap")
    sample.command("page.cu", "--run", "./app", "-o", "pages/run.html", force="thread:4,remap")
    return sample.folder / "pages" / "run.html"


def test_an_access_has_its_line_its_sectors_its_cause_and_what_the_twin_does(browser, page, sample):
    browser.visit(page, "#by_rows")
    line = sample.line("out[row * cols")
    for row, access in zip(browser.texts(ACCESSES), ("load from in", "store to out"), strict=True):
        shape = rf"{access} line {line} (\S+) / (\S+) lanes are a row apart \d+ bytes mends it (\S+) touched"
        touched, needed, after = (int(each.replace(",", "")) for each in re.fullmatch(shape, row).groups())
        assert touched == 4 * needed == 4 * after
    assert "Let threadIdx.x run along the row" in browser.text(".accesses")
    browser.visit(page, "#masses")
    assert re.search(
        r"particles .* a struct apart 32 bytes (does not mend it|touches more)", browser.texts(ACCESSES)[0]
    )
    browser.visit(page, "#mixed")
    assert "indexed by data" in next(each for each in browser.texts(ACCESSES) if "table" in each)


def test_a_run_counts_the_programs_own_accesses(browser, run_page, sample):
    browser.visit(run_page, "#by_rows")
    line = sample.line("out[row * cols")
    assert browser.texts(ACCESSES)[0] == (
        f"load from in line {line} 4,096 / 512 lanes are a row apart 256 bytes mends it 512 touched"
    )
    browser.visit(run_page, "#mixed")
    first = sample.line("table[index[i]]")
    columns = (browser.texts(f"{ACCESSES} td:nth-child({number})") for number in (1, 2, 3))
    found = {access: rest for access, *rest in zip(*columns, strict=True)}
    assert found.pop(f"load from table line {first + 2}")[1] == "scattered"
    assert found == {
        f"load from index line {first}": ["32 / 32", "none"],
        f"load from table line {first}": ["256 / 32", "indexed by data"],
        f"load from rgb line {first + 1}": ["96 / 32", "lanes are elements apart 12 bytes"],
        f"load from shifted line {first + 1}": ["40 / 32", "misaligned"],
        f"store to out line {first + 3}": ["32 / 32", "none"],
        f"store to out line {first + 4}": ["32 / 16", "idle lanes"],
    }


def test_the_tiled_product_opens_on_the_body_of_the_twin_whose_gain_is_quoted(browser, page, sample_kernels):
    tiled = sample_kernels["tiled"]
    quoted = Variant.parse(re.search(r"x for (\S+) at", tiled.verdict)[1])
    browser.visit(page, "#tiled")
    assert browser.value("document.querySelector(':checked').value") == str(quoted)
    code, (box,) = browser.text(".twin"), browser.boxes(".twin")
    assert (
        code.index(quoted.identifier)
        < code.index("__shared__")
        < code.index("__syncthreads")
        < code.index("__global__")
    )
    assert (code.count("__global__"), box["height"] > 30 * 18) == (1, True)
    assert re.fullmatch(r"Each thread does the work of \d+ threads.*fewer shared loads.*\.", browser.text(".change"))
    (original,) = browser.boxes(".original")
    assert original["right"] < box["left"]

    other = Variant.parse(tiled.twins[-1].variant)
    browser.click(".choices label", str(other))
    assert other != quoted
    assert re.findall(r"__global__ void tiled_clangpass_(\w+)", browser.text(".twin")) == [other.identifier]
    assert browser.text(".change").startswith(tiled.twins[-1].change)
    assert (browser.texts(".accesses th")[-1], browser.texts(".counts th.number")) == (
        f"Twin {other}",
        ["original", str(other)],
    )


def test_a_refusal_points_at_the_construct_in_its_own_file(browser, page, sample):
    browser.visit(page, "#counted")
    assert browser.text(".fault").startswith(f"page.cu:{sample.line('static int count')} static int count;")
    assert ("static int count" in browser.text(".refused"), browser.text(".pointer")) == (True, "↑ static-local")
    assert browser.text(".typed") == "clangpass analyze page.cu -- -arch=sm_90 -lineinfo"
    browser.visit(page, "#timed")
    assert "stamp.cuh:4 return clock64();" in browser.texts(".fault")
    assert not any("__global__" in each for each in browser.texts(".refused"))


def test_a_gain_is_one_figure_in_one_spelling_and_has_its_launch(browser, page_of):
    """Rounded to 1.775 and then again, this one would lose its last digit."""
    twin = Variant.parse("block:4")
    decision = Decision("k", "a.cu", 1, "model", variants=[twin], scores={"block:4": 1.7752}, scored_variant=twin)
    decision.by_waves, decision.scored_launch = (
        {"block:4": [*[1.1] * 6, 1.775, 1.1]},
        "9 blocks of 64 threads on a card",
    )
    idle = replace(decision, variants=[], scores={"block:4": 1.01}, scored_variant=None)
    commands = Commands(Compile("a.cu", []), ("a.cu",), ())
    browser.visit(page_of(static_report("k", "", each, commands, []) for each in (decision, idle)))
    assert browser.texts("#the-kernels td:nth-child(2)") == ["≈ 1.78x at 9 blocks of 64 threads on a card", ""]
    assert re.findall(r"(?:≈ )?1\.7\d*.", browser.text("body")) == ["≈ 1.78x"] * 3
    assert browser.value("getComputedStyle(document.querySelector('.verdict span')).fontStyle") == "italic"


def test_words_are_explained_where_they_stand(browser, page, run_page):
    browser.visit(page, "#tiled")
    assert any(each.startswith("load rounds times that a thread waited") for each in browser.texts(".counts th"))
    assert "A wave is" in browser.text(".predictions")
    assert "each is a lane" in browser.text(".accesses")
    for each, name in ((page, "#tiled"), (page, "#masses"), (page, "#counted"), (run_page, "#mixed")):
        browser.visit(each, name)
        assert all(browser.texts("#the-panel [data-words]"))


def test_only_a_launch_that_fills_the_gpu_gets_a_map_of_its_traffic(browser, page, run_page):
    browser.visit(run_page, "#saxpy")
    assert browser.value("[...document.images].map(each => [each.naturalWidth, each.naturalHeight])") == [[132, 8]]
    assert re.search(r'pattern "split"\. Each SM uses one half.* An SM is', browser.text(".traffic"))
    browser.visit(run_page, "#mixed")
    assert (browser.boxes("img"), "too small for a map" in browser.text(".traffic")) == ([], True)
    browser.visit(page, "#saxpy")
    assert (browser.boxes("img"), "only under --run" in browser.text(".traffic")) == ([], True)


def test_the_users_text_stays_text_and_the_page_asks_for_no_file(browser, page_of, sample_kernels):
    markup = "\"'><img src=x onerror=document.title=1>"
    strange = KernelReport(markup, markup, 1, f"left alone: {markup} 1.25x", notes=[markup], reason=markup)
    browser.visit(page_of([*sample_kernels.values(), strange]))
    for name, selector, text in (
        ("saxpy", ".original", """</script><img src=x onerror="document.title='injected'"> & {{ 7 * 7 }}"""),
        ("counted", ".fault", "<img src=x onerror="),
        (markup, ".verdict", f"{markup} ≈ 1.25x"),
    ):
        browser.click("#the-kernels a", name)
        assert (text in browser.text(selector), browser.value("document.images.length")) == (True, 0)
    assert browser.value("[document.title, performance.getEntriesByType('resource')]") == ["clangpass report", []]
