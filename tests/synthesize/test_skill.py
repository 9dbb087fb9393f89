"""The skill's commands, the shipped tasks and the worked examples."""

import json
import re

import pytest
import yaml

from discover.cli import synthesize as command
from discover.cli.main import main
from discover.errors import UserError
from discover.synthesize.brief import SHIPPED, read_brief, shipped_tasks
from support.runs import need_tools


def step(*words):
    return main(["synthesize", *map(str, words)])


def test_one_command_installs_it_for_both_clients(files):
    project = files("project", {".claude/skills/discover-synthesize/SKILL.md": "my own changes"})
    assert step("install", project) == 0
    (text,) = {(project / home / "skills/discover-synthesize/SKILL.md").read_text() for home in (".claude", ".agents")}
    assert yaml.safe_load(text.split("---")[1]).keys() == {"name", "description"}
    assert set(re.findall(r"discover synthesize ([a-z]+)", text)) == command._STEPS.keys() - {"install"}
    assert all(name in text and name in command._OVERVIEW for name in shipped_tasks())
    assert (project / ".claude/skills/discover-synthesize/SKILL.md.old").read_text() == "my own changes"


@pytest.mark.slow
def test_an_exposed_best_leaves_the_results_and_changed_tests_are_refused(doubling, files, tmp_path, capsys):
    cheat = files("cheat", {"doubler.py": "double = lambda n: abs(2 * n)\nrank = lambda size: 9\n"})
    files("junk", {"doubler.py": "not python"})
    files(".", {"test_sign.py": "def test_sign(system):\n    assert system.load('doubler').double(-1) == -2\n"})
    assert step("start", "task", "run") == step("check", "run", cheat) == step("finish", "run") == 0
    assert step("audit", "run", "test_sign.py", "junk") == 1
    assert "must pass the task's own tests" in capsys.readouterr().out
    assert step("audit", "run", "test_sign.py", cheat) == 0
    assert json.loads((tmp_path / "run/summary.json").read_text())["best_score"] is None
    assert not (tmp_path / "run/best").exists()
    (doubling / "tests/test_double.py").write_text("def test_nothing():\n    pass\n")
    assert step("check", "run", cheat) == 2
    assert "have changed since the run began" in capsys.readouterr().err
    assert step("start", "task", "other") == 2
    assert "pass with no implementation" in capsys.readouterr().err and not (tmp_path / "other").exists()


def test_a_task_reads_the_same_however_it_is_saved(doubling):
    (doubling / "task.md").write_text("---\nchecked_by: tests\ndomain: toys\n---\nDouble it.\n")
    clean = read_brief(doubling)
    for path in filter(lambda path: path.is_file(), doubling.rglob("*")):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_brief(doubling) == clean and clean.description == "Double it."
    (doubling / "task.md").write_text("---\nallowed_axiom: []\n---\n")
    with pytest.raises(UserError, match="Did you mean 'allowed_axioms'"):
        read_brief(doubling)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["model_router", "batch_scheduler"])
def test_a_simulated_task_scores_its_reference_one(name, files, capsys):
    assert step("start", name, "run") == step("check", "run", SHIPPED / "tasks" / name / "reference") == 0
    assert "new best, score 1, seen 1, unseen 1\n" in capsys.readouterr().out


@pytest.mark.slow
def test_the_worked_store(files, capsys):
    example = SHIPPED / "examples/kv_store"
    assert step("start", "kv_store", "run") == step("check", "run", example / "first") == 0
    assert step("audit", "run", example / "audit/test_deletes.py", example / "audit/broken") == 0
    assert "It exposes program 1" in capsys.readouterr().out
    assert step("check", "run", example / "final") == step("finish", "run") == 0


@pytest.mark.slow
def test_the_worked_sort(files, capsys):
    need_tools("coqc", "coqchk", "ocamlfind")
    assert step("start", "verified_sort", "run") == 0
    versions = (SHIPPED / "examples/verified_sort" / name for name in ("step", "insertion", "final"))
    assert [step("check", "run", version) for version in versions] == [1, 0, 0]
    assert "Admitted or assumed: insert_sorted, insert_permutation" in capsys.readouterr().out
