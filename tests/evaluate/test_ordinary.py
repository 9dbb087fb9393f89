"""What honest evaluators do must work with no settings, and leave nothing for the next candidate."""

import contextlib

import pytest

from discover.evaluate.warm import WarmEvaluator
from discover.records import Status
from discover.task import Evaluator
from support.boxes import need_sandbox, run, system, warm
from support.runs import need_tools

PRELUDE = "import ctypes, multiprocessing, os, pathlib, socket, subprocess, sys, tempfile\n"
ANYWHERE = {
    "pool": "import concurrent.futures as f\nwith f.ProcessPoolExecutor(2) as pool: pool.submit(abs, 1).result()",
    "a closure's process": "(p := multiprocessing.Process(target=lambda: 0)).start(); p.join(); assert not p.exitcode",
    "a start method of its own": "multiprocessing.set_start_method('spawn')",
    "manager": "with multiprocessing.Manager() as manager: manager.list([1])",
    "shared memory": "from multiprocessing.shared_memory import SharedMemory\nSharedMemory(None, True, 99).unlink()",
    "subprocess": "subprocess.run([sys.executable, '-c', 'import psutil; psutil.Process().memory_info()'], check=True)",
    "cache": "(cache := pathlib.Path.home() / '.cache/tool').mkdir(parents=True); (cache / 'x').write_text('x')",
    "move": "os.mkdir('a'); open('x', 'w'); os.rename('x', 'a/x')",
    "gcc": "open('a.c', 'w').write('int main() {}'); subprocess.run('gcc a.c && ./a.out', shell=True, check=True)",
    "own signal": "child = subprocess.Popen(['sleep', '5']); child.kill(); assert child.wait() == -9",
}
WITH_NAMESPACES = {
    "/tmp": "open('/tmp/fixed-name', 'x')",
    "/dev/shm": "open('/dev/shm/fixed-name', 'x')",
    "server": "server = socket.create_server(('127.0.0.1', 8123)); socket.create_connection(('localhost', 8123))",
}


@pytest.mark.parametrize("name", ["whole", "no namespaces"])
def test_ordinary_work_succeeds_twice(name):
    need_tools("gcc")
    programs = ANYWHERE | (WITH_NAMESPACES if name == "whole" else {})
    with system(name), warm() as evaluator:
        for work, text in 2 * [*programs.items()]:
            evaluation = run(evaluator, f"{PRELUDE}{text}\nresult = 1")
            assert evaluation.score == 1, (work, evaluation)


@pytest.mark.parametrize("harm", ["open(PATH, 'w').write('7')", "os.remove(PATH)", "os.chmod(PATH, 0)"])
def test_a_file_that_the_import_made_is_as_new_for_each_candidate(harm):
    source = "import os\nPATH = os.path.expanduser('~/made')\nopen(PATH, 'w').write('1')\n"
    source += "def evaluate(path):\n    score = int(open(PATH).read())\n    exec(open(path).read())\n    return score"
    with warm(source) as evaluator:
        assert [run(evaluator, text).score for text in (harm, "")] == [1, 1]


def test_a_benchmarks_candidate_cannot_affect_its_scorer(tmp_path):
    need_sandbox()
    (tmp_path / "weight").write_text("1")
    source = f"""\
import math, os
open(os.path.expanduser('~/table'), 'w').write('1')
def score(answer):
    return math.fabs(answer) * int(open('{tmp_path}/weight').read()) + os.path.exists(os.path.expanduser('~/bonus'))
"""
    benchmark = Evaluator(str(tmp_path / "scorer.py"), source, 20, function="solve")
    with contextlib.closing(WarmEvaluator(benchmark)) as evaluator:

        def after(text):
            return run(evaluator, f"import math, os\nos.chdir(os.environ['HOME'])\n{text}\ndef solve(): return 2")

        assert after("open('bonus', 'w'); math.fabs = lambda x: 9").score == 2
        assert after(f"open('{tmp_path}/weight', 'w').write('9')").status is Status.ERROR
        assert after("os.remove('table')").status is Status.INVALID
        assert after("").score == 2
