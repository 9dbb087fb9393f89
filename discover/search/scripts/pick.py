"""Runs in the sandbox, beside a strategy that a model wrote: shows it a population, and returns its picks as ids."""

import importlib
import json
import random
from pathlib import Path
from types import SimpleNamespace
from typing import Any

LABELS = ("", "diverge", "refine")


def main() -> list[tuple[int, str, list[int]]]:
    order = json.loads(Path("order.json").read_text())
    random.seed(order["seed"])
    kind = getattr(importlib.import_module("strategy"), "Strategy", None)
    if not isinstance(kind, type):
        raise TypeError("The code must define a class named Strategy.")
    for rows in _awkward_populations() if order["trial"] else ():
        _picks(kind, rows, order | {"picks": 10})
    return _picks(kind, order["programs"], order)


def _picks(kind: type, rows: list[dict[str, Any]], order: dict[str, Any]) -> list[tuple[int, str, list[int]]]:
    strategy, ids = kind(random.Random(order["seed"]), order["objectives"]), {row["id"] for row in rows}
    for row in rows:
        strategy.add(SimpleNamespace(**row))
    return [_checked(strategy.sample(order["context"]), ids, order["context"]) for _ in range(order["picks"])]


def _checked(pick: Any, ids: set[int], most: int) -> tuple[int, str, list[int]]:
    if not (isinstance(pick, tuple | list) and len(pick) == 3):
        raise TypeError("sample() must return (parent, label, context).")
    parent, label, context = pick[0], pick[1], list(pick[2])
    if not all(getattr(program, "id", None) in ids for program in (parent, *context)):
        raise ValueError("The parent and the context must be programs that were given to add().")
    if label not in LABELS:
        raise ValueError(f"The label must be one of {LABELS}.")
    if len(context) > most:
        raise ValueError(f"sample({most}) returned {len(context)} context programs.")
    return parent.id, label, [program.id for program in context]


def _awkward_populations() -> list[list[dict[str, Any]]]:
    """One program; ten that tie at zero; and ten negative scores whose relatives have left."""

    def row(id: int, score: float, parent: int | None) -> dict[str, Any]:
        lineage = {"parent_id": parent, "context_ids": [parent] if parent else [], "children": id % 3}
        metrics = {"combined_score": score, "note": "text"}
        return {"id": id, "score": score, "metrics": metrics, "code": f"x = {id}\n", "label": LABELS[id % 3]} | lineage

    return [
        [row(0, 1, None)],
        [row(i, 0, i - 1 if i else None) for i in range(10)],
        [row(i, -i, 5) for i in range(20, 30)],
    ]
