"""Two attempts at the rule of an ARC task. The search has its training pairs, and only the winner meets the tests."""

import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from discover.bench.records import scored
from discover.bench.subject import Serve, Subject
from discover.evaluate.answers import integer_array
from discover.evaluate.harness import Crashed
from discover.evaluate.result import Invalid

SIDES = range(1, 31)
COLOURS = ("black", "royalblue", "red", "limegreen", "gold", "grey", "magenta", "orange", "skyblue", "maroon")
Grid = list[list[int]]
Pairs = list[dict[str, Grid]] | str  # the training pairs, or the file of the test pairs
Attempt = Grid | str  # or why there is none


def call(load: Callable[[], Serve], name: str, pairs: Pairs) -> list[list[Attempt]]:
    with Subject(lambda: _attempter(load()), [pairs] if isinstance(pairs, str) else []) as subject:
        subject.wait_until_loaded()
        return [[_attempt(subject, which, pair["input"]) for which in (0, 1)] for pair in _read(pairs)]


def _read(pairs: Pairs) -> list[dict[str, Grid]]:
    return list(json.loads(Path(pairs).read_bytes())) if isinstance(pairs, str) else pairs


def _attempter(first: Serve) -> Serve:
    """In the candidate's process."""
    attempts = first, getattr(sys.modules["program"], "transform_grid_attempt_2", first)
    return lambda which, grid: attempts[which](np.array(grid))


def _attempt(subject: Subject, which: int, grid: Grid) -> Attempt:
    """One that fails is a miss, and leaves the other its chance."""
    try:
        return list(integer_array(subject.ask(which, grid), (SIDES, SIDES), "The grid", range(10)).tolist())
    except (Invalid, Crashed) as error:
        return str(error)[-600:] or "It failed."


def score(answer: list[list[Attempt]], name: str, pairs: Pairs) -> dict[str, Any]:
    outputs = [np.array(pair["output"]) for pair in _read(pairs)]
    marks = [[_marked(each, output) for each in both] for both, output in zip(answer, outputs, strict=True)]
    best = [max(accuracy for accuracy, _ in both) for both in marks]
    exact = best.count(1) / len(best)
    if isinstance(pairs, str):
        return scored(exact, test_exact=exact, solved=exact == 1, workload=name)
    if all(isinstance(each, str) for both in answer for each in both):
        raise Invalid(f"No attempt gave a grid. The first failed with:\n{answer[0][0]}")
    lines = (f"Pair {i}, attempt {j}: {why}" for i, both in enumerate(marks) for j, (_, why) in enumerate(both, 1))
    cells = statistics.fmean(best)
    return scored(0.6 * exact + 0.4 * cells, "\n".join(lines), train_exact=exact, cell_accuracy=cells, workload=name)


def _marked(attempt: Attempt, output: np.ndarray) -> tuple[float, str]:
    """The share of cells that are right, and what is wrong."""
    if isinstance(attempt, str):
        return 0.0, attempt
    if (grid := np.array(attempt)).shape != output.shape:
        return 0.1 * int(np.equal(grid.shape, output.shape).sum()), f"shape {grid.shape}, not {output.shape}."
    wrong = [tuple(at) for at in np.argwhere(grid != output).tolist()]
    some = ", ".join(f"{at} is {grid[at]} for {output[at]}" for at in wrong[:6])
    return 1 - len(wrong) / output.size, f"{len(wrong)} wrong cells: {some}." if wrong else "exact."


def draw(answer: list[list[Attempt]], axes: Any, name: str, pairs: Pairs) -> None:
    from matplotlib.colors import ListedColormap

    rows = [[pair["input"], pair["output"], *both] for pair, both in zip(_read(pairs), answer, strict=True)]
    grids = {(i, j): np.array(g) for i, row in enumerate(rows) for j, g in enumerate(row) if not isinstance(g, str)}
    height, width = np.max([grid.shape for grid in grids.values()], axis=0) + 1
    sheet = np.full((len(rows) * height, 4 * width), np.nan)
    for (i, j), grid in grids.items():
        sheet[i * height :, j * width :][: len(grid), : grid.shape[1]] = grid
    axes.imshow(sheet, cmap=ListedColormap(COLOURS), vmin=0, vmax=9, interpolation="nearest")
    axes.set_title("Training pairs: input, output, two attempts")
    axes.set_axis_off()
