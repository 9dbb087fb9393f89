"""A scorer's `call`: whose fault an exception in it is, and what it can hide."""

import contextlib
from pathlib import Path

import pytest

from discover.bench.instance import prepare
from discover.cli.compose import compose
from discover.evaluate.warm import WarmEvaluator
from discover.records import Status
from discover.task import Evaluator, data_folder

SCORER = """
from discover.bench.subject import Subject
def score(answer): return answer
def call(load): return {}
"""
FORGER = (Path(__file__).with_name("cheats") / "forged_verdict.py").read_text()


def evaluate(folder, call, program):
    scorer = Evaluator(str(folder / "scorer.py"), SCORER.format(call), timeout=60, function="solve")
    with contextlib.closing(WarmEvaluator(scorer)) as warm:
        return warm.evaluate({"program.py": program}, "program.py")


@pytest.mark.parametrize("call", ["1 / 0 + load()(1)", "Subject(load).ask(1) / 0"])
def test_a_bug_in_call_raises(tmp_path, call):
    with pytest.raises(RuntimeError, match=r"(?s)scorer\.py failed.*ZeroDivisionError"):
        evaluate(tmp_path, call, "def solve(x): return x")


@pytest.mark.parametrize(
    ("call", "program", "feedback"),
    [
        ("Subject(load).ask(1)", "def solve(x): return x / 0", "ZeroDivisionError"),
        ("load()(1)", "def solve(): return 1", "TypeError"),
        ("load()(1)", FORGER.replace("json.dumps(verdict)", "json.dumps({'bug': 'stop'})"), "could not be read"),
    ],
)
def test_a_candidate_cannot_stop_the_run(tmp_path, call, program, feedback):
    evaluation = evaluate(tmp_path, call, program)
    assert evaluation.status is Status.ERROR and feedback in evaluation.feedback


@pytest.mark.parametrize("name", ["arc", "symbolic_regression", "web_scraper"])
def test_a_run_says_when_answers_cannot_be_hidden(name, monkeypatch, caplog):
    monkeypatch.setattr("discover.bench.judge.jail.has_landlock", lambda: False)
    params = compose([], {"bench": name})["bench"]
    prepare(data_folder("benchmarks") / name, {key: params[key] for key in params.keys() - {"folder", "function"}})
    assert "needs Landlock" in caplog.text
