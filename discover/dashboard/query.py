"""What a page asks to see, and which programs stand for the rest when there are too many to draw."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, FiniteFloat

from discover.dashboard.index import STATUSES, Index, Values

Window = tuple[FiniteFloat, FiniteFloat] | None


class Query(BaseModel, frozen=True):
    axis: Literal["iteration", "program", "seconds", "dollars"] = "iteration"
    hidden: tuple[str, ...] = ()  # origins
    x_range: Window = None
    y_range: Window = None
    id: int | None = None  # of the chosen program
    island: int | None = None
    x: str = "complexity"  # these four are for the grid and the front
    y: str = "score"
    x_sign: Literal[1, -1] = 1
    y_sign: Literal[1, -1] = 1
    topic: str = ""
    skip: int = 0
    place: int = 0
    text: str = ""


def shown(index: Index, query: Query) -> Values:
    """A mask over the rows."""
    mask = ~np.isin(index["origin"], [index.origins.get(name, -1) for name in query.hidden])
    return mask if query.island is None else mask & np.isin(index["island"], (query.island, -1))


def within(values: Values, window: Window) -> Values:
    return np.isfinite(values) if window is None else (values >= min(window)) & (values <= max(window))


def binned(values: Values, count: int) -> Values:
    """Equal bins over their range. Halves are subtracted, since the range of scores may overflow."""
    low, high = values.min() / 2, values.max() / 2
    bins: Values = np.minimum((values / 2 - low) / (high - low or 1) * count, count - 1).astype(np.int64)
    return bins


def thinned(rows: Values, x: Values, y: Values, kinds: Values, most: int) -> Values:
    """Of those of one kind that lie close together, the first stays. So a rare kind and an outlier are never lost."""
    kept, side = rows, 4 * int(most**0.5)
    while len(kept) > most and side:
        cells = (binned(x[kept], 2 * side) * side + binned(y[kept], side)) + kinds[kept] * 2 * side * side
        kept, side = kept[np.sort(np.unique(cells, return_index=True)[1])], int(side * 0.8)
    return kept


def gains(rows: Values, scores: Values) -> Values:
    """Those that beat all before them."""
    rows = rows[np.isfinite(scores[rows])]
    before = np.maximum.accumulate(np.append(-np.inf, scores[rows]))[:-1]
    return rows[scores[rows] > before]


def spaced[T](items: Sequence[T] | Values, most: int) -> list[Any]:
    """Evenly, with the first and the last."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]


def points(index: Index, rows: Any, **more: Values) -> dict[str, Any]:
    """Columns for a plot, with what its tooltips say."""
    rows, origins = np.asarray(rows, dtype=np.int64), list(index.origins)
    return {name: values[rows] for name, values in more.items()} | {
        "id": index["id"][rows].astype(np.int64),
        "score": index["score"][rows],
        "origin": [origins[int(number)] for number in index["origin"][rows]],
        "status": [STATUSES[int(number)].value for number in index["status"][rows]],
    }
