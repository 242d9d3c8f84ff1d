"""Each link between the project's pages leads to a file and, where it names one, to a heading."""

import re
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from support import REPOSITORY

PAGES = sorted(
    [
        *REPOSITORY.glob("*.md"),
        *(page for folder in ("docs", "examples", "corpus") for page in (REPOSITORY / folder).rglob("*.md")),
    ]
)


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors_of(page):
    """As GitHub makes them. A heading that is repeated gets a number."""
    tokens, anchors = tokens_of(page), set()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(child.content for child in tokens[index + 1].children)
            anchor = first = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            repeats = 0
            while anchor in anchors:
                repeats += 1
                anchor = f"{first}-{repeats}"
            anchors.add(anchor)
    return anchors


def links_of(page):
    inline = [child for token in tokens_of(page) for child in token.children or ()]
    addresses = [child.attrs.get("href") or child.attrs.get("src") for child in inline]
    return [address for address in addresses if address]


def broken_links(page):
    broken = []
    for address in links_of(page):
        link = urlsplit(unquote(address))
        if link.scheme:
            continue
        target = page.parent / link.path if link.path else page
        names_heading = link.fragment and target.suffix == ".md"
        if not target.exists() or (names_heading and link.fragment not in anchors_of(target)):
            broken.append(address)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(REPOSITORY).as_posix())
def test_every_link_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    (tmp_path / "b.md").write_text("# What `run` does, and why\n# Twice\n# Twice\n")
    (tmp_path / "a.md").write_text(
        "[a](b.md#what-run-does-and-why) [b](b.md#twice-1) [c](https://example.invalid) `[d](code.md)`\n\n"
        "| x |\n|---|\n| [e](b.md#gone) ![f](gone.png) [g](#gone) |\n"
    )
    assert broken_links(tmp_path / "a.md") == ["b.md#gone", "gone.png", "#gone"]
