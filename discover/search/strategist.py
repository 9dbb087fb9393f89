"""Has the guide model write EvoX's next strategy, and the problem's own words for "diverge" and "refine"."""

import inspect
from typing import Any

from discover.edits.blocks import BadEdit
from discover.edits.replies import apply_reply, json_in
from discover.records import Question, Reply
from discover.search.base import Policy, Scope
from discover.search.strategies import Stock, Strategy
from discover.text import excerpt

REMEMBERED = 20  # strategies
SHOWN = 2  # besides the one that is rewritten


class Strategist:
    def __init__(self, scope: Scope, first: Policy, stock: Stock) -> None:
        self._scope, self._stock = scope, stock
        self._first = type(first)
        self.history = [Strategy(0, None)]
        self.labels: dict[str, str] = {}
        self._written = 0
        self._shown: list[Strategy] = []
        self.failures: list[tuple[str, str]] = []  # of this rewrite: the code, and what was wrong with it

    def ask_for_labels(self) -> Question:
        return self._scope.prompts.question("labels", best=self._stock.pool.fittest.best)

    def read_labels(self, text: str) -> bool:
        match json_in(text):
            case {"diverge": str(diverge), "refine": str(refine)}:
                self.labels = {"diverge": excerpt(diverge, 2000), "refine": excerpt(refine, 2000)}
        return bool(self.labels)

    def ask_for_strategy(self, **facts: Any) -> Question:
        """Rewrites the one that has scored best, and of equals the latest."""
        if not self.failures:
            best, *others = sorted(self.history, key=lambda old: (old.score, old.number), reverse=True)
            self._shown = [*self._scope.rng.sample(others, min(SHOWN, len(others))), best]
        shown = {"strategies": self._shown, "first_source": self._first_source(), "failures": self.failures}
        return self._scope.prompts.question("strategy", population=self._stock.statistics(), **shown, **facts)

    def _first_source(self) -> str:
        try:
            return inspect.getsource(self._first)
        except OSError, TypeError:  # a class of the user's, which came to this process without its file
            return f"# {self._first.__name__}: {self._first.__doc__}"

    def read_strategy(self, text: str) -> Strategy | None:
        try:
            code = apply_reply(None, Reply("", text), ("python", "py"))
        except BadEdit as error:
            self.failures.append(("", str(error)))
            return None
        self._written += 1
        return Strategy(self._written, code)

    def adopt(self, strategy: Strategy) -> None:
        strategy.take_over(self._stock.pool.fittest.best_score)
        if len(self.history) >= REMEMBERED:
            self.history.remove(min(self.history[1:], key=lambda old: old.score))
        self.history.append(strategy)

    def forget(self, strategy: Strategy) -> None:
        self.history = [old for old in self.history if old is not strategy]
