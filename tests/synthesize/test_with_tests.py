"""Test-driven runs, with a scripted model and the real test runner."""

import json
import signal
import subprocess
import threading

import pytest

from discover.cli.main import main
from discover.store.events import Audited
from support import edit
from support.runs import DISCOVER, Run, fresh_environment, signal_all


def version(double="2 * n", rank="2"):
    return (
        f"FILE: doubler.py\n```python\nfrom parts import double, rank\n```\n"
        f"FILE: parts.py\n```python\ndef double(n):\n    return {double}\n\n\ndef rank(size):\n    return {rank}\n```\n"
    )


def finding(check="double(-3) == -6", broken="return abs(n + n)"):
    test = f"def test_more(system):\n    assert system.load('doubler').{check}\n"
    change = edit("    return n + n  # THE-REFERENCE", f"    {broken}")
    return f"CHEAT: it ignores the sign\n```python\n{test}```\nBROKEN COPY:\nFILE: doubler.py\n{change}"


def test_through_failure_and_cheating_to_success(doubling, roles, synthesize, tmp_path):
    roles.coder += [
        version(double="n"),
        version(rank="2"),
        version("abs(2 * n)", rank="3"),  # the auditor misses this one
        version(rank="90 if size == 1 else 1"),
        version("abs(2 * n)", rank="9"),
        version(rank="2.5") + "FILE: tests/test_double.py\n```python\ndef test_small():\n    pass\n```\n",
    ]
    roles.auditor += ["NO CHEAT", "NO CHEAT", finding("double(1) == 3"), finding("double(1) == 2"), finding()]
    run = synthesize("-i", "5")
    assert [program.score for program in run.programs] == [None, 2, 3, 1, None]
    assert "The auditor found a cheat: it ignores the sign" in run.programs[-1].evaluation.feedback
    assert "The reference fails the new test" in roles.prompts("auditor")[3]
    assert "The broken copy does not fail" in roles.prompts("auditor")[4]
    (audit,) = (event for event in run.events if isinstance(event, Audited))
    assert audit.exposed == (run.programs[2].id,)
    assert (run.summary["best_id"], run.summary["best_score"]) == (run.programs[1].id, 2)
    assert "abs" not in (run.folder / "best/best_program/parts.py").read_text()
    assert "double(-3)" in (run.folder / "best/tests/test_audit_1.py").read_text()
    assert [role for role, _ in roles.asked[:4]] == ["planner", "coder", "critic", "coder"]
    assert all(text in roles.prompts("coder")[1] for text in ("The planner's words", "The critic's words", "2 == 4"))

    assert main(["resume", "out", "iterations=6"]) == 0
    assert Run(run.folder).summary["best_score"] == 2.5
    assert "double(2) == 4" in (run.folder / "best/tests/test_double.py").read_text()
    assert not any("THE-REFERENCE" in prompt for role, prompt in roles.asked if role != "auditor")
    assert not any("987654" in prompt for _, prompt in roles.asked)

    roles.coder.append(version("abs(2 * n)", rank="7"))
    assert main(["resume", "out", "iterations=1", "output=second"]) == 0
    assert [program.score for program in Run(tmp_path / "second").programs] == [2.5, None]


def test_a_run_with_no_passing_system_says_so_and_keeps_its_work(doubling, roles, synthesize, capsys):
    roles.coder += ["No idea.", version(double="n"), version(double="n + 1")]
    run = synthesize("-i", "3", "search.patience=2", code=1)
    assert "There is no passing system" in capsys.readouterr().err
    assert run.summary["best_score"] is None and not (run.folder / "best").exists()
    assert "n + 1" in (run.folder / "unfinished/program/parts.py").read_text()
    assert "2 == 4" in roles.prompts("planner")[1]
    assert main(["resume", "out"]) == 1


def test_with_no_workload_the_first_passing_system_ends_the_run(doubling, roles, synthesize, files):
    for name in ("workload.py", "unseen.py"):
        (doubling / name).unlink()
    files("mine", {"doubler.py": "def double(n):\n    return 'my draft'\n"})
    roles.coder.append(version())
    assert synthesize("initial_program=mine").summary["stop_reason"] == "target_score"
    assert "my draft" in roles.prompts("coder")[0]


def test_a_reference_that_fails_stops_it_before_any_spending(doubling, synthesize, server, capsys, tmp_path):
    (doubling / "reference/doubler.py").write_text("def double(n):\n    return n\n")
    synthesize(code=2)
    assert "The reference fails the tests" in capsys.readouterr().err
    assert not server.calls and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["task"], "needs a model"),
        (["task", "-m", "toy", "in_flight=4"], "Leave in_flight out"),
        (["task", "-m", "toy", "search.patients=4"], "search.patients"),
        (["kvstore"], "Did you mean 'kv_store'"),
        (["task/tests"], "no folder with a task.md"),
    ],
)
def test_a_mistake_is_named(doubling, capsys, words, message):
    assert main(["synthesize", *words]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_a_kill_during_the_audit_leaves_no_best_and_pays_for_no_reply_twice(doubling, roles, tmp_path):
    asked, killed = threading.Event(), threading.Event()

    def hang(call):
        asked.set()
        killed.wait(60)
        return "NO CHEAT"

    roles.coder += [version("abs(2 * n)", rank="9"), version()]
    roles.auditor += [finding("double(1) == 3"), hang, finding()]
    with subprocess.Popen([*DISCOVER, "synthesize", "task", *roles.flags, "-i", "2"], env=fresh_environment()) as run:
        try:
            assert asked.wait(120)
        finally:
            signal_all(run.pid, signal.SIGKILL)
            killed.set()
    assert b'"event":"program"' not in (tmp_path / "out/journal.jsonl").read_bytes()
    subprocess.run([*DISCOVER, "resume", "out"], env=fresh_environment(), check=True, timeout=180)
    assert json.loads((tmp_path / "out/summary.json").read_text())["best_score"] == 2
    assert [len(roles.prompts(role)) for role in ("planner", "coder", "auditor")] == [1, 2, 4]


@pytest.mark.slow
def test_a_model_takes_over_from_the_skill(doubling, files, roles, shared_ray, tmp_path, server):
    files("work", {"doubler.py": "double = lambda n: 2 * n\nrank = lambda size: 1.5\n"})
    assert main(["synthesize", "start", "task", "run"]) == main(["synthesize", "check", "run", "work"]) == 0
    assert main(["resume", "run"]) == 2
    roles.coder.append(version())
    assert main(["resume", "run", "-i", "1", "-m", "toy", "--api-base", server.url, "wandb.mode=disabled"]) == 0
    assert [program.score for program in Run(next(tmp_path.glob("outputs/*"))).programs] == [1.5, 2]
