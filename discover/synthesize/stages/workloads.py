"""Runs a task's workload, which drives a system, checks its answers and keeps the time."""

import math
import numbers
import random

from discover.evaluate.harness import load_module
from discover.evaluate.result import Invalid


def measure(system: object, sources: dict[str, str], seed: int) -> float:
    """`sources` are modules by name. The last is the one to run, and may import the others."""
    *_, module = (load_module(name, f"{name}.py", source) for name, source in sources.items())
    try:
        figure = module.measure(system, random.Random(seed))
    except AssertionError as error:
        if str(error):
            raise Invalid(f"The workload refused it: {error}") from None
        raise
    if not (isinstance(figure, numbers.Real) and 0 < float(figure) < math.inf):
        raise Invalid(f"The workload's measure() gave {figure!r}, and must give a positive number.")
    return float(figure)
