"""The family tree: all of it if it is small, and else the part around the chosen program and the best ones."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from discover.dashboard.index import Values
from discover.dashboard.query import Query, points, shown, spaced
from discover.dashboard.viewed import Viewed

MAX_NODES, MAX_LINE, MAX_CHILDREN, MAX_BRANCHES = 500, 300, 12, 150


def lineage(run: Viewed, query: Query) -> dict[str, Any]:
    index = run.index
    scores, visible = index["score"], shown(index, query)
    chosen = index.rows.get(-1 if query.id is None else query.id, -1)
    if chosen >= 0:
        visible[chosen] = True
    parents = _visible_parents(index["parent"].astype(int).tolist(), visible.tolist())
    ranked = (order := np.argsort(-scores, kind="stable"))[visible[order]]
    line = list(islice(_ancestors(chosen, parents), MAX_LINE))
    nodes = set(line)
    for row in ranked.tolist() if len(ranked) <= MAX_NODES else _notable(ranked, parents, chosen, index["island"]):
        nodes.update(list(_new_ancestors(row, parents, nodes)))
    rows = sorted(nodes)
    position, mates = {row: i for i, row in enumerate(rows)}, index["mate"]
    return points(index, rows, x=index["generation"]) | {
        "y": _heights(rows, parents),
        "parent": [position.get(parents[row]) for row in rows],
        "mate": [position.get(int(mates[row])) for row in rows],
        "line": [position[row] for row in line],
        "total": len(ranked),
    }


def _visible_parents(parents: list[int], visible: list[bool]) -> list[int]:
    """A line of descent goes on through the origins that are hidden."""
    for row, parent in enumerate(parents):
        if parent >= 0 and not visible[parent]:
            parents[row] = parents[parent]
    return parents


def _ancestors(row: int, parents: list[int]) -> Iterator[int]:
    while row >= 0:
        yield row
        row = parents[row]


def _new_ancestors(row: int, parents: list[int], nodes: set[int]) -> Iterator[int]:
    for ancestor in islice(_ancestors(row, parents), MAX_NODES - len(nodes)):
        if ancestor in nodes:
            return
        yield ancestor


def _notable(ranked: Values, parents: list[int], chosen: int, islands: Values) -> list[int]:
    """The chosen one's best children, each island's best, and a range of those that have children themselves."""
    above = np.array(parents)[ranked]
    leaders = ranked[np.sort(np.unique(islands[ranked], return_index=True)[1])]
    fertile = spaced(ranked[np.isin(ranked, above)], MAX_BRANCHES)
    return [
        int(row) for row in (*ranked[above == chosen][:MAX_CHILDREN], *leaders, *(fertile or ranked[:MAX_BRANCHES]))
    ]


def _heights(rows: list[int], parents: list[int]) -> list[float]:
    """Each leaf has a line of its own, and a parent lies in the middle of its descendants."""
    leaves = dict.fromkeys(rows, 0)
    for row in reversed(rows):
        leaves[row] = leaves[row] or 1
        if parents[row] in leaves:
            leaves[parents[row]] += leaves[row]
    free: dict[int, int] = defaultdict(int)  # the first line that is not taken, under each parent
    heights = []
    for row in rows:
        parent = parents[row] if parents[row] in leaves else -1
        free[row] = free[parent]
        free[parent] += leaves[row]
        heights.append(free[row] + leaves[row] / 2)
    return heights
