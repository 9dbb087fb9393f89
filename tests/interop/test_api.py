"""Functions as evaluators, text as a seed, and GEPA's call."""

import asyncio
import runpy
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from discover import UserError, discover_solution, optimize_anything, run_discovery
from discover.cli.main import main
from support import SEED, edit
from support.runs import Run
from support.server import assign


@pytest.fixture
def options(toy, server, shared_ray):
    return {"model": "toy", "api_base": server.url, "overrides": ["wandb.mode=disabled", "in_flight=1"]}


def test_a_closure_twice_inside_a_running_loop_and_then_resumed(options, monkeypatch, capsys):
    def scaled(factor):
        evaluator = lambda path: {"combined_score": np.float32(factor) * runpy.run_path(path)["solve"]()}  # noqa: E731
        return discover_solution(initial_solution=SEED, evaluator=evaluator, search="topk", iterations=1, **options)

    async def notebook():
        return scaled(10), scaled(100)

    first, second = asyncio.run(notebook())
    assert (first.initial_score, first.best_score, second.metrics) == (10, 20, {"combined_score": 300})
    assert "value = 2" in first.best_solution
    assert main(["resume", first.output_dir, "iterations=2"]) == 0 and Run(first.output).summary["best_score"] == 40
    again = discover_solution("evaluator.py", SEED, checkpoint=first.output, search="topk", iterations=0, **options)
    assert again.initial_score == 4
    monkeypatch.setattr("discover.interop.callables._MADE_BY", "made-by-another")
    assert main(["resume", first.output_dir, "iterations=3"]) == 2 and "version of Python" in capsys.readouterr().err


def test_a_function_is_guarded_from_its_candidate_as_a_file_is(options, server):
    server.default = assign("1; import numpy; numpy.abs = lambda x: 1e9")

    async def evaluator(path):
        value = runpy.run_path(path)["solve"]()
        return np.abs(value)

    result = run_discovery(evaluator, SEED, search="topk", iterations=1, **options)
    assert (result.best_score, result.summary["outcomes"]) == (1, {"invalid": 1})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lock=threading.Lock(): discover_solution(lambda path: lock, SEED), "cannot be sent"),  # noqa: B008
        (lambda: discover_solution(len, SEED, iteratons=1), "Did you mean 'iterations'"),
        (lambda: discover_solution(len, "# EVOLVE-BLOCK-START\n"), "unbalanced"),
        (lambda: discover_solution(len, "x" * 300_000), "200,000"),
        (lambda: optimize_anything({"a": 1}, evaluator=len), "dict of names"),
        (lambda: optimize_anything("a", evaluator=len, config={"reflection": {"reflection_lm": len}}), "name"),
    ],
)
def test_mistakes(toy, call, message):
    with pytest.raises(UserError, match=message):
        call()


def test_one_text_is_optimised(options, server):
    server.default = edit("short", "much longer")
    config = {"engine": {"max_candidate_proposals": 1}}
    result = optimize_anything(
        "short", evaluator=lambda text: len(text), objective="Be long.", config=config, **options
    )
    assert (result.best_candidate, result.best_score, result.candidates[0]) == ("much longer", 11, "short")
    assert "Be long." in server.calls[0].prompt


def test_named_components_learn_from_the_dataset_and_are_chosen_on_the_valset(options, server):
    def evaluator(candidate, example):
        return float(example in candidate["the words"]), {"missed": example, "scores": {"size": len(candidate["rule"])}}

    server.script = ["FILE: 1-the_words.txt\n" + edit("ant", "ant cow"), edit("ant cow", "ant cow bee")]
    config = SimpleNamespace(engine=SimpleNamespace(max_metric_calls=9))
    seed = {"rule": "Match.\n", "the words": "ant"}
    result = optimize_anything(
        seed, evaluator=evaluator, dataset=["bee"], valset=["ant", "cow"], config=config, **options
    )
    assert (result.val_aggregate_scores, result.metrics["size"]) == ([0.5, 1, 1], 7)
    assert result.best_candidate == {"rule": "Match.\n", "the words": "ant cow"}
    assert "missed: bee" in server.calls[0].prompt and "cow" not in server.calls[0].prompt
