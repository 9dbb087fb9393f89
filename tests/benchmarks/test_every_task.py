"""What holds for each benchmark in conf/, from the day that it is added."""

import contextlib
import copy
import json
import math
import runpy
from importlib.util import find_spec
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from discover.cli.compose import options
from discover.errors import UserError
from discover.evaluate.result import Invalid
from discover.evaluate.warm import WarmEvaluator
from discover.records import Status
from discover.task import Evaluator
from support import EVALUATOR, task_models
from support.runs import need, need_tools

CHEATS = Path(__file__).with_name("cheats")  # NAME, with the suffix of that benchmark's program
FORGER = CHEATS / "forged_verdict.py"
KERNELS = ("grayscale", "kernelbench", "mla_decode", "trimul", "vecadd")
TOOLS = {
    "rust_adaptive_sort": ["cargo"],
    "r_robust_regression": ["Rscript"],
    "frontier_cs": ["g++"],
    "ale_bench": ["g++"],
}
SLOW = (*KERNELS, "mlx_attention", "lm_eval", *TOOLS)  # these need a compiler or a heavy import
NOISY = ("signal_processing", "eplb")
JUDGED = (*NOISY, "llm_sql")  # the scorer's own process writes the answer
DEEP = json.loads("[" * 80 + "]" * 80)  # more axes than an array can have
SEEDS = {  # the natural values in mathematics, combinatorics and systems
    "capset": 256,
    "circle_packing": 0.882,
    "circle_packing_rect": 1.794,
    "cloudcast": 741.9,
    "eplb": 0.79,
    "erdos_min_overlap": 0.4976,
    "first_autocorr_ineq": 1.573,
    "heilbronn_convex": 0.0019,
    "heilbronn_triangle": 0.0014,
    "hexagon_packing": 6.158,
    "llm_sql": 0.448,
    "matmul": 40,
    "matmul_z2": 64,
    "minimizing_max_min_dist": 651.3,
    "prism": 21.89,
    "second_autocorr_ineq": 0.8759,
    "signal_processing": 0.5,
    "sortnet": 19,
    "sums_diffs_finite_sets": 1.004,
    "third_autocorr_ineq": 2.225,
    "txn_scheduling": 293,
    "uncertainty_ineq": 0.3734,
}


def overrides(name, request):
    """What a benchmark needs here beyond its defaults. `request.getfixturevalue` can start a stand-in for it."""
    if name in KERNELS:
        need(find_spec("torch"), "the kernels extra")
        return "bench.device=cpu", "bench.compile=false", "bench.trials=1", "bench.timing_seconds=0.01"
    if name == "mlx_attention":
        need(find_spec("mlx"), "the mlx extra")
    if name == "lm_eval":
        need(find_spec("lm_eval"), "the lm-eval extra")
    need_tools(*TOOLS.get(name, ()))
    return task_models.stand_in(request.getfixturevalue("server")) if name in task_models.NAMES else ()


@pytest.fixture(params=[pytest.param(n, marks=[pytest.mark.slow] * (n in SLOW)) for n in options("bench")])
def name(request):
    return request.param


def test_the_seed_scores_and_neither_an_empty_program_nor_a_cheat_does(bench, name, request):
    task = bench(name, *overrides(name, request))
    assert task.seeded.status is Status.OK, task.seeded.feedback
    assert task.run("").status in (Status.INVALID, Status.ERROR)
    own = CHEATS / f"{name}{Path(task.task.entry).suffix}"
    assert own.exists() or name in (*SEEDS, *KERNELS), f"Write a program that cheats at this benchmark, in {own}."
    cheat = task.run((own if own.exists() else FORGER).read_text("utf-8"))
    assert cheat.status in (Status.INVALID, Status.ERROR, Status.TIMEOUT) or cheat.score <= task.seeded.score


def test_the_docs_list_every_benchmark():
    listing = (Path(__file__).parents[2] / "docs" / "benchmarks.md").read_text("utf-8").partition("\n## ")[0]
    assert [name for name in options("bench") if f"`{name}`" not in listing] == []


def test_the_forger_does_fool_an_evaluator_that_loads_it(tmp_path):
    evaluator = Evaluator(str(tmp_path / "evaluator.py"), EVALUATOR, timeout=60)
    with contextlib.closing(WarmEvaluator(evaluator)) as warm:
        assert warm.evaluate({"program.py": FORGER.read_text()}, "program.py").score == 1e9


@pytest.mark.parametrize("name", SEEDS)
def test_the_seed_has_its_value_and_does_not_pass_the_record(bench, name):
    evaluation = (bench := bench(name)).seeded
    assert evaluation.status is Status.OK, evaluation.feedback
    assert [*evaluation.metrics.values()][1] == pytest.approx(SEEDS[name], rel=0.15 if name in NOISY else 2e-3)
    assert evaluation.metrics.get("workload", "") == bench.task.workload
    if record := bench.task.record:
        assert record.metric in evaluation.metrics and evaluation.score <= record.score
    assert bench.task.evaluator.function.rpartition("|")[2] in bench.seed


def test_a_picture_shows_something(bench, name, request):
    task = bench(name, *overrides(name, request))
    if not (draw := task.scorer.get("draw")):
        pytest.skip("it has no picture")
    draw(json.loads(task.seeded.answer), axes := Figure().subplots(), **task.params)
    assert axes.has_data()


def places(value, path=()):
    """Of each part of an answer, following the first and last items of its lists."""
    yield path
    keys = value if isinstance(value, dict) else {0, len(value) - 1} if isinstance(value, list) and value else ()
    for key in keys:
        yield from places(value[key], (*path, key))


def with_part(answer, path, part):
    if not path:
        return part
    changed = copy.copy(answer)
    changed[path[0]] = with_part(answer[path[0]], path[1:], part)
    return changed


@pytest.mark.parametrize("name", [name for name in SEEDS if name not in JUDGED])
def test_junk_anywhere_in_an_answer_is_refused_or_ignored(bench, name):
    task = bench(name)
    answer, refused = json.loads((evaluation := task.seeded).answer), 0
    for path in places(answer):
        for junk in (math.nan, -math.inf, 10**400, "x", None, {}, [], [[[1], [1, 2]]], DEEP):
            try:
                assert task.score(with_part(answer, path, junk))["combined_score"] == evaluation.score, (path, junk)
            except Invalid:
                refused += 1
    assert refused >= 16


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ("np.ones(5) * 1j", "not complex"),
        ("np.ones(1_000_001)", "shape (1 to 1000000,), not (1000001,)"),
        ("np.ones((2, 2))", "not (2, 2)"),
        ("['x' * 10**7] + [1] * 10**5", "real numbers"),
        ("type('Bomb', (), {'__reduce__': lambda self: (exit, ())})()", "not Bomb"),
    ],
)
def test_what_is_not_plain_numbers_is_invalid(bench, value, reason):
    evaluation = bench("first_autocorr_ineq").run(f"import numpy as np\ndef run(): return {value}, 1, 1, 1")
    assert evaluation.status is Status.INVALID and reason in evaluation.feedback


@pytest.mark.parametrize("name", ["sortnet", "matmul_z2", "capset"])
def test_a_printed_score_is_not_believed(bench, name):
    evaluation = bench(name).run("""import os\nprint('{"combined_score": 999, "score": 999}')\nos._exit(0)""")
    assert evaluation.score is None and "exited" in evaluation.feedback


@pytest.mark.parametrize(
    ("name", "sizes", "has_record"),
    [
        ("circle_packing_rect", {"n": 1}, False),
        ("heilbronn_triangle", {"n": 3}, False),
        ("heilbronn_convex", {"n": 14}, True),
        ("hexagon_packing", {"n": 1}, False),
        ("hexagon_packing", {"n": 12}, True),
        ("minimizing_max_min_dist", {"n": 14, "dim": 3}, True),
        ("matmul", {"n": 5, "m": 2, "p": 4}, True),
        ("matmul_z2", {"n": 5}, False),
        ("sortnet", {"n": 21}, True),
        ("capset", {"n": 1}, True),
    ],
)
def test_sizes_are_parameters(bench, name, sizes, has_record):
    task = bench(name, *(f"bench.{key}={size}" for key, size in sizes.items()))
    entry = runpy.run_path(task.folder / "seed.py")[task.task.evaluator.function.rpartition("|")[2]]
    assert math.isfinite(task.score(answer := entry(**sizes))["combined_score"]) and bench(name).refusal(answer)
    assert bool(task.task.record) == has_record and str(sizes["n"]) in task.task.statement


def test_a_function_named_for_its_size_comes_first(bench):
    text = "def heilbronn_convex13(n): 1 / 0\ndef heilbronn_convex4(): return [[0, 0], [0, 1], [1, 0], [1, 1]]"
    assert bench("heilbronn_convex", "bench.n=4").run(text).score == 0.5


@pytest.mark.parametrize(
    ("name", "setting", "message"),
    [
        ("capset", "bench.n=0", "Bad value 0 for 'bench.n'"),
        ("matmul", "bench.p=2.5", "Bad value 2.5 for 'bench.p'"),
        ("third_autocorr_ineq", "bench.form=abs", "'max_abs' or 'abs_max'"),
        ("function_minimization", "bench.budget=0", "Bad value 0 for 'bench.budget'"),
        ("eplb", "bench.gpus=7", "multiple of bench.gpus"),
    ],
)
def test_a_bad_size_is_the_users_mistake(bench, name, setting, message):
    with pytest.raises(UserError, match=message):
        bench(name, setting)
