"""Finds a law in measurements. The program gives only its form: the constants are fitted here."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from discover.bench import formulas
from discover.bench.pictures import ACCENT, LINE
from discover.bench.records import scored
from discover.bench.subject import Serve, Subject
from discover.evaluate.result import Invalid

STARTS, TRIAL_ROWS, TRIAL_STEPS, FINAL_STEPS = 8, 500, 100, 30
FLOOR = 1e-12  # an error below this is the rounding of single-precision data
WALL = 1e50  # stands for a residual that is not finite, so that the optimiser turns back
Sets = dict[str, str]  # the file of each. In it, the first row is the target, and the rest are the inputs.


def call(load: Callable[[], Serve], sets: Sets, names: list[str], constants: int, max_size: int, **_: Any) -> Any:
    """The program sees no measurement, so it can neither look one up nor fit to those that are held out."""

    def start() -> Serve:
        function = load()()
        if not callable(function):
            raise Invalid("run_search() must return the function func(x, params).")
        return lambda _: formulas.traced(function, len(names) - 1, constants, max_size)

    with Subject(start, unreadable=[str(Path(sets["train"]).parent)]) as subject:
        return subject.ask(None)


def predicted(formula: Any, data: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.broadcast_to(formulas.value(formula, data[1:], fitted), data[0].shape)


def nmse(formula: Any, data: np.ndarray, fitted: np.ndarray) -> float:
    with np.errstate(all="ignore"):
        error = float(np.mean((predicted(formula, data, fitted) - data[0]) ** 2) / data[0].var())
    return error if math.isfinite(error) else math.inf


def fit(formula: Any, data: np.ndarray, count: int) -> np.ndarray:
    """Each start is tried on a sample of the rows. They are seeded, so that a formula has one score."""
    used = sorted({node[1] for node in formulas.nodes(formula) if isinstance(node, list) and node[0] == "p"})
    rng = np.random.RandomState(0)
    if not used:
        return np.ones(count)

    def polished(start: np.ndarray, rows: np.ndarray, steps: int) -> np.ndarray:
        fitted, scale = start.copy(), data[0].std()

        def residuals(values: np.ndarray) -> np.ndarray:
            fitted[used] = values
            errors = (predicted(formula, rows, fitted) - rows[0]) / scale
            return np.asarray(np.nan_to_num(errors, nan=WALL).clip(-WALL, WALL))

        with np.errstate(all="ignore"):
            found = least_squares(residuals, start[used], x_scale="jac", gtol=1e-14, max_nfev=steps)
        fitted[used] = found.x
        return fitted

    sample = data[:, rng.permutation(data.shape[1])[:TRIAL_ROWS]]
    drawn = rng.randn(STARTS - 2, count) * 10 ** rng.uniform(-1.5, 0.5, (STARTS - 2, count))
    trials = [polished(start, sample, TRIAL_STEPS) for start in (np.ones(count), np.full(count, 0.1), *drawn)]
    best = min(trials, key=lambda fitted: nmse(formula, data, fitted))
    return min(best, polished(best, data, FINAL_STEPS), key=lambda fitted: nmse(formula, data, fitted))


def score(answer: Any, name: str, sets: Sets, names: list[str], constants: int, max_size: int) -> dict[str, Any]:
    formulas.check(answer, len(names) - 1, constants, max_size)
    data = {part: np.load(path) for part, path in sets.items()}
    fitted = fit(answer, data["train"], constants)
    errors = {part: nmse(answer, rows, fitted) for part, rows in data.items()}
    if (error := errors.get("test", errors["train"])) == math.inf:
        raise Invalid("The formula is not finite at every row, with any constants that were tried.")
    others = {f"{part}_nmse": value for part, value in errors.items() if part != "test" and len(errors) > 1}
    size, law = sum(1 for _ in formulas.nodes(answer)), formulas.written(answer, names[1:], fitted)
    return scored(-math.log10(error + FLOOR), nmse=error, **others, size=size, formula=law, workload=name)


def draw(answer: Any, axes: Any, sets: Sets, names: list[str], constants: int, **_: Any) -> None:
    fitted = fit(answer, data := np.load(sets["train"]), constants)
    axes.axline((data[0, 0], data[0, 0]), slope=1, color=ACCENT, linewidth=1)
    axes.plot(data[0], predicted(answer, data, fitted), ".", color=LINE, markersize=3, rasterized=True)
    axes.set_xlabel(f"measured {names[0]}", parse_math=False)
    axes.set(ylabel="predicted", title=f"NMSE {nmse(answer, data, fitted):.3g} on the search's rows")
