"""The manual's links lead somewhere, and a reader can reach every page from the README."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest

from tests.support import ROOT

README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them from headings. A repeated one gets a number."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    texts = (re.sub(r"\]\(.*?\)", "", heading).strip().lower() for heading in headings)
    counts = Counter(re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in texts)
    return {f"{name}-{at}" if at else name for name, count in counts.items() for at in range(count)}


def links(page):
    """Each relative link or image: as it is written, its file and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)[^)]*\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        parts = urlsplit(link)
        if not parts.scheme:
            yield link, (page.parent / unquote(parts.path) if parts.path else page).resolve(), unquote(parts.fragment)


def broken_links(page):
    return [
        link
        for link, file, anchor in links(page)
        if not file.exists() or (anchor and file.suffix == ".md" and anchor not in anchors(file))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    assert broken_links(page) == []


def test_every_page_can_be_reached_from_the_readme():
    unreached, waiting = {page.resolve() for page in PAGES if page != README}, [README]
    while waiting:
        found = unreached & {file for _, file, _ in links(waiting.pop())}
        unreached -= found
        waiting += found
    assert not unreached


def test_broken_links_are_found_outside_code(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "## `a --json`\n[`good`](#a---json) [far](https://example.org/x) `f[i](k)`\n"
        "```sh\n# comment\n[code](no.md)\n```\n[anchor](page.md#comment) ![image](no.png)\n"
    )
    assert broken_links(page) == ["page.md#comment", "no.png"]
