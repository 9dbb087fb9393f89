import pytest
from hypothesis import given
from hypothesis import strategies as st

from discover.edits.blocks import BadEdit, confine, layout

STYLES = [
    "# {}",
    "// {}",
    "/* {} */",
    "-- {}",
    "<!-- {} -->",
    "(* {} *)",
    "% {}",
    "; {}",
    "REM {}",
    "' {}",
    "{}",
    "\t#{}",
]


@pytest.mark.parametrize("style", [*STYLES, "# {} (tune this)", "int x; // {}"])
@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_markers_in_any_comment_syntax(style, case):
    start, end = (style.format(case(f"EVOLVE-BLOCK-{word}")) for word in ("START", "END"))
    assert layout(f"a\n{start}\nb\n{end}\nc\n{start}\nd\n{end}").editable == ("b\n", "d\n")


@pytest.mark.parametrize(
    "line",
    ['TAG = "EVOLVE-BLOCK-START"', "# Edit after the EVOLVE-BLOCK-START line", "# EVOLVE-BLOCK-START/EVOLVE-BLOCK-END"],
)
def test_a_mention_is_no_marker(line):
    assert not layout(f"{line}\nx = 1\n").marked


@pytest.mark.parametrize("words", [["START"], ["END"], ["START", "START", "END"], ["START", "END", "END"]])
def test_unbalanced_markers(words):
    with pytest.raises(BadEdit, match="EVOLVE-BLOCK"):
        layout("".join(f"# EVOLVE-BLOCK-{word}\n" for word in words))


text = st.lists(st.sampled_from(["x = 1\n", "\n", "  y\n", "é\u2028z\n", "\x0c\n"]), max_size=4).map("".join)


@given(st.lists(st.tuples(text, text, text), min_size=1, max_size=3))
def test_blocks_change_freely_and_nothing_else_does(parts):
    def build(column):
        return "".join(f"{part[0]}# EVOLVE-BLOCK-START\n{part[column]}# EVOLVE-BLOCK-END\n" for part in parts)

    parent, child = build(1), build(2)
    assert [parent[start:end] for start, end in layout(parent).spans] == [part[1] for part in parts]
    assert confine(parent, child) == child
    assert confine(parent, f"\n{child}  \n") == child
    with pytest.raises(BadEdit, match=r"outside.*cheat"):
        confine(parent, child + "cheat()\n")
