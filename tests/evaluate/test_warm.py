"""Real forks of a real warm parent, on candidates that misbehave as generated ones do."""

from pathlib import Path

import pytest

from discover.errors import UserError
from discover.records import Status
from support.boxes import RUN_IT, run, warm


@pytest.fixture(scope="module")
def shared():
    with warm() as evaluator:
        yield evaluator


@pytest.mark.parametrize(
    ("text", "status", "feedback"),
    [
        ("def broken(:", Status.ERROR, "SyntaxError"),
        ("x = 1\n1 / 0", Status.ERROR, 'File "program.py", line 2'),
        ("raise SystemExit(0)", Status.ERROR, "SystemExit"),
        ("import os; os._exit(3)", Status.ERROR, "code 3"),
        ("import ctypes; ctypes.string_at(0)", Status.ERROR, "signal 11"),
        ("input()", Status.ERROR, "EOFError"),
        ("import os; os.closerange(3, 99); result = 1", Status.ERROR, "exited"),
        ("import os; os.kill(os.getpid(), 9)", Status.ERROR, "signal 9"),
        ("result = {'a': 'x' * 40_000_000}", Status.ERROR, "over the limit"),
        ("result = None", Status.ERROR, "no numeric combined_score"),
        ("result = {'combined_score': 'high', 'other': 1}", Status.ERROR, "no numeric combined_score"),
        ("result = {'combined_score': 0.0, 'error': 'no solution'}", Status.ERROR, "no solution"),
        ("result = {'combined_score': 0, 'artifacts': {'error': 'no solution'}}", Status.ERROR, "no solution"),
        ("result = {'error': 0.0, 'timeout': True}", Status.TIMEOUT, "timeout"),
        ("result = {'combined_score': 5, 'validity': 0.0}", Status.INVALID, "validity"),
        ("result = float('nan')", Status.INVALID, "nan"),
        ("result = float('inf')", Status.INVALID, "inf"),
        ("result = 10**400", Status.INVALID, "finite"),
        ("import discover; raise discover.Invalid('too long')", Status.INVALID, "too long"),
    ],
)
def test_a_bad_candidate_is_an_outcome_and_spoils_no_other(shared, text, status, feedback):
    evaluation = run(shared, text)
    assert (evaluation.status, evaluation.score) == (status, None) and feedback in evaluation.feedback
    assert run(shared, "result = -5").score == -5


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("import numpy; result = {'combined_score': numpy.float32(0.5), 'n': numpy.arange(2)}", 0.5),
        ("import numpy; result = numpy.longdouble(2)", 2),
        ("import discover; result = discover.EvaluationResult({'combined_score': 3}, {'log': b'\\xff'})", 3),
        ("result = {'a': 1, 'b': 2, 'passed': True, 'note': 'fine'}", 1.5),
        ("result = {'combined_score': -1, 'error': 0.25, 'spread': float('nan')}", -1),
        ("async def late(): return 4\nresult = late()", 4),
        ("import os; os.fork(); result = 6", 6),
        ("import threading, time; threading.Thread(target=time.sleep, args=(60,)).start(); result = 7", 7),
    ],
)
def test_the_forms_of_a_result(shared, text, score):
    assert run(shared, text).score == score


def test_output_is_cut_to_its_end_and_made_printable(shared):
    output = run(shared, "print('x' * 20_000_000); print('\\x1b[31mend\\x07'); result = 1").artifacts["output"]
    assert output.endswith("x\nend\n") and len(output) <= 4000


def test_candidates_share_no_state_and_leave_no_files(shared):
    first = run(shared, "import math, os; math.pi = 3; open('left', 'w'); print(os.getcwd() + '.'); result = 1")
    assert run(shared, "import math, os; result = math.pi + os.path.exists('left')").score > 3.14
    assert not Path(first.artifacts["output"].strip(".\n")).exists()


def test_random_generators_behave_as_after_a_fresh_import(shared):
    def draws(evaluator, module):
        return {run(evaluator, f"import random, numpy; result = {module}.random()").score for _ in range(3)}

    with warm(f"import random, numpy\nrandom.seed(1)\nnumpy.random.seed(1)\n{RUN_IT}") as seeded:
        assert [len(draws(e, module)) for e in (shared, seeded) for module in ("random", "numpy.random")] == [
            3,
            3,
            1,
            1,
        ]


def test_a_candidates_environment_holds_only_what_was_granted(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-hidden")
    with warm(env={"GRANTED": "yes"}) as evaluator:
        names = run(evaluator, "import os; print(*os.environ); result = 1").artifacts["output"].split()
    assert {"PATH", "GRANTED"} <= set(names) and "OPENAI_API_KEY" not in names


def test_the_evaluator_is_imported_once_beside_its_siblings_and_without_ray(tmp_path):
    (tmp_path / "sibling.py").write_text("import random\nDRAW = random.random()\n")
    source = "import sibling, sys\nassert not {'ray', 'litellm', 'hydra'} & {*sys.modules}\n"
    source += "def evaluate(path): return sibling.DRAW"
    with warm(source, tmp_path / "evaluator.py") as evaluator:
        [draw] = {run(evaluator, "").score for _ in range(2)}
        assert 0 < draw < 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\nimport absent_package", "absent_package' on line 2. Install"),
        ("def evaluate(:", "SyntaxError"),
        ("import os; os.environ['DATA']", r"evaluator.env=\[DATA\]"),
        ("import os; os.abort()", "crashed"),
        ("def score(path): ...", r"no function evaluate\(\)"),
    ],
)
def test_an_evaluator_that_does_not_import(source, message):
    with warm(source) as evaluator, pytest.raises(UserError, match=message):
        evaluator.start()


LOADED = "import sys; result = int({!r} in sys.modules)\n"


@pytest.mark.parametrize(
    "line",
    [
        "import scipy.fft",
        "from scipy import (linalg,\n    fft)",
        "import os, scipy as sp; sp.fft",
        "from scipy.fft import fft",
    ],
)
def test_a_library_is_imported_before_the_candidate_starts(line):
    with warm() as evaluator:
        assert run(evaluator, LOADED.format("scipy.fft") + "# import scipy.fft").score == 0
        assert run(evaluator, LOADED.format("scipy.fft") + line).score == 1


def test_a_candidate_cannot_have_the_parent_import_what_it_likes(shared):
    assert run(shared, LOADED.format("this") + "import this, scipy.absent").status is Status.ERROR
    assert run(shared, LOADED.format("this")).score == 0


def test_a_candidate_that_sets_a_variable_imports_its_libraries_itself():
    with warm() as evaluator:
        assert run(evaluator, LOADED.format("scipy") + "import scipy").score == 1
        steering = "import os; os.environ['SCIPY_ARRAY_API'] = '1'\nimport scipy"
        assert run(evaluator, LOADED.format("scipy") + steering).score == 0


def test_a_library_that_crashes_on_import_takes_only_its_candidate_down(tmp_path):
    (tmp_path / "shapely.py").write_text("import os; os.abort()")
    with warm(path=tmp_path / "evaluator.py") as evaluator:
        assert "signal 6" in run(evaluator, "import shapely").feedback
        assert run(evaluator, "result = 2").score == 2
