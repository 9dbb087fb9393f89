"""README.md, CONTRIBUTING.md and docs/, read as a Markdown renderer reads them."""

import functools
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
_PROGRAM = re.compile(r"(?:^|&& |-- )(?:\S*python3? -m )?discover ")


@dataclass(frozen=True)
class Page:
    path: Path
    tokens: list

    def blocks(self, language):
        return [token.content for token in self.tokens if token.type == "fence" and token.info == language]

    def _inline(self, *kinds):
        return [child for token in self.tokens for child in token.children or () if child.type in kinds]

    @property
    def spans(self):
        return [child.content for child in self._inline("code_inline")]

    @property
    def links(self):
        return [child.attrs.get("href") or child.attrs["src"] for child in self._inline("link_open", "image")]

    @property
    def anchors(self):
        """As GitHub spells them."""
        titles = [self.tokens[at + 1].content for at, token in enumerate(self.tokens) if token.type == "heading_open"]
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    @property
    def rows(self):
        """Of every table, each by its column's heading."""
        header, cells, rows = [], [], []
        for at, token in enumerate(self.tokens):
            if token.type in ("th_open", "td_open"):
                cells.append(self.tokens[at + 1].content)
            elif token.type == "tr_close":
                if self.tokens[at - 1].type == "th_close":
                    header = cells
                else:
                    rows.append(dict(zip(header, cells, strict=True)))
                cells = []
        return rows

    @property
    def shell_lines(self):
        return [line for block in self.blocks("sh") for line in block.replace("\\\n", " ").splitlines()]

    @property
    def files(self):
        """The Python blocks that start with their file's name."""
        named = (re.match(r"# (\w+\.py)\n", block) for block in self.blocks("python"))
        return {found[1]: found.string for found in named if found}


@functools.cache
def read_page(path):
    return Page(path, MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8")))


def arguments(lines):
    """What follows `discover`, in each line that calls it."""
    return [shlex.split(line[found.end() :], comments=True) for line in lines if (found := _PROGRAM.search(line))]


_PATHS = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = {path.name: read_page(path) for path in _PATHS}
