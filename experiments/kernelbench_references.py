"""Loads every problem of KernelBench's levels 1 to 3, and scores the cheapest with the reference as the candidate.

    python experiments/kernelbench_references.py CHECKOUT [COUNT]

Each speed-up should be near 1.
"""

import json
import subprocess
import sys
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

from discover.kernels import catalog
from discover.kernels.problem import Problem
from discover.kernels.setup import as_candidate
from discover.kernels.spec import Spec


def cost(source):
    """Rough seconds for one call on one core. It builds the reference and its twin without their memory."""
    problem, twin = Problem(Spec(source, "cpu")), {}
    exec(as_candidate(source), twin)
    try:
        with torch.device("meta"):
            twin["ModelNew"](*twin["get_init_inputs"]())
    except RuntimeError, NotImplementedError:  # it needs real values
        twin["ModelNew"](*twin["get_init_inputs"]())
        return float("inf")
    with FlopCounterMode(display=False) as counter:
        size = problem.footprint()
    slowness = 100 if "ConvTranspose3d" in source else 1  # on the CPU, it is far slower than its arithmetic
    return slowness * (counter.get_total_flops() / 5e10 + size / 3e8)


def main(checkout, count="36"):
    torch.set_grad_enabled(False)
    problems = [(level, number) for level, size in ((1, 100), (2, 100), (3, 50)) for number in range(1, size + 1)]
    costs = {problem: cost(catalog.published(*problem, Path(checkout)).source) for problem in problems}
    print(f"{len(costs)} problems load", flush=True)
    for level, number in sorted(costs, key=costs.get)[: int(count)]:
        words = [f"bench.source={checkout}", f"bench.level={level}", f"bench.problem={number}", "bench.trials=1"]
        command = [sys.executable, "-m", "discover", "evaluate", "kernelbench", "--json", "bench.compile=false", *words]
        done = subprocess.run(command, capture_output=True, text=True)
        result = json.loads(done.stdout) if done.stdout else {"status": "refused", "feedback": done.stderr}
        found = (
            f"{result['score']:.3f}, in {result['seconds']:.0f} s" if result["status"] == "ok" else result["feedback"]
        )
        print(f"level {level}, problem {number}: {result['status']}, {found}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
