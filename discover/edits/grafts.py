"""Carries one edit of a program over to another version of it: a three-way merge, word by word."""

import contextlib
import difflib
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

from discover.edits.blocks import BadEdit, layout, split_lines
from discover.records import Files

MAX_PIECES = 1_000  # lines or words, from the first change to the last. More are one change: difflib is quadratic.
_WORD = re.compile(r"-?\d[\w.]*(?:(?<=[eE])[-+]\d+)?|\w+|\s+|.")


class _Change(NamedTuple):
    start: int
    end: int
    text: str

    def clashes(self, other: _Change) -> bool:
        return self[:2] == other[:2] or (self.start < other.end and other.start < self.end)


def graft(base: Files, stock: Files, scion: Files) -> Files:
    """Both `stock` and `scion` came of `base`. Where their changes overlap, the scion's stand."""
    return {
        path: _grafted(base[path], stock.get(path, base[path]), text) if path in base else text
        for path, text in (stock | scion).items()
    }


def _grafted(base: str, stock: str, scion: str) -> str:
    """Block by block: a diff of the whole may pair a fixed line with an editable one."""
    old, theirs, ours = map(layout, (base, stock, scion))
    if old.fixed == theirs.fixed == ours.fixed:
        merged = ours.fill(tuple(map(_merged, old.editable, theirs.editable, ours.editable, strict=True)))
        with contextlib.suppress(BadEdit):
            if layout(merged).fixed == ours.fixed:  # else a block has lost the end of its last line
                return merged
    return scion


def _merged(base: str, stock: str, scion: str) -> str:
    chosen = list(_changes(base, scion))
    starts, ends = [change.start for change in chosen], [change.end for change in chosen]

    def stands(change: _Change) -> bool:
        """Two insertions at one place are both kept."""
        near = chosen[bisect_left(ends, change.start) : bisect_right(starts, change.end)]
        return not any(change == ours or (change.clashes(ours) and not _both_insert(change, ours)) for ours in near)

    others = filter(stands, _changes(base, stock))
    pieces, position = [], 0
    for change in sorted([*others, *chosen], key=lambda change: change[:2]):
        pieces += [base[position : change.start], change.text]
        position = change.end
    return "".join(pieces) + base[position:]


def _both_insert(a: _Change, b: _Change) -> bool:
    return a.start == a.end == b.start == b.end and a.text.endswith("\n") and b.text.endswith("\n")


def _changes(old: str, new: str) -> Iterator[_Change]:
    for passage in _differences(split_lines(old), split_lines(new), 0):
        before, after = _WORD.findall(old[passage.start : passage.end]), _WORD.findall(passage.text)
        if before and after:
            yield from _differences(before, after, passage.start)
        else:
            yield passage


def _differences(old: Sequence[str], new: Sequence[str], start: int) -> Iterator[_Change]:
    if max(len(old), len(new)) > MAX_PIECES:
        head = _shared(old, new)
        start, old, new = start + sum(map(len, old[:head])), old[head:], new[head:]
        tail = _shared(old[::-1], new[::-1])
        old, new = old[: len(old) - tail], new[: len(new) - tail]
    offsets = list(accumulate(map(len, old), initial=start))
    if max(len(old), len(new)) > MAX_PIECES:
        yield _Change(start, offsets[-1], "".join(new))
        return
    for tag, i, j, k, m in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield _Change(offsets[i], offsets[j], "".join(new[k:m]))


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    """The length of their common start."""
    return sum(takewhile(bool, map(str.__eq__, old, new, strict=False)))
