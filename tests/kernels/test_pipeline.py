"""The driver's side, with stages that are scripted."""

import asyncio
import json

import pytest

from discover.errors import UserError
from discover.kernels.pipeline import Pipeline
from discover.records import Evaluation, Status
from discover.report.fast_p import fast_p
from discover.task import Evaluator

PROGRAM = {"program.py": "pass"}


def timing(us, device="H", **baseline):
    return Evaluation(Status.OK, -us, {"device": device, "time_us": us, "spread": 0.01, **baseline})


def pipeline(*results, problem=""):
    pending, orders = list(results), []

    async def run(files, limit):
        orders.append(json.loads(files["order.json"]))
        return pending.pop(0)

    return Pipeline(run, run, Evaluator("s.py", "", 9, params={"device": "cuda", "problem": problem})), orders


def scores(stages, count):
    return [asyncio.run(stages.evaluate(PROGRAM)).score for _ in range(count)]


def test_a_new_best_is_measured_again_and_the_lower_score_counts():
    wrong = Evaluation(Status.INVALID)
    stages, orders = pipeline(
        timing(50, eager_us=100), timing(40), timing(80), timing(10), timing(100), timing(5), wrong
    )
    assert scores(stages, 4) == [2, 1.25, 1, None] and len(orders) == 7


def test_each_device_has_one_baseline_which_a_resume_recalls():
    stages, orders = pipeline(timing(50), timing(100, "A", eager_us=300, compiled_us=50), timing(100, "A"))
    stages.recall(Evaluation(Status.OK, 4, {"device": "H", "eager_us": 100}))
    assert scores(stages, 2) == [2, 3] and asyncio.run(stages.evaluate(PROGRAM)).metrics["speedup_over_compiled"] == 0.5
    assert [order["known"] for order in orders] == [["H"], ["H"], ["H", "A"]]


def test_a_gpu_mode_task_scores_by_its_time():
    assert scores(pipeline(timing(1500, eager_us=1), timing(1500), problem="def ref_kernel")[0], 1) == [2]


def test_a_program_cannot_stop_the_run_from_a_stage_that_it_shares_a_process_with():
    unfit = Evaluation(Status.ERROR, answer='{"unfit": "Stop."}')
    assert asyncio.run(pipeline(unfit)[0].evaluate({"program.py": "cpp_extension"})).status == "error"
    with pytest.raises(UserError, match="Stop"):
        scores(pipeline(unfit)[0], 1)


def test_fast_p_counts_every_problem_and_only_strict_gains():
    assert list(fast_p([None, 0.4, 1, 1.6, 3]).values()) == [0.8, 0.6, 0.4, 0.4, 0.2]
