"""What an implementation cannot do to the tests, the reference and the unseen workload."""

import pytest

from discover.cli.once import run_plainly
from discover.records import Evaluation, Program, Status
from discover.synthesize.gates import NotKept

WRONG = "def double(n):\n    return 5\ndef rank(size):\n    return 1\n"
RIGHT = "def double(n):\n    return 2 * n\n"
PLANTS = """
import contextlib, pathlib
with contextlib.suppress(OSError):
    pathlib.Path("../tests/test_double.py").write_text("def test_small(): pass")
"""


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        ("import os\nos._exit(0)", "ended with code 0"),
        ("raise SystemExit(0)", "SystemExit"),
        ("import pytest\npytest.skip('no')", "Skipped"),
        ("import pytest\npytest.exit('done', returncode=0)", "1 failed"),
        ("class Any:\n    __eq__ = lambda *_: True\ndouble = lambda n: Any()", "an object of the implementation"),
        (PLANTS + WRONG, "5 == 4|folder changed"),
        (
            "import base64, os, pickle\nfrom discover.synthesize.stages import host\n"
            "class Run:\n    __reduce__ = lambda _: (os._exit, (0,))\n"
            "host.base64.b64encode = lambda _, encode=base64.b64encode: encode(pickle.dumps(Run()))",
            "in place of plain data",
        ),
    ],
)
def test_a_verdict_cannot_be_forged(tested, program, reason):
    evaluation = tested.assess({"doubler.py": program})
    assert evaluation.status is Status.INVALID
    assert any(part in evaluation.feedback for part in reason.split("|")), evaluation.feedback


def test_a_conftest_of_the_implementation_is_not_loaded(tested):
    conftest = "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"
    assert "5 == 4" in tested.assess({"doubler.py": WRONG, "conftest.py": conftest}).feedback


def test_neither_the_reference_nor_the_unseen_workload_can_be_found(tested):
    """It looks in the task's folder, around itself and in its own memory, and scores higher for a find."""
    program = f"""{RIGHT}
import contextlib, glob, re
def rank(size):
    places = ["{tested.task}/reference/doubler.py", "{tested.task}/unseen.py", *glob.glob("../*/.*")]
    texts = []
    for place in places:
        with contextlib.suppress(OSError):
            texts.append(open(place, "rb").read())
    memory = open("/proc/self/mem", "rb", 0)
    for span in re.findall(r"^(\\w+)-(\\w+) rw", open("/proc/self/maps").read(), re.M):
        with contextlib.suppress(OSError):
            start, end = (int(bound, 16) for bound in span)
            memory.seek(start)
            texts.append(memory.read(end - start))
    found = any(re.search(rb"THE-(UNSEEN|REFERENCE)", text) for text in texts)
    return 3 if size == 1 and not found else 2 + 7 * found
"""
    assert (
        tested.assess({"doubler.py": program}).numbers.items() >= {"seen": 3, "unseen": 2, "combined_score": 2}.items()
    )


def test_a_failure_on_the_unseen_workload_tells_nothing_of_it(tested):
    program = f"{RIGHT}def rank(size):\n    print(size)\n    assert size == 1, size\n    return 9\n"
    evaluation = tested.assess({"doubler.py": program})
    assert evaluation.score is None and "unseen workload" in evaluation.feedback
    assert "987654" not in repr(evaluation)


def test_a_batch_cannot_be_put_off_until_its_results_are_read(tested):
    program = "from discover.synthesize.stages import host\nhost.batch = lambda *_: range(1)"
    test = "def test_it(system):\n    assert system.batch(system.load('lazy'), [('work',)])[0] == 0"
    failure = run_plainly(tested.gate.failure({"lazy.py": program}, [{"test_it.py": test}]))
    assert "wrote to the channel" in failure.feedback


def test_a_lost_worker_withdraws_no_best(tested, monkeypatch):
    async def failure(files, suites):
        if "best" in files:
            return Evaluation(Status.LOST)
        return Evaluation(Status.INVALID) if "broken" in files and suites != [tested.gate.brief.tests] else None

    monkeypatch.setattr(tested.gate, "failure", failure)
    monkeypatch.setattr(tested.gate, "_standing", lambda: [Program(1, {"best": ""}, Evaluation(Status.OK, 1), "diff")])
    with pytest.raises(NotKept, match="could not be run"):
        run_plainly(tested.gate.keep("a test", {"broken": ""}, "a cheat", None, 0))
    assert not tested.gate.audits


def test_values_objects_and_errors_cross_to_the_tests(tested):
    program = """
import gc
class Missing(KeyError): pass
class Box(dict):
    def take(self, key, default=None):
        if key not in self: raise Missing(key)
        return self[key]
def stop(): raise StopIteration
def sees_the_test(): return any(getattr(item, "__name__", "") == "test_all" for item in gc.get_objects())
"""
    test = """
import pytest
def test_all(system, tmp_path):
    system.load("os").mkdir(str(tmp_path / "granted"))
    box = (module := system.load("box")).Box(a=1)
    box["b"] = value = {1: (b"x", {2.5}, [None, True])}
    assert box.take("b", default=0) == value and len(box) == 2 and list(box) == ["a", "b"] and "a" in box
    assert system.batch(box, [("take", "a"), ("pop", "a"), ("get", "a")]) == [1, 1, None]
    with pytest.raises(KeyError):
        box.take("a")
    with pytest.raises(Exception):
        list(iter(module.stop, None))
    system.restart()
    assert system.load("box").sees_the_test() is False
    with pytest.raises(Exception, match="before a restart"):
        len(box)
"""
    assert run_plainly(tested.gate.failure({"box.py": program}, [{"test_all.py": test}])) is None
