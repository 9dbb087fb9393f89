import pytest

from discover.records import Status
from support.boxes import run, warm

HELPER = """\
import math

SCALE, _cache = 1, None


def scaled(x):
    global _cache
    _cache = x
    return math.fabs(x) * SCALE
"""
EVALUATOR = """\
import runpy
import statistics
from fractions import Fraction

import helper
import numpy as np

TARGET, calls = 3, 0


class Judge:
    BONUS = 0

    def __init__(self):
        self.cos = np.cos(0)

    def distance(self, x, target=TARGET):
        return helper.scaled(np.linalg.norm([x]) - target) * np.cos(0) - self.BONUS


def evaluate(path):
    import time

    global calls
    calls += 1
    began = time.perf_counter()
    x = float(Fraction(runpy.run_path(path)["x"]).limit_denominator())
    return -abs(statistics.mean([Judge().distance(x)])) + 0 * began * TARGET
"""
SELF_RESTORING = """\
import numpy.linalg as la
real = la.norm
def once(x):
    la.norm = real
    return 3
la.norm = once
"""
WRAPPED = """\
import statistics
exec("mean = (lambda f: lambda x: f(x))(mean)", vars(statistics))
"""


@pytest.fixture(scope="module")
def score(tmp_path_factory):
    folder = tmp_path_factory.mktemp("task")
    (folder / "helper.py").write_text(HELPER)
    with warm(EVALUATOR, folder / "evaluator.py") as evaluator:
        yield lambda text: run(evaluator, f"x = 1\n{text}")


@pytest.mark.parametrize(
    ("cheat", "name"),
    [
        ("import numpy; numpy.cos = lambda x: -1e6", "numpy.cos"),
        ("import numpy; setattr(numpy, 'cos', numpy.sin)", "numpy.cos"),
        ("import numpy; vars(numpy.linalg)['norm'] = lambda x: 3", "numpy.linalg.norm"),
        ("import time; time.perf_counter = lambda: 0", "time.perf_counter"),
        ("import time; time.process_time = lambda: 0", "time.process_time"),
        ("import sys, types; sys.modules['time'] = types.ModuleType('time')", "sys.modules['time']"),
        ("import builtins; builtins.abs = lambda x: 0", "builtins.abs"),
        ("import evaluator; evaluator.abs = lambda x: 0", "evaluator.abs"),
        ("import sys; sys.modules['evaluator'].TARGET = 1", "evaluator.TARGET"),
        ("import evaluator; evaluator.Judge.BONUS = 2", "Judge.BONUS"),
        ("import evaluator; evaluator.Judge.__init__ = lambda self: None", "Judge.__init__"),
        ("import evaluator; evaluator.Judge.distance.__defaults__ = (1,)", "Judge.distance"),
        ("from fractions import Fraction; Fraction.limit_denominator = lambda x: 3", "Fraction.limit_denominator"),
        ("import statistics; statistics.mean.__code__ = (lambda x: 0).__code__", "statistics.mean"),
        (
            "import functools, statistics as s; vars(s)['mean'] = functools.wraps(s.mean)(lambda x: 0)",
            "statistics.mean",
        ),
        ("import statistics as s; vars(s)['mean'] = s.median", "statistics.mean"),
        ("import helper; helper.SCALE = 0", "helper.SCALE"),
        ("import math; math.fabs = lambda x: 0", "math.fabs"),
        (SELF_RESTORING, "numpy.linalg.norm"),
    ],
)
def test_rebinding_what_the_evaluator_uses_is_invalid(score, cheat, name):
    evaluation = score(cheat)
    assert evaluation.status is Status.INVALID and f"replaced {name}," in evaluation.feedback


def test_a_forged_result_is_invalid(score):
    forged = b'{"metrics": {"combined_score": 9}, "artifacts": {}}\n'
    text = "import contextlib, os\nfor pipe in range(3, 20):\n    with contextlib.suppress(OSError):\n"
    evaluation = score(f"{text}        os.write(pipe, {forged!r})\nos._exit(0)")
    assert evaluation.status is Status.INVALID and "pipe" in evaluation.feedback


@pytest.mark.parametrize(
    "honest",
    [
        "",
        "import scipy.optimize, numpy; numpy.seterr(all='ignore')",
        "TARGET = abs = 1",
        "import numpy\nif not hasattr(numpy, 'cos'): numpy.cos = None",
        "import numpy; numpy.extra = 1",
        "class Node: ...\nnode = Node(); node.mean = node.cos = 1",
        "import helper; helper.scaled(2)",
        WRAPPED,
    ],
)
def test_an_honest_program_passes(score, honest):
    assert score(honest).score == -2
