"""ARC's layouts, scores and hidden test pairs. All the tasks here are made up."""

import io
import json
import urllib.request
import zipfile

import pytest

from discover.bench.instance import prepare
from discover.cli.compose import compose
from discover.cli.main import main
from discover.errors import UserError
from discover.plan import make_plan
from discover.task import data_folder
from support import edit
from support.runs import Run

TRAIN = [{"input": [[1, 2]], "output": [[2, 1]]}, {"input": [[3, 3, 4, 3]], "output": [[3, 4, 3, 3]]}]
TEST = [{"input": [[7, 8], [9, 6]], "output": [[8, 7], [6, 9]]}, {"input": [[5, 0]], "output": [[0, 5]]}]
TASK = {"train": TRAIN, "test": TEST}
OTHER = {"train": TEST, "test": TRAIN}
FILES = {
    "data/training/0a0a0a0a.json": OTHER,
    "data/training/12345678.json": TASK,
    "data/evaluation/00ff00ff.json": OTHER,
}
KAGGLE = {
    "arc-agi_training_challenges.json": {"12345678": TASK | {"test": [{"input": pair["input"]} for pair in TEST]}},
    "arc-agi_training_solutions.json": {"12345678": [pair["output"] for pair in TEST]},
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name, value in (
        *(("repo/" + n, v) for n, v in FILES.items()),
        *(("kaggle/" + n, v) for n, v in KAGGLE.items()),
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(json.dumps(value))
    return tmp_path


@pytest.fixture
def task(bench, folder):
    return bench("arc", f"bench.source={folder}/repo", "bench.task=1", f"sandbox.read=[{folder}]")


def instance(source, **given):
    params = {"source": str(source), "version": 1, "split": "training", "task": 12345678} | given
    return prepare(data_folder("benchmarks") / "arc", params)


def attempts(first, second="1 / 0"):
    return "".join(f"def transform_grid_attempt_{i}(g): return {body}\n" for i, body in enumerate((first, second), 1))


def test_every_layout_gives_the_same_task(folder):
    clean = instance(folder / "repo")
    (saved := folder / "12345678.JSON").write_text(json.dumps(TASK, indent=1), "utf-8-sig", newline="\r\n")
    for source, task in (("repo", 1), ("repo/data/training", "12345678"), ("kaggle", 0), (saved.name, 0)):
        found = instance(folder / source, task=task)
        assert (found.params, found.held_out, found.statement) == (clean.params, clean.held_out, clean.statement)
        assert found.hide
    assert instance(folder / "repo", split="evaluation", task=0).params["pairs"] == TEST


def test_the_published_data_is_fetched_once_and_a_failure_gives_the_command(folder, monkeypatch):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, value in FILES.items():
            archive.writestr(f"ARC-AGI-0/{name}", json.dumps(value))
    replies = [b"<html>a proxy's page", buffer.getvalue()]
    monkeypatch.setattr(urllib.request, "urlopen", lambda *_, **__: io.BytesIO(replies.pop()))
    first = instance("published")
    assert first == instance("published") and first.workload == "ARC-AGI-1, task 12345678"
    with pytest.raises(UserError, match=r"Cannot get .* git clone https://github.com/arcprize/ARC-AGI-2"):
        instance("published", version=2)


@pytest.mark.parametrize(
    ("source", "given", "old", "new", "message"),
    [
        ("nowhere", {}, "", "", "no ARC tasks in .* git clone"),
        ("repo", {"task": 2}, "", "", "has 2 tasks"),
        ("repo", {"task": "0a0a0a0b"}, "", "", "Did you mean '0a0a0a0a'"),
        ("repo", {"task": float("855e0971")}, "", "", "Quote such an id"),
        ("repo", {}, "[9, 6]", "[9]", "test.0.input: .*differ in length"),
        ("repo", {}, "[[2, 1]]", "[[2, 10]]", "train.0.output.0.1: .*9"),
        ("repo", {}, ', "output": [[0, 5]]', "", "test.1.output: Field required"),
        ("repo/data/training", {"task": 2, "split": "evaluation"}, "", "", "has 2 tasks"),
        ("kaggle", {}, ", [[0, 5]]]", "]", "has 1 outputs for the 2 tests"),
        ("kaggle", {"split": "evaluation"}, "", "", "of the evaluation split"),
    ],
)
def test_a_mistake_gets_its_cause(folder, source, given, old, new, message):
    for path in (folder / source).rglob("*.json"):
        path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        instance(folder / source, **given)


def test_the_better_attempt_counts_and_a_failed_one_is_a_miss(task):
    assert task.run(attempts("g")).score == pytest.approx(0.4 * (0 + 0.5) / 2)
    assert task.run(attempts("[[2, 1]]")).score == pytest.approx(0.6 / 2 + 0.4 * (1 + 0.1) / 2)
    assert task.run(attempts("g + 0.5", "g[:, ::-1]")).score == 1
    assert "from 0 to 9" in task.run(attempts("g + 9")).feedback


def test_only_exact_matches_on_the_tests_are_reported(task):
    lookup = attempts("[[2, 1]] if g.size == 2 else [[3, 4, 3, 3]]", "[[8, 7], [6, 0]]")
    assert (task.run(lookup).score, task.run_held_out(lookup).score) == (1, 0)
    half = task.run_held_out(attempts("1 / 0", "[[0, 5]]"))
    assert (half.score, half.metrics["solved"]) == (0.5, False)


def test_no_candidate_can_read_the_test_pairs(task, folder, landlock):
    assert "8, 7" not in repr(task.task.evaluator) and "7 8" not in task.task.statement
    assert task.run(f"open('{folder}/repo/data/training/0a0a0a0a.json')\n{task.seed}").score
    for path in (task.task.held_out.params["pairs"], f"{folder}/repo/data/training/12345678.json"):
        for run in (task.run, task.run_held_out):
            assert "PermissionError" in run(f"open({path!r})\n{task.seed}").feedback


@pytest.mark.slow
def test_a_run_stops_once_the_pairs_match_and_tests_its_winner(folder, server, shared_ray):
    server.default = edit("    return grid", "    return grid[:, ::-1]")
    source = f"bench.source={folder}/repo/data/training/0a0a0a0a.json"
    model = ["llm.model=toy", f"llm.api_base={server.url}", "in_flight=1", "iterations=9", "wandb.mode=disabled"]
    assert main(["+bench=arc", "+search=topk", source, *model, f"output={folder}/run"]) == 0
    summary = Run(folder / "run").summary
    assert (summary["iterations"], summary["best_score"], summary["held_out_score"]) == (1, 1, 1)
    assert "7 8\n9 6" in server.calls[0].prompt and "3 3 4 3" not in server.calls[0].prompt


@pytest.mark.parametrize("name", ["arc", "online_judge"])
def test_a_benchmarks_own_target_leaves_the_default_limit(name):
    limits = make_plan(compose(["llm.model=toy", "llm.api_base=http://127.0.0.1:9"], {"bench": name})).limits
    assert (limits.target_score, limits.iterations) == (1, 100)
