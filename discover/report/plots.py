"""The curve of the best score, and a benchmark's picture of its best answer."""

import json
import math
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from discover.evaluate.harness import load_module
from discover.store.folder import replacing
from discover.store.tally import Tally
from discover.task import Evaluator

DPI = 130


def draw_curve(tally: Tally, path: Path) -> None:
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes, points = figure.subplots(), [*tally.gains, tally.now] if tally.gains else []
    axes.plot(
        [point.iterations for point in points],
        [math.nan if point.best_score is None else point.best_score for point in points],
        drawstyle="steps-post",
        color="#1f5f9b",
        marker="o",
        markersize=3,
        markevery=list(range(len(tally.gains))),
    )
    models = ", ".join(tally.started.models) or "no model"
    workload = f"\nworkload: {tally.started.workload}" if tally.started.workload else ""
    axes.set_title(f"{tally.started.task}: {tally.started.search}, {models}{workload}", parse_math=False)
    _draw_record(tally, axes)
    axes.set(xlabel="iterations", ylabel="best score")
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    _save(figure, path)


def _draw_record(tally: Tally, axes: Axes) -> None:
    """Not if the settings rank by another metric than the benchmark's own."""
    record, best = tally.started.record, tally.best
    if record and best and best.score == best.evaluation.metrics.get("combined_score"):
        axes.axhline(record.score, color="#b3541e", linestyle="--", label=f"record: {record.metric} {record.value:.7g}")
        axes.legend(loc="lower right", frameon=False)


def draw_answer(scorer: Evaluator, answer: str, path: Path) -> None:
    """Drawn from the answer that was scored: the program might give another if run again."""
    if draw := getattr(load_module("discover_scorer", scorer.path, scorer.source), "draw", None):
        figure = Figure(figsize=(5, 5), layout="constrained")
        draw(json.loads(answer), figure.subplots(), **scorer.params)
        _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=DPI)
