"""One task's figure: the best score against calls, dollars, evaluations and time."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from discover.report.comparing.methods import CONTROLS, Contest, Method, one_line
from discover.report.comparing.statistics import Curve, curve, interval_rank
from discover.report.progress import score_text

AXES = {"model_calls": "Model calls", "cost_usd": "Cost (USD)", "evaluations": "Evaluations", "seconds": "Seconds"}
# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers do the same in print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288")
MARKERS = "osD^vPX*<>h"
WIDTH, ROW_HEIGHT, LINE_HEIGHT = 7.0, 2.3, 0.16  # inches: two columns of a paper
COLUMN_WIDTH = 3.4  # for a single panel
FONT, SMALL = 8.5, 7.0
CHARS = 118  # across the figure, in the legend's font

Style = dict[str, Any]
_PLAIN: Style = {"parse_math": False, "usetex": False}
_CONTROL_COLOURS = dict(zip(CONTROLS, ("#8a8a8a", "#3d3d3d"), strict=True))
_RECORD: Style = {"color": "black", "linewidth": 0.7, "linestyle": (0, (8, 2, 1, 2))}


def styles(contests: Sequence[Contest]) -> dict[str, Style]:
    """By label, so that a method looks the same on every task."""
    searches = {method.label: method.search for contest in contests for method in contest.methods}
    return {
        label: {"color": _CONTROL_COLOURS.get(search, COLOURS[n % len(COLOURS)]), "marker": MARKERS[n % len(MARKERS)]}
        for n, (label, search) in enumerate(searches.items())
    }


def draw(
    contest: Contest, looks: Mapping[str, Style], log_x: bool, min_score: float | None, against: Sequence[str]
) -> Figure:
    """`against` names the panels. With none, it is all that have something to show."""
    methods = [method for method in contest.methods if method.begun]
    curves = {axis: [curve(method.begun, axis) for method in methods] for axis in AXES}
    telling = [axis for axis in AXES if axis in ("evaluations", "seconds") or any(map(_spends, curves[axis]))]
    shown = list(dict.fromkeys(against or telling))
    width = COLUMN_WIDTH if len(shown) == 1 else WIDTH
    chars = int(CHARS * width / WIDTH)
    figure = Figure(layout="constrained")
    rows = 2 if len(shown) == 4 else 1
    panels = figure.subplots(rows, len(shown) // rows, sharey=True, squeeze=False)
    versions = {method.traits.get("version") for method in methods}
    notes = [_band_note(methods), *["Task versions differ, so scores may not be comparable."] * (len(versions) > 1)]
    for axes, axis in zip(panels.flat, shown, strict=True):
        for method, found in zip(methods, curves[axis], strict=True):
            if found:
                notes += _draw_method(axes, method, found, looks[method.label])
            else:
                notes.append(f"Cost unknown, and not drawn: {method.label}.")
        if record := contest.record:
            axes.axhline(record.score, **_RECORD)
        _furnish(axes, axis, log_x)
    if "model_calls" not in telling:
        notes.append("No run called a model.")
    elif "cost_usd" not in telling and not against:
        notes.append("Cost unknown." if None in curves["cost_usd"] else "No run spent any money.")
    for axes in panels[:, 0]:
        axes.set_ylabel("Best score", fontsize=FONT)
    panels[0, 0].set_ylim(bottom=min_score)
    figure.suptitle(
        textwrap.fill(contest.label, int(80 * width / WIDTH)), fontsize=FONT + 1.5, fontweight="bold", **_PLAIN
    )
    lines = _legend(figure, contest, looks, " ".join(dict.fromkeys(notes)), chars)
    figure.set_size_inches(width, rows * ROW_HEIGHT + 0.5 + lines * LINE_HEIGHT)
    return figure


def _spends(found: Curve | None) -> bool:
    return found is not None and found.spent[-1] > 0


def _draw_method(axes: Axes, method: Method, found: Curve, style: Style) -> list[str]:
    """Returns the notes that its marks need."""
    colour = style["color"]
    low, median, high = (np.where(np.isfinite(row), row, np.nan) for row in (found.low, found.median, found.high))
    if method.search == "single_shot" or not _spends(found):
        if np.isfinite(median[-1]):
            axes.axhline(median[-1], color=colour, linewidth=1.1, linestyle=(0, (4, 2)))
            ends = np.array([[median[-1] - low[-1]], [high[-1] - median[-1]]])
            axes.errorbar(found.spent[-1], median[-1], ends, **style, ms=4, lw=0.8, capsize=2, zorder=3)
        return ["Dashed: the final score of a method that makes one call, or spends nothing on that axis."]
    live, held = found.spent <= found.shared, found.spent >= found.shared
    axes.fill_between(found.spent[live], low[live], high[live], step="post", color=colour, alpha=0.14, linewidth=0)
    axes.step(found.spent[live], median[live], where="post", color=colour, linewidth=1.4)
    axes.step(found.spent[held], median[held], where="post", color=colour, linewidth=1.2, linestyle=(0, (1, 1.2)))
    axes.plot(found.spent[-1], median[-1], **style, markersize=4, zorder=3)
    notes = {
        "Dotted: some runs had ended, and count with their last score.": held.sum() > 1,
        "A band is left out where it reaches a run with no valid program.": np.isnan(low[np.isfinite(median)]).any(),
    }
    return [note for note, applies in notes.items() if applies]


def _band_note(methods: Sequence[Method]) -> str:
    counts = sorted({len(method.begun) for method in methods} - {1})
    chances = ", ".join(f"{int(100 * interval_rank(count)[1])}% for {count} runs" for count in counts)
    return f"Lines: median over runs. Bands: confidence interval of the median ({chances})." if counts else ""


def _furnish(axes: Axes, axis: str, log_x: bool) -> None:
    axes.set_xlabel(AXES[axis], fontsize=FONT)
    if log_x:  # linear near zero, where every curve starts
        axes.set_xscale("symlog", linthresh=0.01 if axis == "cost_usd" else 1, linscale=0.4)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=axis not in ("cost_usd", "seconds")))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.8g}"))
    axes.update_datalim([(0, 0)], updatey=False)
    axes.margins(x=0.025)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.tick_params(labelsize=SMALL + 0.5, length=2.5, width=0.6)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_linewidth(0.6)
    axes.grid(color="#e6e6e6", linewidth=0.5)
    axes.set_axisbelow(True)


def _legend(figure: Figure, contest: Contest, looks: Mapping[str, Style], notes: str, chars: int) -> int:
    """Under the panels, with the notes as its title. Returns how many lines it takes."""
    entries: list[tuple[str, Style]] = [
        (_entry(method), looks[method.label] | {"markersize": 4}) for method in contest.methods
    ]
    if record := contest.record:
        entries.append((f"record ({score_text(record.score)})", _RECORD))
    columns = min(max(chars // (max(len(text) for text, _ in entries) + 8), 1), len(entries), 4)
    handles, title = [Line2D([], [], **style) for _, style in entries], textwrap.wrap(one_line(notes), chars * 9 // 8)
    legend = figure.legend(
        handles, ["."] * len(entries), loc="outside lower center", ncols=columns, frameon=False, fontsize=SMALL + 0.5
    )
    # Set afterwards, since a legend would drop a name that starts with an underscore.
    texts = [textwrap.fill(text, chars - 8) for text, _ in entries]
    for label, text in zip(legend.get_texts(), texts, strict=True):
        label.set(text=text, **_PLAIN)
    legend.set_title("\n".join(title))
    legend.get_title().set(fontsize=SMALL, color="#555555", multialignment="center", **_PLAIN)
    return len(title) + -(-len(entries) // columns) + sum(text.count("\n") for text in texts)


def _entry(method: Method) -> str:
    incomplete = sum(run.state != "finished" for run in method.runs)
    return f"{method.label} (n={len(method.begun)}{f', {incomplete} incomplete' if incomplete else ''})"
