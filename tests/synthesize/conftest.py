"""Two small tasks whose scores need no clock, and the ways to drive them."""

import contextlib
from types import SimpleNamespace

import pytest

from discover.cli import skill
from discover.cli.main import main
from discover.cli.once import run_plainly
from support.runs import Run, need_tools

DOUBLING = {
    "task.md": "Write the module `doubler`. Its double(n) is twice any integer, and its rank() is scored.\n",
    "reference/doubler.py": "def double(n):\n    return n + n  # THE-REFERENCE\n\n\ndef rank(size):\n    return 1\n",
    "tests/test_double.py": "def test_small(system):\n    assert system.load('doubler').double(2) == 4\n",
    "workload.py": "def measure(system, rng):\n    return system.load('doubler').rank(1)\n",
    "unseen.py": "def measure(system, rng):  # THE-UNSEEN\n    return system.load('doubler').rank(987654)\n",
}
SPEC = """\
Definition is_double (n m : nat) := m = n + n.
Module Type SPEC.
  Parameter double : nat -> nat.
  Axiom double_ok : forall n, is_double n (double n).
End SPEC.
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes a folder in the working folder."""
    monkeypatch.chdir(tmp_path)
    return lambda name, files: write(tmp_path / name, files)


@pytest.fixture
def doubling(files):
    return files("task", DOUBLING)


@pytest.fixture
def proving(files):
    need_tools("coqc", "coqchk", "ocamlfind")
    return files("task", {"task.md": "Double a number.\n", "Spec.v": SPEC})


@contextlib.contextmanager
def _assessing(folder, task):
    assert main(["synthesize", "start", str(write(folder / "task", task)), str(folder / "run")]) == 0
    with skill._opened(str(folder / "run")) as (gate, _):
        yield SimpleNamespace(gate=gate, task=folder / "task", assess=lambda files: run_plainly(gate.assess(files)))


@pytest.fixture(scope="module")
def tested(tmp_path_factory):
    with _assessing(tmp_path_factory.mktemp("tested"), DOUBLING) as opened:
        yield opened


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    need_tools("coqc", "coqchk")
    task = {"task.md": "---\nallowed_axioms: [functional_extensionality_dep]\n---\nDouble it.\n", "Spec.v": SPEC}
    with _assessing(tmp_path_factory.mktemp("checked"), task) as opened:
        yield opened


@pytest.fixture
def roles(server):
    """Each role's replies, in turn. A role that has none left says something harmless."""
    script = {role: [] for role in ("planner", "coder", "critic", "auditor", "designer", "prover")}
    asked = []

    def reply(call):
        role = next(role for role in script if f"You are the {role}." in call.body["messages"][-1]["content"])
        asked.append((role, call.prompt))
        answer = script[role].pop(0) if script[role] else {"auditor": "NO CHEAT"}.get(role, f"The {role}'s words.")
        return answer(call) if callable(answer) else answer

    server.default = reply
    flags = ["-m", "toy", "--api-base", server.url, "-o", "out", "wandb.mode=disabled"]
    prompts = lambda role: [prompt for name, prompt in asked if name == role]  # noqa: E731
    return SimpleNamespace(**script, asked=asked, prompts=prompts, flags=flags)


@pytest.fixture
def synthesize(roles, tmp_path, shared_ray):
    def run(*words, code=0):
        assert main(["synthesize", "task", *roles.flags, *words]) == code
        return Run(tmp_path / "out") if (tmp_path / "out" / "summary.json").exists() else None

    return run
