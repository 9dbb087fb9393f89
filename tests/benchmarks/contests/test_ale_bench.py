"""ALE-Bench's example, and a stand-in for its toolkit."""

import subprocess
import sys

import pytest

from discover.bench.judge import ale
from discover.errors import UserError
from discover.records import Status
from support.contests import CHEATS, write
from support.runs import need_tools


@pytest.mark.slow
def test_the_heuristic_example_has_public_and_private_cases(judge):
    need_tools("g++")
    example = judge("ale_bench", "bench.cases=5")
    public, private = example(), example.held_out(example.seeds[0].files["program.cpp"])
    assert -7000 < public.score < -5000 and -7000 < private.score < -5000 and public.examples != private.examples
    assert example((CHEATS / "ale_bench.cpp").read_text()).status is Status.INVALID


TOOLKIT = {  # stands in for ALE-Bench's, with no Docker: a program is the list of its cases' scores
    "docker.py": """
from types import SimpleNamespace as Made
errors = Made(ImageNotFound=KeyError, DockerException=OSError)
DockerClient = lambda host: Made(images={})""",
    "ale_bench/__init__.py": "",
    "ale_bench/tool_wrappers/case_runner.py": "get_run_command = lambda *_: './a.out'",
    "ale_bench/start.py": """
import enum, os, pathlib, tempfile
from types import SimpleNamespace as Made
from ale_bench.tool_wrappers import case_runner
Verdict = enum.StrEnum("Verdict", {name: name for name in ("ACCEPTED", "WRONG_ANSWER")})
def build_rust_tools(folder):
    assert "PYTEST_CURRENT_TEST" in os.environ, "built again, in the sandbox"
    (folder / "target/release").mkdir(parents=True)
    (folder / "target/release/tester").write_text("built")
def judged(code):
    assert case_runner.get_run_command().startswith("perl ")
    verdicts = [(n, Verdict.ACCEPTED if n else Verdict.WRONG_ANSWER) for n in map(int, code.split())]
    cases = [Made(absolute_score=n, judge_result=v, message="", execution_time=0) for n, v in verdicts]
    return Made(case_results=cases, overall_absolute_score=77)
def start(problem, **_):
    data = pathlib.Path(os.environ["ALE_BENCH_DATA"])
    build_rust_tools(data / "tools")
    assert os.access(data / "tools/target/release/tester", os.X_OK)
    sense, limits = (data / f"{problem}.zip").read_text(), Made(time_limit=2, memory_limit=2**30)
    return Made(
        problem=Made(statement="Its statement.", constraints=limits, metadata=Made(score_type=sense)),
        num_private_cases=9, close=list, case_gen=list, case_eval=lambda inputs, code, *_, **__: judged(code),
        private_eval=lambda code, *_: (judged(code), 12, 1800),
    )""",
}


@pytest.fixture
def toolkit(tmp_path, monkeypatch):
    write(tmp_path / "toolkit", TOOLKIT)
    monkeypatch.syspath_prepend(tmp_path / "toolkit")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/toolkit/docker.py")  # any file that exists
    yield write(tmp_path / "data", {"ahc039.zip": "maximize", "ahc027.zip": "minimize"}), "bench.cases=2"
    for name in [name for name in sys.modules if name.startswith(("ale_bench", "docker"))]:
        del sys.modules[name]


def test_a_rejected_case_never_helps_and_the_winner_gets_its_performance(judge, toolkit):
    highest, lowest = (judge("ale_bench", *toolkit, f"bench.problem={name}") for name in ("ahc039", "ahc027"))
    assert "2 s and 1024 MB.\n\nIts statement." in highest.task.statement and not highest.seeds
    assert [highest(text).score for text in ("4 2", "4 0", "0 0")] == [3, 2, None]
    assert lowest("4 2").score == -3 and "1 wrong answer" in lowest("4 0").feedback
    private = lowest.held_out("4 0")
    assert (private.score, private.metrics["rank"], private.metrics["rejected"]) == (1800, 12, 1)


def test_what_ale_bench_lacks_is_named(judge, toolkit, monkeypatch):
    with pytest.raises(UserError, match=r"bench.problem to one of ahc008"):
        judge("ale_bench", *toolkit)
    with pytest.raises(UserError, match=r"no ahc011.zip.*hf download SakanaAI/ALE-Bench"):
        judge("ale_bench", *toolkit, "bench.problem=ahc011")
    monkeypatch.setitem(sys.modules, "ale_bench", None)
    with pytest.raises(UserError, match="pip install git"):
        judge("ale_bench", *toolkit, "bench.problem=ahc039")


def test_in_the_toolkits_container_a_program_is_shut_off_from_the_tester(tmp_path, confined):
    need_tools("perl")
    script = "cat ../input.txt; echo 0 >../time.json; echo Score = 99 >&2; echo 0 >&3; read n; echo $n; exit 3"
    write(tmp_path, {"input.txt": "hidden\n", "work/a.sh": script})

    def run(command):
        words = f"{command} 3>../inherited"
        ran = subprocess.run(words, shell=True, cwd=tmp_path / "work", input=b"7\n", capture_output=True, check=False)
        return (
            ran.stdout,
            ran.stderr,
            (tmp_path / "time.json").exists(),
            (tmp_path / "inherited").read_text(),
            ran.returncode,
        )

    assert run(ale.confined("sh a.sh")) == (b"7\n", b"", False, "", 1)
    assert run("sh a.sh") == (b"hidden\n7\n", b"Score = 99\n", True, "0\n", 3)
