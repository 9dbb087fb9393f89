"""Rows as text: for a terminal, as Markdown and as CSV. Names stay text in each."""

import csv
import io
import re
from collections.abc import Callable, Sequence

from discover.report.comparing.methods import Contest, one_line
from discover.report.comparing.rows import Row, method_row
from discover.report.comparing.statistics import final_spread
from discover.report.progress import dollars_text, score_text

KEY = (
    "Median, interval and best are over the runs' best scores, and higher is better. The interval's ends are two of "
    "those scores, and its percentage is the chance that such an interval holds the true median. Calls, evaluations, "
    "cost and seconds are medians for one run."
)
# An underscore inside a word starts no emphasis.
_MARKUP = re.compile(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])")

Escape = Callable[[str], str]


def as_markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def table(cells: Sequence[dict[str, str]], escape: Escape) -> str:
    """Padded, so that it also reads well unrendered. A column with nothing in it is dropped."""
    names = [name for name in dict.fromkeys(name for row in cells for name in row) if any(r.get(name) for r in cells)]
    columns = [[escape(name), *(escape(row.get(name, "")) for row in cells)] for name in names]
    for number, column in enumerate(columns):
        width = max(3, *map(len, column))
        column.insert(1, "-" * (width - 1) + (":" if number else "-"))
        column[:] = [cell.rjust(width) if number else cell.ljust(width) for cell in column]
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def method_cells(contest: Contest) -> list[dict[str, str]]:
    rows, record = [method_row(contest, method) for method in contest.methods], contest.record
    natural = record.metric if record and record.value != record.score else None
    held_out = any(row["held_out"] is not None for row in rows)
    return [
        {
            "Method": row["method"],
            "Runs": str(row["runs"]),
            "Median": score_text(row["median"]),
            "Interval": _interval(row),
            "Best": score_text(row["best"]),
            f"Best {natural}": score_text(row["best_value"]) if natural else "",
            "Held out": score_text(row["held_out"]) if held_out else "",
            **(_spending(row) if row["runs"] else {}),
            "Incomplete": row["incomplete"],
        }
        for row in rows
    ]


def _interval(row: Row) -> str:
    if row["confidence"] is None:
        return "none"
    return f"{score_text(row['low'])} to {score_text(row['high'])} ({int(100 * row['confidence'])}%)"


def _spending(row: Row) -> dict[str, str]:
    return {
        "Calls": f"{row['model_calls']:,.1f}".removesuffix(".0"),
        "Evaluations": f"{row['evaluations']:,.1f}".removesuffix(".0"),
        "Cost": "unknown" if row["cost_usd"] is None else dollars_text(row["cost_usd"]),
        "Seconds": f"{row['seconds']:,.1f}",
    }


def overview_cells(contests: Sequence[Contest]) -> list[dict[str, str]]:
    rows = [[method_row(contest, method) for method in contest.methods] for contest in contests]
    return [
        {"Task": own[0]["task"]}
        | {row["method"]: score_text(row["median"]) + " (incomplete)" * bool(row["incomplete"]) for row in own}
        for own in rows
    ]


def bearings(contest: Contest) -> str:
    """What the scores can be held against."""
    started, record = contest.runs[0].started, contest.record
    seed = final_spread([run.seed_score for run in contest.runs if run.seed_score is not None])[1]
    models = dict.fromkeys(name for run in contest.runs for name in run.started.models)
    parts = [
        f"Model: {', '.join(models) or 'none'}.",
        seed is not None and f"The initial program scores {score_text(seed)}.",
        record and f"Record: {record.metric} {score_text(record.value)} ({record.source}).",
        started.workload and f"Workload: {started.workload}.",
    ]
    return " ".join(part for part in parts if isinstance(part, str) and part)


def as_csv(rows: Sequence[Row]) -> str:
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)])
    return text.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet takes text that starts with one of these for a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
