"""A comparison as plain rows: one for each method, each run, and each gain."""

from collections import Counter
from dataclasses import asdict
from statistics import median
from typing import Any

from discover.report.comparing.methods import Contest, Method
from discover.report.comparing.statistics import final_spread, interval_rank
from discover.report.comparing.traces import Trace

SPENDING = ("iterations", "model_calls", "evaluations", "cost_usd", "seconds")

Row = dict[str, Any]


def method_row(contest: Contest, method: Method) -> Row:
    """Spending is the median of its runs'. None stands for what is unknown, or for no valid program."""
    runs, record = method.begun, contest.record
    low, middle, high = final_spread([run.end.best_score for run in runs])
    valid = (run for run in runs if run.end.best_score is not None)
    best = max(valid, key=lambda run: run.end.best_score or 0, default=None)
    states = Counter(run.state for run in method.runs if run.state != "finished")
    spent = {name: [getattr(run.end, name) for run in runs] for name in SPENDING}
    several = len(runs) > 1
    return {
        "task": contest.label,
        "method": method.label,
        "runs": len(runs),
        "median": middle,
        "low": low if several else None,
        "high": high if several else None,
        "confidence": interval_rank(len(runs))[1] if several else None,
        "best": best.end.best_score if best else None,
        "best_value": best.best_metrics.get(record.metric) if best and record else None,
        "held_out": final_spread([run.held_out_score for run in runs])[1],
        **{name: median(values) if runs and None not in values else None for name, values in spent.items()},
        "incomplete": ", ".join(f"{count} {state}" for state, count in states.items()),
    }


def run_row(contest: Contest, method: Method, run: Trace) -> Row:
    outcome = {name: getattr(run, name) for name in ("state", "stop_reason", "seed_score", "held_out_score")}
    return _names(contest, method, run) | outcome | asdict(run.end) | {"remarks": "; ".join(run.remarks)}


def curve_rows(contest: Contest, method: Method, run: Trace) -> list[Row]:
    names = _names(contest, method, run)
    return [names | vars(mark) for mark in dict.fromkeys([*run.gains, run.end])]


def _names(contest: Contest, method: Method, run: Trace) -> Row:
    return {"task": contest.label, "method": method.label, "seed": run.started.config.get("seed"), "run": str(run.path)}
