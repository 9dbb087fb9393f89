"""Programs by two of their measures: as a MAP-Elites grid, and as a Pareto front."""

from statistics import fmean
from typing import Any

import numpy as np

from discover.dashboard.index import Values
from discover.dashboard.query import Query, binned, gains, points, shown, spaced, thinned
from discover.dashboard.viewed import Viewed
from discover.engine.summaries import program_at
from discover.search.grid import REFERENCES, farthest_first, unlikeness

BINS, MAX_BINS, MAX_POINTS = 10, 50, 1_200
MAX_READ = 500  # programs whose text is read, to measure their diversity


def grid(run: Viewed, query: Query) -> dict[str, Any]:
    """The best program that each cell has ever held, with bins over the range of all."""
    index, scores = run.index, run.index["score"]
    rows = np.flatnonzero(shown(index, query) & np.isfinite(scores))
    total, names = len(rows), (query.x, query.y)
    measures = {name: index.measure(name) for name in names}
    if "diversity" in names and "diversity" not in index.metric_names and total:
        rows = np.array(spaced(rows[np.argsort(-scores[rows], kind="stable")], MAX_READ))
        measures["diversity"] = _diversity(run, rows)
    x, y = (measures[name] for name in names)
    rows = rows[np.isfinite(x[rows]) & np.isfinite(y[rows])]
    if not len(rows):
        return {"total": total, "measured": 0}
    rows, (across, up) = rows[np.argsort(-scores[rows], kind="stable")], (_bins(run, name) for name in names)
    cells, first = np.unique(binned(y[rows], up) * across + binned(x[rows], across), return_index=True)
    return points(index, rows[first]) | {
        "total": total,
        "measured": len(rows),
        "column": cells % across,
        "row": cells // across,
        "x_edges": _edges(x[rows], across),
        "y_edges": _edges(y[rows], up),
    }


def _edges(values: Values, count: int) -> Values:
    low, high = values.min(), values.max()
    return 2 * np.linspace(low / 2, (high if high > low else low + 1) / 2, count + 1)  # halves cannot overflow


def _bins(run: Viewed, name: str) -> int:
    given = run.setting("search", "feature_bins")
    given = given.get(name) if isinstance(given, dict) else given
    return min(given, MAX_BINS) if isinstance(given, int) and given > 0 else BINS


def _diversity(run: Viewed, rows: Values) -> Values:
    programs = [program_at(run.folder.journal, int(place)) for place in run.index["place"][rows]]
    references, column = farthest_first(programs, REFERENCES), np.full(run.index.count, np.nan)
    column[rows] = [fmean(unlikeness(program, other) for other in references) for program in programs]
    return column


def front(run: Viewed, query: Query) -> dict[str, Any]:
    """`kept` is the run's own front, which may have more objectives than these two."""
    index = run.index
    x, y = index.measure(query.x), index.measure(query.y)
    rows = np.flatnonzero(shown(index, query) & np.isfinite(x) & np.isfinite(y) & np.isfinite(index["score"]))
    rows = rows[np.lexsort((-query.y_sign * y[rows], -query.x_sign * x[rows]))]
    undominated = gains(rows, query.y_sign * y)
    return {
        "all": points(index, thinned(rows, x, y, index["origin"], MAX_POINTS), x=x, y=y),
        "front": points(index, spaced(undominated, MAX_POINTS), x=x, y=y),
        "kept": points(index, [index.rows[member.id] for member in index.tally.front.members], x=x, y=y),
        "size": len(undominated),
    }
