"""EvoX's strategies: code that a model wrote to pick parents. It runs only in the sandbox, and only ids come back."""

import json
import math
from collections import Counter
from dataclasses import dataclass
from importlib.resources import files
from statistics import quantiles
from typing import Any

from discover.records import Program, Script
from discover.search.base import Scope
from discover.search.population import Pool, distinct, fitness
from discover.search.scripts.pick import LABELS

_PICK = files("discover.search.scripts").joinpath("pick.py").read_text("utf-8")


@dataclass(eq=False)
class Strategy:
    number: int
    code: str | None  # None for the first, which is built in
    start: float | None = None  # the best score when it took over
    end: float | None = None  # the best among its own children
    tenure: int = 0  # its outcomes

    @property
    def score(self) -> float:
        if self.start is None or self.end is None or not self.tenure:
            return 0.0
        return max(self.end - self.start, 0) * (1 + math.log1p(max(self.start, 0))) / math.sqrt(self.tenure)

    def take_over(self, best: float | None) -> None:
        """If it has ruled before, it keeps that gain, and gets none for what others have found since."""
        gain = 0 if self.start is None or self.end is None else max(self.end - self.start, 0)
        self.start, self.end = (None, None) if best is None else (best - gain, best)

    def credit(self, child: Program) -> None:
        self.tenure += 1
        if child.score is not None:
            self.start = child.score if self.start is None else self.start
            self.end = child.score if self.end is None else max(self.end, child.score)


@dataclass(frozen=True)
class Pick:
    parent: Program
    label: str
    context: tuple[Program, ...]


class Stock:
    """The population that every strategy is shown, with how each member came about and has been used."""

    def __init__(self, size: int) -> None:
        self.pool = Pool(max(size // 2, 1), size // 2)
        self._size = size
        self._origins: dict[int, tuple[str, list[int]]] = {}  # its label and its context
        self._children: Counter[int] = Counter()

    def add(self, program: Program, pick: Pick | None = None) -> None:
        self.pool.add(program)
        self._children.update(program.parents[:1])
        if pick:
            self._origins[program.id] = pick.label, [other.id for other in pick.context]
        if len(self._children) + len(self._origins) > 4 * self._size:
            kept = [member.id for member in self.pool.members]
            self._children = Counter({id: self._children[id] for id in kept})
            self._origins = {id: self._origins[id] for id in kept if id in self._origins}

    def rows(self) -> list[dict[str, Any]]:
        """Oldest first."""
        return [self._row(member) for member in sorted(self.pool.members, key=lambda member: member.id)]

    def _row(self, program: Program) -> dict[str, Any]:
        label, context = self._origins.get(program.id, ("", []))
        found = {"id": program.id, "score": program.score, "metrics": program.evaluation.metrics, "code": program.text}
        parent = program.parents[0] if program.parents else None
        return found | {
            "parent_id": parent,
            "context_ids": context,
            "label": label,
            "children": self._children[program.id],
        }

    def statistics(self) -> dict[str, Any]:
        scores = sorted(map(fitness, self.pool.members), reverse=True)
        return {
            "size": len(scores),
            "distinct": len(set(scores)),
            "quartiles": quantiles(scores, method="inclusive") if len(scores) > 1 else scores,
            "top": scores[:20],
            "busiest": self._children.most_common(5),
            "latest": self.rows()[-30:],
        }


class Sampling:
    """One run of a strategy in the sandbox."""

    def __init__(self, strategy: Strategy, stock: Stock, trial: bool, context: int) -> None:
        self.strategy, self.trial, self._context = strategy, trial, context
        self._rows, self._members = stock.rows(), {member.id: member for member in stock.pool.members}

    def script(self, scope: Scope, picks: int, seconds: float, memory_mb: int) -> Script:
        order = {"seed": scope.rng.getrandbits(32), "trial": self.trial, "picks": picks, "context": self._context}
        order_file = json.dumps(order | {"objectives": scope.objectives, "programs": self._rows})
        return Script(
            {"main.py": _PICK, "strategy.py": self.strategy.code or "", "order.json": order_file}, seconds, memory_mb
        )

    def read(self, text: str) -> list[Pick] | str:
        """Its picks, or what went wrong. The strategy could reach the checks in there, so they are made again."""
        result = json.loads(text)
        try:
            picks = [self._pick(*entry) for entry in result["answer"]]
        except KeyError, TypeError, ValueError:
            picks = []
        return picks or str(result.get("error", "It returned picks that could not be read."))

    def _pick(self, parent: int, label: str, context: list[int]) -> Pick:
        chosen = self._members[parent]
        others = distinct((self._members[id] for id in context), excluding=chosen)
        return Pick(chosen, LABELS[LABELS.index(label)], others[: self._context])
