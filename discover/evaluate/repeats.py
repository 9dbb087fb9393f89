"""A noisy evaluator, run several times."""

import statistics
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from discover.records import Evaluation, Status


def averaged(evaluate: Callable[[], Evaluation], repeats: int) -> Evaluation:
    """The mean of each number. One failure fails the program, or a gambler would win."""
    runs = [evaluate()]
    while len(runs) < repeats and runs[-1].status is Status.OK:
        runs.append(evaluate())
    last = replace(runs[-1], seconds=sum(run.seconds for run in runs))
    if repeats == 1 or last.status is not Status.OK:
        return last
    scores = [run.score or 0.0 for run in runs]
    metrics = {name: _mean([run.metrics.get(name) for run in runs]) for name in last.metrics}
    examples = {name: _mean([run.examples.get(name) for run in runs]) for name in last.examples}
    metrics["score_std"] = statistics.stdev(scores)
    return replace(last, score=statistics.mean(scores), metrics=metrics, examples=examples)


def _mean(values: list[Any]) -> Any:
    return statistics.mean(values) if all(type(value) in (int, float) for value in values) else values[-1]
