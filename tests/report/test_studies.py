import csv
import runpy
from pathlib import Path

import pytest
import yaml

from discover.cli.overrides import key_of

FOLDER = Path(__file__).parents[2] / "experiments" / "studies"
NAMES = sorted(path.stem for path in FOLDER.glob("*.yaml"))
ONE_TASK = ["+bench=circle_packing", "seed=0"]


@pytest.fixture
def script(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.chdir(tmp_path)
    return runpy.run_path(str(FOLDER / "run.py"))


def jobs(script, name, *words, small=False):
    found = script["jobs_of"](yaml.safe_load((FOLDER / f"{name}.yaml").read_text()), small, list(words))
    return [{key_of(override): override.partition("=")[2] for override in job} for job in found]


def rows(folder):
    with Path(folder, "comparison", "methods.csv").open() as file:
        return list(csv.DictReader(file))


def test_an_override_selects_or_replaces_and_a_value_keeps_what_goes_with_it(script):
    assert len(jobs(script, "table")) == 13 * 4 * 3
    chosen = jobs(script, "table", "bench=cloudcast,capset", "+search=evox", "seed=7")
    assert [(job["bench"], job.get("bench.source"), job["seed"]) for job in chosen] == [
        ("cloudcast", "published", "7"),
        ("capset", None, "7"),
    ]
    assert [job["iterations"] for job in jobs(script, "controls", *ONE_TASK)] == ["750", "5000", "1"]
    assert {job["iterations"] for job in jobs(script, "controls", "iterations=9")} == {"9"}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        # 751 calls of 3,000 tokens in and 1,000 out, and 1.2 times as many of 10,000 each way.
        ("controls llm.input_price=1 llm.output_price=10", "3 runs. Likely cost: $9.76 to $99.13."),
        ("controls llm.input_price=1 llm.output_price=10 budget.usd=20", "$9.76 to $20.13."),
        ("equal_dollars +search=topk,evox", "2 runs. Likely cost: $4.00."),
        ("scaling +search=evox llm.model=unlisted", "Likely cost: unknown."),
    ],
)
def test_the_cost_comes_first_and_nothing_is_spent_unasked(script, capsys, tmp_path, words, said):
    assert script["main"]([*words.split(), *ONE_TASK]) == 2
    printed = capsys.readouterr()
    assert said in printed.out and "--yes" in printed.err and not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_full_study_is_priced_with_no_key(script, capsys, name):
    assert script["main"]([name, "--dry-run", "seed=0"]) == 0
    assert "Likely cost: $" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_small_form_runs_and_calls_no_model_even_with_a_key(script, shared_ray, capsys, monkeypatch, name):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-unused")
    short = ["seed=0", "iterations=10", "wandb.mode=disabled", "output=out"]
    assert script["main"]([name, "--small", *short]) == 0
    assert "Likely cost: $0" in capsys.readouterr().out
    assert {(row["runs"], row["model_calls"], row["incomplete"]) for row in rows("out")} == {("1", "0", "")}


@pytest.mark.slow
def test_equal_dollars_gives_each_method_the_same_cap(script, shared_ray, server):
    server.default = "No idea."
    model = ["llm.model=toy", f"llm.api_base={server.url}", "llm.input_price=100", "llm.output_price=1000"]
    words = ["+search=islands,topk", *ONE_TASK, *model, "wandb.mode=disabled", "output=out"]
    assert script["main"](["equal_dollars", "--yes", *words]) == 0
    assert [(row["method"], round(float(row["cost_usd"]), 6)) for row in rows("out")] == [("islands", 2), ("topk", 2)]
    assert "Warning" not in Path("out/comparison/comparison.md").read_text()
