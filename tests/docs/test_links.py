import re
from urllib.parse import unquote, urlsplit

import pytest

from support.manual import PAGES, ROOT, read_page


def _resolves(page, link):
    if (parts := urlsplit(link)).scheme:
        return True
    target = (page.path.parent / unquote(parts.path)).resolve() if parts.path else page.path
    return target.exists() and (not parts.fragment or parts.fragment in read_page(target).anchors)


@pytest.mark.parametrize("name", PAGES)
def test_links_and_their_anchors_resolve(name):
    assert [link for link in PAGES[name].links if not _resolves(PAGES[name], link)] == []


def test_the_readme_lists_every_page():
    assert {f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md")} - set(PAGES["README.md"].links) == set()


def test_the_pages_that_code_and_messages_name_exist():
    sources = [*(ROOT / "discover").rglob("*.py"), *(ROOT / "conf").rglob("*.yaml")]
    named = {name for path in sources for name in re.findall(r"\bdocs/([\w-]+\.md)", path.read_text(encoding="utf-8"))}
    assert named and named - PAGES.keys() == set()


def test_the_scripts_that_pages_run_exist():
    lines = [line for page in PAGES.values() for line in (*page.shell_lines, *page.spans)]
    named = {name for line in lines for name in re.findall(r"(?<![\w/])(?:experiments|\.ci)/[\w/.-]+", line)}
    assert named and [name for name in named if not (ROOT / name).exists()] == []
