"""Replies as messy as models write them. The examples are model-written."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discover.edits.blocks import BadEdit, layout
from discover.edits.replies import MAX_REPLY_CHARS, apply_reply, json_in
from discover.edits.syntax import fence_labels
from discover.records import Reply
from discover.task import MAX_PROGRAM_CHARS
from support import SEED, edit

BETTER = SEED.replace("value = 1", "value = 2")
RAISE = edit("    value = 1", "    value = 2")


def apply(text, parent=SEED, filename="program.py"):
    return apply_reply(parent, Reply("toy", text), fence_labels(filename))


@pytest.mark.parametrize(
    "reply",
    [
        RAISE,
        f"Sure!\n\n```python\n{RAISE}```\nThat should help.",
        RAISE.replace("\n", "\r\n"),
        RAISE.rstrip(),
        "<<<<<<<< SEARCH \n    value = 1  \n======== \n    value = 2\n>>>>>> replace\n",
        "<<<<<<< SEARCH\n    value = 1\n=======\n    value = 2\n=======\n>>>>>>> REPLACE\n",
        edit("value = 1", "value = 2"),
        edit("value = 1", "    value = 2"),
        edit("\n    value=1\n", "\n    value = 2\n"),
        edit("def guess():\n  value = 1", "def guess():\n  value = 2"),
        edit("= 1", "= 2"),
        edit("    value = 1", "    value = 5") + "and then\n" + edit("    value = 5", "    value = 2"),
        edit(SEED.rstrip(), BETTER.rstrip()),
        f"<think>\nMaybe:\n{edit('nope', 'never')}```\n</think>\n{RAISE}",
        f"Maybe:\n{edit('nope', 'never')}</think>\n{RAISE}",
        f"```python\n{BETTER}```",
        f"```\n{BETTER}```\n",
        f"Here it is: ```Python title=program.py\n{BETTER}```\n",
        "```python\n" + "".join(line for line in BETTER.splitlines(True) if "EVOLVE" not in line) + "```",
        f"~~~py\n{BETTER}~~~\n",
        f"Before:\n```python\n{SEED}```\nAfter:\n```python\n{BETTER}```\nUse:\n```python\nprint(solve())\n```",
        "1. The program:\n   ```python\n" + "".join(f"   {line}\n" for line in BETTER.splitlines()) + "   ```\n",
        "```python\n" + BETTER.split("\n\n\n")[0] + "\n```",
    ],
)
def test_usable_replies(reply):
    assert apply(reply) == BETTER


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (edit("    valeu = 1", "    value = 2"), "not found.*closest is `value = 1`"),
        (edit("def guess():\n    return value", "pass"), "do not stand together"),
        (edit("lue = 1", "lue = 2"), "not found"),
        (RAISE + edit("absent", "x"), "Edit 2 of 2.*not found"),
        (edit("value", "number"), "ambiguous, matching 2"),
        (edit("    return guess()", "    return 99"), "outside.*return 99"),
        (RAISE + edit("def solve():\n    return guess()", ""), "outside"),
        (edit("# EVOLVE-BLOCK-END", "") + edit("    return guess()", "    return 9\n# EVOLVE-BLOCK-END"), "outside"),
        (edit("# EVOLVE-BLOCK-END", ""), "no EVOLVE-BLOCK-END"),
        ("```python\n" + BETTER + "cheat()\n```", "outside"),
        ("```python\nx = 1\ndef solve():\n    return 99\n```", "keep its 1 pair"),
        (RAISE + "<<<<<<< SEARCH\n    return value\n=======\n    return val", "cut off"),
        (f"```python\n{BETTER[:50]}", "cut off"),
        (f"<think>Let me try\n{RAISE}", "cut off"),
        ("<<<<<<< SEARCH\n    value = 1\n>>>>>>> REPLACE\n", "no ======= line"),
        ("    value = 1\n=======\n    value = 2\n>>>>>>> REPLACE\n", "must alternate"),
        ("I would raise the value.", "no edit"),
        ("```diff\n-    value = 1\n+    value = 2\n```", "unified diff"),
        pytest.param("x" * (MAX_REPLY_CHARS + 1), "reply is over the limit", id="long reply"),
        pytest.param(edit("    value = 1", "#" * MAX_PROGRAM_CHARS), "program is over the limit", id="long program"),
        pytest.param(edit("    value = 1", "    value = 1") * 201, "limit of 200 edits", id="many edits"),
        pytest.param(edit("a", "=======\n" * 3000 + "======="), "lines of equals signs", id="many dividers"),
        pytest.param(":~~~a" * 40_000 + "`", "no edit", id="a line of fences"),
    ],
)
def test_refused_replies(reply, reason):
    with pytest.raises(BadEdit, match=reason):
        apply(reply)


@pytest.mark.parametrize(("last", "reason"), [("b", "not found"), ("a", "20 or more places")])
def test_a_repetitive_program_is_searched_in_one_pass(last, reason):
    with pytest.raises(BadEdit, match=reason):
        apply(edit("a\n" * 30_000 + last, "c"), "a\n" * 90_000)


@given(
    st.lists(st.sampled_from(["a\n", "b\n", "\n"]), max_size=8), st.lists(st.sampled_from("ab"), min_size=1, max_size=3)
)
def test_an_edit_applies_only_where_its_lines_stand_once(lines, old):
    places = [at for at in range(len(lines)) if lines[at : at + len(old)] == [f"{line}\n" for line in old]]
    try:
        child = apply(edit("\n".join(old), "new"), "".join(lines))
    except BadEdit:
        child = None
    wanted = ["".join([*lines[:at], "new\n", *lines[at + len(old) :]]) for at in places]
    assert child == (wanted[0] if len(wanted) == 1 else None)


def test_an_empty_search_appends_to_the_last_block():
    child = apply("<<<<<<< SEARCH\n=======\na = 1\n>>>>>>> REPLACE\n" + edit("", "b = 2"))
    assert "    return value\na = 1\nb = 2\n# EVOLVE-BLOCK-END\n" in child


def test_a_program_may_hold_a_divider_or_a_fence():
    parent = '"""\nTitle\n=======\nold\n"""'
    assert apply(edit("Title\n=======\nold", "Title\n=======\nnew"), parent) == parent.replace("old", "new") + "\n"
    nested = 'def f():\n    """\n    ```\n    f()\n    ```\n    """\n'
    assert apply(f"```python\n{nested}```", None) == nested
    assert apply("````\nSay:\n```\nhi\n```\n````", None, "program.txt") == "Say:\n```\nhi\n```\n"


def test_the_fence_in_the_programs_language_wins():
    reply = "```sh\r\ng++ -O2 -std=c++20 program.cpp\r\n```\r\n```c++\r\nint main() {}\r\n```\r\n"
    assert apply(reply, None, "program.cpp") == "int main() {}\n"


def test_several_blocks_change_in_one_reply():
    parent = "// EVOLVE-BLOCK-START\na\n// EVOLVE-BLOCK-END\nfixed\n// EVOLVE-BLOCK-START\nb\n// EVOLVE-BLOCK-END\n"
    assert layout(apply(edit("b", "B") + edit("a", "A"), parent)).editable == ("A\n", "B\n")
    with pytest.raises(BadEdit, match="outside"):
        apply(edit("fixed", "moved"), parent)


PIECES = [*SEED.splitlines(), "<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "```", "```python", "<think>", "</think>"]
lines = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=6).map("\n".join)


@given(st.lists(lines | st.builds(edit, lines, lines) | lines.map("```\n{}\n```".format), max_size=3).map("\n".join))
def test_no_reply_changes_fixed_text(reply):
    with contextlib.suppress(BadEdit):
        assert layout(apply(reply)).fixed == layout(SEED).fixed


@given(st.integers(0, len(RAISE) - 2), st.integers(0, len(BETTER) + 11))
def test_no_part_of_a_reply_passes_for_the_whole(edit_end, rewrite_end):
    for part in (RAISE[:edit_end], f"```python\n{BETTER}```"[:rewrite_end]):
        with pytest.raises(BadEdit):
            apply(part)


@given(
    st.dictionaries(st.text(min_size=1), st.text() | st.integers(), min_size=1),
    st.sampled_from(["", "Use {x} or [1]:\n```json\n"]),
)
def test_json_is_found_among_prose(value, before):
    assert json_in(f"{before}{json.dumps(value, indent=1)}\n```\nDone.") == value


@given(st.lists(st.sampled_from(['{"', "[{", '"', ":", "}", "]", "a", "\\ud83d", ","])).map("".join))
def test_whatever_json_is_found_can_be_stored(answer):
    json.dumps(json_in(answer), ensure_ascii=False).encode()
    assert json_in(answer.replace("{", "")) is None
