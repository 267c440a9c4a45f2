"""Every relative link in the Markdown files leads to a file that exists, and to a heading that it has."""

import re
from collections import Counter

import pytest
from bench import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "fixtures/README.md"]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    """As GitHub makes them: without punctuation, and with a number on each repeat."""
    headings = re.findall(r"(?m)^#+ +(.*?) *$", prose(page))
    counts = Counter(re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{anchor}-{repeat}" if repeat else anchor for anchor, count in counts.items() for repeat in range(count)}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        file = page.parent / path if path else page
        if not file.exists() or (anchor and anchor not in anchors(file)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    assert broken_links(page) == []


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]+)", (ROOT / "README.md").read_text()))

    assert {str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md")} - linked == set()


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# The vendor's `files`\n```sh\n# comment\n```\n"
        "[a](#the-vendors-files) [b](a.md) [c](https://docs.example/c.md) [d](b.md) [e](a.md#comment)"
    )

    assert broken_links(page) == ["b.md", "a.md#comment"]
