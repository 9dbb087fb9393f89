"""From a model's reply to a child program."""

import contextlib
import json
import re
import textwrap
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from discover.edits.blocks import BadEdit, confine, marker, split_lines
from discover.edits.diffs import apply_edits, parse_edits
from discover.records import Reply
from discover.task import MAX_PROGRAM_CHARS
from discover.text import excerpt

MAX_REPLY_CHARS = 1_000_000
INTENT_CHARS = 240

_THOUGHT = re.compile(r"\s*<(think|thinking|reasoning)>")
_THOUGHT_END = re.compile(r"^</think>$", re.MULTILINE)  # some chat templates write the opening tag themselves
_CODE_BEGINS = re.compile(r"```|~~~|<{4}|^[#*` ]{0,8}FILE:", re.MULTILINE)
_FENCE = re.compile(r"(?:[^`\n]*[:.>] ?)?(?P<bar>`{3,}+|~{3,}+(?=\w))(?P<label>[^`\n]{0,200})\n?")


@dataclass
class _Fence:
    indent: int
    bar: str
    label: str
    lines: list[str] = field(default_factory=list)

    def closed_by(self, line: str) -> bool:
        bar = line.strip()
        shallow = len(line) - len(line.lstrip()) < self.indent + 4  # a deeper one is part of the program
        return shallow and bar.startswith(self.bar) and len(set(bar)) == 1

    @property
    def text(self) -> str:
        return "".join(line.removeprefix(" " * self.indent) for line in self.lines)


def apply_reply(parent: str | None, reply: Reply, labels: Collection[str]) -> str:
    return apply_answer(parent, answer_in(reply), labels)


def apply_answer(parent: str | None, answer: str, labels: Collection[str]) -> str:
    """Read it as edits or as a whole program, whichever was asked for. `labels` name the language."""
    if parent is not None and (edits := parse_edits(answer)):
        child = confine(parent, apply_edits(parent, edits))
    else:
        child = confine(parent or "", _program_in(answer, labels), may_omit=True)
    if len(child) > MAX_PROGRAM_CHARS:
        raise BadEdit(f"The program is over the limit of {MAX_PROGRAM_CHARS:,} characters.")
    if not child.strip():
        raise BadEdit("The edit leaves an empty program.")
    return child


def answer_in(reply: Reply) -> str:
    """The text of a complete reply, less its reasoning."""
    if reply.fault:
        raise BadEdit(reply.fault)
    if len(reply.text) > MAX_REPLY_CHARS:
        raise BadEdit(f"The reply is over the limit of {MAX_REPLY_CHARS:,} characters.")
    text = re.sub(r"\r\n?", "\n", reply.text)
    if opened := _THOUGHT.match(text):
        _, closed, answer = text.partition(f"</{opened.group(1)}>")
        if not closed:
            raise BadEdit("The reply was cut off while still reasoning. Reason more briefly.")
        return answer
    return _THOUGHT_END.split(text, maxsplit=1)[-1]


def answer_or_nothing(reply: Reply) -> str:
    try:
        return answer_in(reply)
    except BadEdit:
        return ""


def intent_of(answer: str) -> str:
    """What it says before its first edit or fence, in one line."""
    prose = _CODE_BEGINS.split(answer, maxsplit=1)[0]
    return textwrap.shorten(excerpt(prose[: 4 * INTENT_CHARS]), INTENT_CHARS, placeholder=" ...")


def json_in(answer: str) -> Any:
    """The first JSON object, or list of objects, whatever prose or fence is around it. None if there is none."""
    for start in islice(re.finditer(r'\{\s*"|\[\s*\{', answer), 20):
        with contextlib.suppress(ValueError, RecursionError):
            found = json.JSONDecoder(strict=False).raw_decode(answer, start.start())[0]
            json.dumps(found, ensure_ascii=False).encode()  # half of a surrogate pair could not be stored
            return found
    return None


def _program_in(answer: str, labels: Collection[str]) -> str:
    """Replies also fence usage examples, output and drafts. Take the last fence that looks like the program."""
    fences = _fences(answer)
    if not fences:
        raise BadEdit("The reply holds no edit and no fenced program. Answer in the format asked for.")
    marked = [fence for fence in fences if any(map(marker, fence.lines))]
    named = [fence for fence in fences if fence.label in labels]
    bare = [fence for fence in fences if not fence.label]
    likely = marked or named or bare or fences
    if likely[-1].label in {"diff", "patch"} - set(labels):
        raise BadEdit("The reply holds a unified diff, which is not applied. Answer in the format asked for.")
    longest = max(len(fence.text) for fence in likely)
    return [fence.text for fence in likely if marked or 2 * len(fence.text) >= longest][-1]


def _fences(answer: str) -> list[_Fence]:
    fences: list[_Fence] = []
    current = None
    for line in split_lines(answer):
        if current and current.closed_by(line):
            fences.append(current)
            current = None
        elif current:
            current.lines.append(line)
        elif found := _FENCE.fullmatch(line.lstrip(" \t")):
            label = re.split(r"[\s:{]", found["label"].strip().lower())[0]
            current = _Fence(len(line) - len(line.lstrip(" \t")), found["bar"], label)
    if current:
        raise BadEdit("The reply was cut off: its last code fence is never closed.")
    return fences
