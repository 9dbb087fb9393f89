"""Linear regression in R on data with outliers, compared with the true line, which the program never sees."""

import statistics
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from discover.bench.data import GENERATED
from discover.bench.judge.jail import Jail
from discover.bench.judge.languages import R
from discover.bench.judge.running import Allowance
from discover.bench.records import scored
from discover.evaluate.answers import real_array
from discover.evaluate.harness import Crashed
from discover.evaluate.result import Invalid
from discover.text import excerpt

# Rows, features and the share of outliers.
KINDS = {"clean": (100, 3, 0), "outliers_10": (100, 3, 0.1), "outliers_20": (100, 3, 0.2), "wide_15": (200, 5, 0.15)}
SECONDS_A_FIT = 0.1
DRIVEN = replace(R, run="Rscript --vanilla {folder}/judge.r {folder}/main.r")
FILES = {"judge.r": (Path(__file__).parent / "judge.r").read_text()}


@dataclass(frozen=True)
class Data:
    kind: str
    given: np.ndarray
    truth: np.ndarray
    oracle: np.ndarray  # least squares on the rows that are no outliers


def draw_data(kind: str, rng: np.random.Generator) -> Data:
    rows, features, share = KINDS[kind]
    design = np.c_[np.ones(rows), rng.normal(size=(rows, features))]
    truth = design @ rng.normal(0, 3, features + 1)
    y, spoilt = truth + rng.normal(size=rows), rng.permutation(rows) < share * rows
    y += spoilt * rng.choice([-1, 1], rows) * rng.uniform(3, 10, rows)
    oracle = design @ np.linalg.lstsq(design[~spoilt], y[~spoilt])[0]
    return Data(kind, np.r_[rows, features, design[:, 1:].ravel("F"), y], truth, oracle)


def run_file(program: Path, draws: int) -> dict[str, float]:
    """For each kind, the oracle's squared error over the program's. The data is new each time, and in no order."""
    jail, rng = Jail(), np.random.default_rng()
    sets = [draw_data(str(kind), rng) for kind in rng.permutation([*KINDS] * draws)]
    allowance = Allowance(5 + SECONDS_A_FIT * len(sets), 2048)
    given = "\n".join(" ".join(map(repr, data.given.tolist())) for data in sets).encode()
    with jail.folder() as built:
        DRIVEN.compile(jail, program, built, FILES)
        if (ran := jail.answer(DRIVEN.command(built, allowance.memory_mb), allowance, given)).fault:
            raise Crashed(f"{ran.fault.capitalize()}. {excerpt(ran.errors.replace(f'{built}/', ''), 2000)}".strip())
    kinds = np.concatenate([[data.kind] * len(data.truth) for data in sets])
    truth, oracle = np.concatenate([data.truth for data in sets]), np.concatenate([data.oracle for data in sets])
    ours, best = (_predictions(ran.output, len(truth)) - truth) ** 2, (oracle - truth) ** 2
    return {kind: best[kinds == kind].sum() / ours[kinds == kind].sum() for kind in KINDS}


def _predictions(output: bytes, count: int) -> np.ndarray:
    try:
        return real_array([float(word) for word in output.split()], (count,), "The predictions")
    except ValueError:
        raise Invalid("The predictions must be numbers, with no NA.") from None


def score(answer: Any, draws: int) -> dict[str, Any]:
    efficiency, note = statistics.fmean(answer.values()), f"It does worst on the kind {min(answer, key=answer.get)}."
    return scored(efficiency, note, efficiency=efficiency, **answer, workload=GENERATED)
