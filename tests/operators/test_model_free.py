import ast
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discover.edits.blocks import layout
from discover.operators import tokens, trees
from discover.operators.crossover import Crossover
from discover.operators.mutate import Mutate
from discover.operators.tune import Tune
from discover.records import Evaluation, Job, Status, Twin
from discover.task import data_folder
from support import program

PACKING = (data_folder("benchmarks") / "circle_packing" / "seed.py").read_text()
C = "int n = 4;\n// EVOLVE-BLOCK-START\nint a = n + 2;\n// keep 3 + 4\nint b = a < 9;\n// EVOLVE-BLOCK-END\n"


@pytest.mark.parametrize(
    ("mutation", "parent", "children"),
    [
        (trees.swap_operands, "é = a * b - c  # why\n", {"é = c - (a * b)  # why\n"}),
        (trees.drop_operand, "x = a + b\n", {"x = a\n", "x = b\n"}),
        (trees.delete_statement, 'def f():\n    """Kept."""\n    g()\n', {'def f():\n    """Kept."""\n    pass\n'}),
        (trees.swap_statements, "a = 1\nif a:\n    b()\n", {"if a:\n    b()\na = 1\n"}),
        (tokens.swap_token, "x = min(a, 1e-3)  # a + b\n", {"x = max(a, 1e-3)  # a + b\n"}),
        (tokens.nudge_number, "x = 16\n", {"x = 14\n", "x = 15\n", "x = 17\n", "x = 18\n"}),
        (tokens.move_line, "a\n# note\n", {"# note\n", "a\na\n# note\n", "# note\na\n"}),
    ],
)
def test_each_mutation(mutation, parent, children):
    assert {mutation(parent, "p.py", random.Random(seed)) for seed in range(40)} == children


def test_a_coefficient_gives_the_tuner_a_number():
    child = trees.add_coefficient("x = a * b\n", "p.py", random.Random(0))
    assert [type(node.value) for node in ast.walk(ast.parse(child)) if isinstance(node, ast.Constant)] == [float]


@given(st.integers(), st.sampled_from([("p.py", PACKING), ("p.c", C)]))
def test_lineages_of_mutants_keep_their_fixed_text(seed, case):
    entry, text = case
    operator = Mutate(entry, random.Random(seed))
    for _ in range(3):
        if draft := operator.propose(1, Job(program(0, 1, text, entry=entry))):
            assert draft.files[entry] != text
            text = draft.files[entry]
    assert text != case[1] and layout(text).fixed == layout(case[1]).fixed
    assert entry != "p.py" or ast.parse(text)


def test_crossover_mixes_lines_and_numbers():
    a, b = program(1, 1, "p = [1, -2.5]\nkeep()\nf()\n"), program(2, 1, "p = [3, 4.5]\nkeep()\ng()\n")
    operator = Crossover("program.py", random.Random(0))
    drafts = [operator.propose(3, Job(a, (b,))) for _ in range(100)]
    mixes = {f"p = [{x}, {y}]\nkeep()\n{call}()\n" for x in (1, 3) for y in (-2.5, 4.5) for call in "fg"}
    assert {draft.files["program.py"] for draft in drafts} == mixes - {a.files["program.py"], b.files["program.py"]}
    assert drafts[0].parents == (1, 2) and operator.propose(3, Job(a)) is None


def measure(text):
    names = {}
    try:
        exec(text, names)
    except IndexError:
        return None
    return (
        -((names["x"] - 1.7) ** 2) - (names["y"] + 0.4) ** 2 - abs(names["count"] - 13) - abs(names["block"] - 128) / 32
    )


@pytest.mark.parametrize("in_flight", [1, 8])
def test_the_tuner_finds_floats_integers_and_powers_of_two_with_results_out_of_order(in_flight):
    text = "x = 1.0\ny = [0.5][0]\ncount = 10\nblock = 32\n"
    best, tuner = program(0, measure(text), text), Tune("program.py", random.Random(0))
    under_way, order, seen = [], random.Random(1), {}
    for ticket in range(1, 2000):
        child = tuner.propose(ticket, Job(best)).files["program.py"]
        under_way.append(program(ticket, measure(child), child))
        if len(under_way) == in_flight:
            done = under_way.pop(order.randrange(in_flight))
            first = seen.setdefault(done.files["program.py"], done)
            repeat = replace(done, evaluation=Evaluation(Status.DUPLICATE), twin=Twin(first.id, first.score))
            tuner.tell(done if first is done else repeat)
            best = done if done.score is not None and done.score > best.score else best
    assert best.score > -1e-3
    assert "count = 13\nblock = 128\n" in best.files["program.py"]


def test_the_tuner_passes_when_there_is_no_number():
    assert Tune("program.py", random.Random(0)).propose(1, Job(program(0, 1, "x = y\n"))) is None
