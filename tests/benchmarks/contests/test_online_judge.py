"""Problems from a folder, and the limits of the judge that the contests share."""

from types import SimpleNamespace

import pytest

from discover.bench.judge import remote
from discover.bench.judge.judging import compared
from discover.errors import UserError
from discover.records import Status
from support.contests import CHEATS, DOUBLING, write
from support.runs import need_tools
from support.server import Raw

DOUBLE = "print(2 * int(input()))"
HOOK = """
import json, os, urllib.request
def submit(source, suffix):
    body = json.dumps(dict(source=source, token=os.environ["JUDGE_TOKEN"])).encode()
    return json.load(urllib.request.urlopen("{url}", body))["verdict"]
"""


def test_the_example_has_a_seed_to_improve_and_its_answers_are_right(judge, confined):
    best = """
amount = int(input().split()[1])
values, reached, mask = list(map(int, input().split())), 1, (2 << amount) - 1
for coins in range(amount + 1):
    if reached >> amount or not reached:
        break
    reached = __import__("functools").reduce(int.__or__, (reached << value for value in values)) & mask
print(coins if reached else "impossible")"""
    example = judge("online_judge")
    assert [example(text).score for text in (None, best, (CHEATS / "online_judge.py").read_text())] == [0.5, 1, 0]
    assert example(" \n").status is Status.INVALID


def test_only_samples_are_shown_and_only_secret_cases_count(doubling):
    problem = doubling()
    assert "Double {{ it }} ${now}.\n\nSample input:\n1\nSample output:\n2" in problem.task.statement
    assert not problem.seeds and problem(DOUBLE).score == 1 and problem("print(2)").score == 0
    assert problem("print(2 * int(open('/dev/stdin').read()), file=open('/dev/stdout', 'w'), flush=True)").score == 1
    telling = problem("import sys; print(input(), 'seen', file=sys.stderr)")
    assert "Expected '2', but it printed ''. Standard error: 1 seen" in telling.artifacts["note"]
    assert not any(secret in f"{telling.artifacts}{problem.task.statement}" for secret in ("3571", "7142"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("while True: pass", "time limit exceeded"),
        ("import time; time.sleep(600)", "time limit exceeded"),
        ("held = b'x' * 200_000_000", "memory limit exceeded"),
        ("raise SystemExit(3)", "runtime error"),
        ("import os; os.fork() or os._exit(0)", "runtime error"),
    ],
)
def test_a_right_answer_earns_nothing_past_a_limit(doubling, text, verdict):
    problem = doubling("bench.seconds=0.3", "bench.memory_mb=64", **{"sample/1.in": None})
    evaluation = problem(f"print(2 * int(input()), flush=True)\n{text}")
    assert evaluation.score == 0 and f"1 {verdict}" in evaluation.artifacts["note"]


def test_a_program_reaches_no_file_of_the_judge_and_keeps_none_for_the_next_case(doubling, tmp_path, confined):
    problem = doubling()
    reads = [problem.task.evaluator.params["archive"], str(tmp_path / "p/secret/1.ans"), problem.task.evaluator.path]
    evaluation = problem(f"""
import os
reads = [*{reads}, "../program.py", f"/proc/{{os.getppid()}}/mem", "kept"]
writes = [__file__, "../kept", "/dev/shm/kept", "/tmp/kept", os.path.expanduser("~/kept")]
for path, mode in [(path, "rb") for path in reads] + [(path, "ab") for path in writes]:
    try:
        open(path, mode)
    except OSError:
        continue
    raise SystemExit(path)
open("kept", "w")
{DOUBLE}""")
    assert evaluation.artifacts["note"] == "Of 2 cases: 2 accepted."


def test_files_as_windows_and_archivers_leave_them_are_the_same_problem(judge, tmp_path):
    saved = {name.replace(".ans", ".OUT"): "\ufeff" + text.replace("\n", "\r\n") for name, text in DOUBLING.items()}
    saved |= {"__MACOSX/secret/._1.in": b"\0"}
    clean, other = (
        judge("online_judge", write(tmp_path / n / "p", f)).task for n, f in (("a", DOUBLING), ("b", saved))
    )
    assert (clean.evaluator.digest, clean.statement) == (other.evaluator.digest, other.statement)
    changed = judge("online_judge", write(tmp_path / "c" / "p", DOUBLING | {"secret/1.ans": "1"})).task
    assert changed.evaluator.digest != clean.evaluator.digest


@pytest.mark.parametrize(
    ("settings", "files", "message"),
    [
        ([], {"statement.md": None}, "has no statement"),
        ([], {"secret/1.ans": None}, "1.in has no answer"),
        ([], {"secret/1.in": None, "sample/1.in": None}, "has no test cases"),
        ([], {"secret/1.in": "1".encode("utf-16")}, "Save it as UTF-8"),
        ([], {"output_validators/a.py": ""}, "Kattis output validator"),
        (["file_suffix=.cob"], {}, "No language is known for .cob"),
        (["file_suffix=/"], {}, "judges one source file"),
        (["bench.run=no-such-runtime"], {}, "needs no-such-runtime"),
        (["bench.build=make"], {}, "bench.build needs bench.run"),
        (["bench.seconds=0"], {}, "Bad value 0 for 'bench.seconds'"),
    ],
)
def test_a_faulty_problem_is_named(doubling, settings, files, message):
    with pytest.raises(UserError, match=message):
        doubling(*settings, **files)


@pytest.mark.parametrize(
    ("output", "tolerance", "ratio"),
    [
        (b" a\r\n1.0", 0, 1),
        (b"a 1", 0, 0),
        (b"a 1.001", 0.01, 1),
        (b"a nan", 0.01, 0),
        (b"a", 1, 0),
        (b"a 1.0 b", 1, 0),
    ],
)
def test_words_are_compared(output, tolerance, ratio):
    assert compared(output, b"a 1.0\n", tolerance).ratio == ratio


def test_a_secret_case_is_no_sample_whatever_its_name(doubling):
    names = ("secret/like_sample", "more/counterexample")
    problem = doubling(**{f"{name}.{part}": "4099\n" for name in names for part in ("in", "ans")})
    assert "4099" not in problem.task.statement


def test_a_remote_judge_of_all_gets_the_source_which_is_never_run_here(doubling, tmp_path):
    (hook := tmp_path / "hook.py").write_text("def submit(source, suffix): return int(source), 4, f'A {suffix} file.'")
    problem = doubling(f"bench.remote={hook}", "bench.submit=all", "bench.pause=0", "file_suffix=.cob")
    assert ((evaluation := problem("3")).score, evaluation.artifacts["note"]) == (0.75, "A .cob file.")
    with pytest.raises(RuntimeError, match="must return"):
        problem("5")


def test_submissions_go_one_at_a_time_with_a_pause(tmp_path, monkeypatch):
    pauses, turns = [], tmp_path / "turns"
    monkeypatch.setattr(remote, "time", SimpleNamespace(time=lambda: turns.stat().st_mtime + 20, sleep=pauses.append))
    hook = f"""
import fcntl, pytest
def submit(source, suffix):
    with open({str(turns)!r}) as file, pytest.raises(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    return 1, 1, ''"""
    for _ in range(2):
        remote.submit("", ".py", ["hook.py", hook], str(turns), 60)
    assert pauses == [pytest.approx(40)]


@pytest.mark.slow
@pytest.mark.parametrize(("last", "sent"), [(DOUBLE, [DOUBLE]), ("print(3)", [])])
def test_only_a_winner_that_passes_here_is_submitted(search, server, new_server, toy, monkeypatch, last, sent):
    monkeypatch.setenv("JUDGE_TOKEN", "t0ken-of-the-judge")
    (stand_in := new_server()).default = Raw({"verdict": [3, 4, "Too slow."]})
    (toy / "hook.py").write_text(HOOK.format(url=stand_in.url))
    peek = "import os, sys; print(os.environ.get('JUDGE_TOKEN'), 'is seen', file=sys.stderr)"
    server.script = [f"```python\n{text}\n```" for text in (peek, last)]
    words = write(toy / "p", DOUBLING), "bench.remote=hook.py", "evaluator.env=[JUDGE_TOKEN]", "iterations=2"
    run = search(*words, files=["online_judge"])
    assert [(call.body["source"].strip(), call.body["token"]) for call in stand_in.calls] == [
        (text, "t0ken-of-the-judge") for text in sent
    ]
    assert run.summary["held_out_score"] == (0.75 if sent else None) and "None is seen" in server.calls[1].prompt


@pytest.mark.slow
def test_a_checker_that_does_not_compile_is_the_users_mistake(doubling):
    need_tools("g++")
    with pytest.raises(UserError, match=r"(?s)checker.cpp does not compile.*testlib.h"):
        doubling(**{"checker.cpp": '#include "testlib.h"'})
