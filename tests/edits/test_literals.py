import pytest
from hypothesis import given
from hypothesis import strategies as st

from discover.edits.literals import Kind, find_literals, move_literals


@pytest.mark.parametrize(
    ("filename", "program", "values"),
    [
        (
            "p.py",
            "x1 = [-2.5, 1e-3, .5, 10_000] # 7\ny = x1[0] - 3 + 0xFF + 2j; s = '9'\n",
            [-2.5, 1e-3, 0.5, 10000, 0, 3],
        ),
        ("p.cu", '#define TILE 32\nfloat a = 0.5f; /* 4 */ int b = 3u + 010; puts("5");\n', [32, 0.5, 3]),
        ("p.rs", "for i in 0..10 { t.0 += 2.5_f64; } // 3\n", [0, 10, 2.5]),
        ("p.py", "a = 1\n# EVOLVE-BLOCK-START\nb = 2\n# EVOLVE-BLOCK-END\nc = 3\n", [2]),
        ("p.unheard_of", "rate 0.25\n", [0.25]),
    ],
)
def test_only_numbers_in_editable_code_are_found(filename, program, values):
    assert [literal.value for literal in find_literals(program, filename)] == values


def test_a_negative_value_does_not_fuse_with_a_minus():
    [literal] = find_literals("y = x-0.5;\n", "p.c")
    assert move_literals("y = x-0.5;\n", {literal: -2}) == "y = x- -0.5;\n"


@given(st.lists(st.floats(-20, 20), min_size=3, max_size=3))
def test_moved_literals_keep_their_kind_and_the_text_around_them(steps):
    program = "rate = -0.50  # per step\ncount = 5\nblock = 64\n"
    literals = find_literals(program, "p.py")
    assert [literal.kind for literal in literals] == [Kind.FLOAT, Kind.INTEGER, Kind.POWER_OF_TWO]
    assert move_literals(program, dict.fromkeys(literals, 0)) == program
    child, names = move_literals(program, dict(zip(literals, steps, strict=True))), {}
    exec(child, names)
    assert names["rate"] == pytest.approx(-0.5 + steps[0] / 2) and "  # per step\n" in child
    assert type(names["count"]) is int and names["count"] >= 0
    assert names["block"].bit_count() == 1
