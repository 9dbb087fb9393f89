"""Shared by the tests: a toy task, and short ways to build records."""

from discover.records import Evaluation, Program, Status

SEED = """\
# EVOLVE-BLOCK-START
def guess():
    value = 1
    return value
# EVOLVE-BLOCK-END


def solve():
    return guess()
"""
EVALUATOR = """\
import runpy


def evaluate(path):
    value = runpy.run_path(path)["solve"]()
    return {"combined_score": value, "doubled": 2 * value, "artifacts": {"hint": f"the guess was {value}"}}
"""


def program(id, score, text="x = 1\n", *, island=0, entry="program.py", origin="diff", parents=(), **evaluation):
    status = Status.ERROR if score is None else Status.OK
    ids, best = tuple(parent.id for parent in parents), max((parent.score for parent in parents), default=None)
    return Program(id, {entry: text}, Evaluation(status, score, **evaluation), origin, ids, island, parent_score=best)


def edit(old, new):
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"
