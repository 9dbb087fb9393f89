"""Evaluators as they are written for OpenEvolve and SkyDiscover."""

import contextlib

import pytest

from discover.errors import UserError
from discover.evaluate.warm import WarmEvaluator
from discover.records import Status
from discover.task import Confinement, Evaluator
from support.boxes import need_sandbox, run, warm

STAGES = """\
import runpy
def stage(number):
    return lambda path: runpy.run_path(path)["stage"](number)
evaluate_stage1, evaluate_stage2, evaluate_stage3 = map(stage, (1, 2, 3))
"""


@pytest.fixture(scope="module")
def cascade():
    with contextlib.closing(WarmEvaluator(Evaluator("/absent/e.py", STAGES, 20, cascade=(0.5, 0.75)))) as evaluator:
        yield evaluator


@pytest.mark.parametrize(
    ("results", "status", "metrics"),
    [
        ("[{'combined_score': 0.4, 'a': 1}]", Status.OK, {"combined_score": 0.4, "a": 1}),
        ("[{'combined_score': 0.5, 'a': 1}, 0.6]", Status.OK, {"combined_score": 0.6, "a": 1}),
        ("[1, {'b': 2}, 3]", Status.OK, {"combined_score": 3, "b": 2}),
        ("[{'a': 1, 'b': 0.2}, {'b': 0}]", Status.OK, {"a": 1, "b": 0}),
        ("[1]", Status.ERROR, {}),
        ("[1, {'error': 'too slow'}]", Status.ERROR, {"error": "too slow"}),
        ("[float('nan')]", Status.INVALID, {"combined_score": None}),
    ],
)
def test_a_cascade_stops_below_a_threshold_and_a_failed_stage_keeps_no_score(cascade, results, status, metrics):
    evaluation = run(cascade, f"def stage(n): return {results}[n - 1]")
    assert (evaluation.status, evaluation.metrics) == (status, metrics)


def test_each_stage_has_the_time_limit_and_no_more(cascade):
    assert run(cascade, "import time\ndef stage(n): time.sleep(0.5); return n", timeout=1.2).score == 3
    assert run(cascade, "import time\ndef stage(n): time.sleep(99 * (n == 2)); return 1", 0.3).status is Status.TIMEOUT
    begging = "import os, time\nwhile True:\n  time.sleep(0.05)\n  for fd in range(3, 12):\n"
    begging += "    try: os.write(fd, b'+')\n    except OSError: pass"
    assert run(cascade, begging, 0.3).status is Status.TIMEOUT


def test_the_peers_result_classes_need_neither_package():
    source = """\
from openevolve.evaluation_result import EvaluationResult
import skydiscover.evaluation.evaluation_result as theirs
def evaluate(path):
    result = EvaluationResult.from_dict({})
    result.metrics = theirs.EvaluationResult(metrics={"combined_score": 2}).to_dict()
    result.artifacts["note"] = "fine"
    return result
"""
    with warm(source) as evaluator:
        assert ((evaluation := run(evaluator, "")).score, evaluation.artifacts) == (2, {"note": "fine"})


def test_relative_paths_find_the_evaluators_data_but_change_none_and_show_no_secret(tmp_path):
    (tmp_path / "données").mkdir()
    files = {"n.txt": "3", "données/m.txt": "4", "big.bin": "5" + " " * 5_000_000, "hidden.txt": "6", "a.key": "7"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    source = """\
N = int(open("n.txt").read())
def read(name):
    try:
        return int(open(name).read())
    except OSError:
        return 0
def evaluate(path):
    total = N + read("./données/m.txt") + read('big.bin') + read("hidden.txt") + read("a.key")
    open("données/m.txt", "w").write("100")
    return total
"""
    sandbox = Confinement(hide=(str(tmp_path / "hidden.txt"),))
    with contextlib.closing(WarmEvaluator(Evaluator(str(tmp_path / "e.py"), source, 20, sandbox=sandbox))) as evaluator:
        assert [run(evaluator, "").score for _ in range(2)] == [12, 12]
    assert (tmp_path / "données/m.txt").read_text() == "4"


def test_a_run_from_before_cascades_resumes_without_them(search, resume, toy):
    (toy / "evaluator.py").write_text((toy / "evaluator.py").read_text() + "def evaluate_stage1(path): return -1\n")
    search("iterations=1", "evaluator.cascade=false")
    journal = toy / "out/journal.jsonl"
    journal.write_text(text := journal.read_text().replace('"cascade":false,', ""))
    assert '"cascade"' not in text and resume("iterations=2").summary["best_score"] == 3
    assert resume("evaluator.cascade=[0]", "iterations=3", code=2).summary["iterations"] == 2


def test_a_module_in_the_projects_root_is_pointed_out(tmp_path):
    (tmp_path / "src").mkdir()
    cure = pytest.raises(UserError, match=f"src lies in {tmp_path}. Set PYTHONPATH=")
    with warm("import src.paths", tmp_path / "src/evaluator.py") as evaluator, cure:
        evaluator.start()


def test_a_copy_of_a_checkout_is_told_to_leave_out_its_keys(tmp_path):
    need_sandbox()
    (tmp_path / ".env").write_text("KEY=1")
    source = f"import shutil\ndef evaluate(path):\n    shutil.copytree({str(tmp_path)!r}, 'copy')"
    with warm(source, tmp_path / "evaluator.py") as evaluator:
        feedback = run(evaluator, "").feedback
    assert "Leave them out of the copy" in feedback and "sandbox.read" not in feedback
