"""A Frontier-CS algorithmic problem, scored by its own checker or interactor."""

import statistics
from pathlib import Path
from typing import Any

from discover.bench.judge.judging import judge, summary


def run_file(program: Path, archive: str, name: str) -> Any:
    return judge(program, archive)


def score(answer: Any, archive: str, name: str) -> dict[str, Any]:
    return summary(answer, 100, name, unbounded=100 * statistics.fmean(case["unbounded"] for case in answer))
