"""EVOLVE-BLOCK markers split a program into fixed and editable text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

# A marker opens its line or follows a comment sign. One in quotes, or named in a sentence, is only text.
_MARKER = re.compile(
    r"""(?:^|[^\w\s"'`]|^\s*["']+\s|^\s*(?:REM|C|dnl)\s)\s*EVOLVE-BLOCK-(START|END)\b""", re.IGNORECASE
)
_MENTION = re.compile("-(?i:BLOCK-(?:START|END))")
_OUTSIDE = "The edit changes text outside the EVOLVE-BLOCK markers, which is fixed"


class BadEdit(Exception):
    """The message is written for the model's next attempt."""


@dataclass(frozen=True)
class Layout:
    """Fixed and editable parts alternate. Marker lines belong to the fixed parts."""

    fixed: tuple[str, ...]
    editable: tuple[str, ...]

    @property
    def marked(self) -> bool:
        return any(self.fixed)

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Where each editable part starts and ends in the program."""
        sizes = (len(part) for pair in zip(self.fixed, self.editable, strict=False) for part in pair)
        ends = list(accumulate(sizes))
        return list(zip(ends[::2], ends[1::2], strict=True))

    def fill(self, editable: tuple[str, ...]) -> str:
        return "".join(fixed + part for fixed, part in zip(self.fixed, (*editable, ""), strict=True))


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves a form feed or U+2028 inside its line."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def marker(line: str) -> str | None:
    """START, END, or None for an ordinary line."""
    found = len(_MENTION.findall(line)) == 1 and _MARKER.search(line)
    return found.group(1).upper() if found else None


def layout(program: str) -> Layout:
    """With no markers, the whole program is editable."""
    cuts: list[int] = []
    for start, end in _mentions(program):
        kind, inside = marker(program[start:end]), len(cuts) % 2 == 1
        if kind == ("START" if inside else "END"):
            number = program.count("\n", 0, start) + 1
            raise BadEdit(f"EVOLVE-BLOCK-{kind} on line {number} is out of turn: START and END must alternate.")
        if kind:
            cuts.append(start if inside else end)
    if len(cuts) % 2:
        raise BadEdit("The last EVOLVE-BLOCK-START has no EVOLVE-BLOCK-END after it.")
    parts = tuple(program[start:end] for start, end in pairwise([0, *cuts, len(program)]))
    return Layout(parts[::2], parts[1::2]) if cuts else Layout(("", ""), parts)


def _mentions(program: str) -> Iterator[tuple[int, int]]:
    """The spans of the lines that may be markers. Searching the whole text is far quicker than trying each line."""
    end = 0
    while found := _MENTION.search(program, end):
        end = program.find("\n", found.end()) + 1 or len(program)
        yield program.rfind("\n", 0, found.start()) + 1, end


def confine(parent: str, child: str, *, may_omit: bool = False) -> str:
    """The child's blocks in the parent's fixed text. `may_omit` lets a rewrite leave out fixed text or markers."""
    old, new = layout(parent), layout(child)
    if not old.marked or old.fixed == new.fixed:
        return child
    if may_omit and not new.marked and (block := _unmarked_block(old, child)) is not None:
        return old.fill((block,))
    if not new.marked or len(new.editable) != len(old.editable):
        raise BadEdit(
            f"The program must keep its {len(old.editable)} pair(s) of EVOLVE-BLOCK lines, and the text outside them."
        )
    for before, after in zip(map(_substance, old.fixed), map(_substance, new.fixed), strict=True):
        if after != before and (after or not may_omit):
            pairs = zip([*after, ""], [*before, ""], strict=False)
            line = next(ours or theirs for ours, theirs in pairs if ours != theirs)
            raise BadEdit(f"{_OUTSIDE}, at: {line.strip()[:200]}")
    return old.fill(new.editable)


def _unmarked_block(parent: Layout, child: str) -> str | None:
    """Models drop the marker lines. A lone block is then whatever stands between the fixed head and tail."""
    if len(parent.editable) > 1:
        return None
    (head, tail), lines = map(_substance, parent.fixed), split_lines(child)
    filled = [i for i, line in enumerate(lines) if line.strip()]
    inner = filled[len(head) : max(len(filled) - len(tail), 0)]
    if (
        not inner
        or _substance("".join(lines[: inner[0]])) != head
        or _substance("".join(lines[inner[-1] + 1 :])) != tail
    ):
        return None
    return "".join(lines[inner[0] : inner[-1] + 1])


def _substance(fixed: str) -> list[str]:
    """Blank lines, trailing spaces and the markers' own spelling may differ: the parent's are restored."""
    return [line.rstrip() for line in split_lines(fixed) if line.strip() and not marker(line)]
