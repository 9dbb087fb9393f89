"""When an island stalls, the guide model is asked what to try. Its answer joins the prompts until the next gain."""

import math

from discover.records import Program


class Advisor:
    def __init__(self, patience: int) -> None:
        self._patience = patience
        self._best, self._stalled = -math.inf, 0
        self.advice = ""

    def is_due(self) -> bool:
        """If so, the count starts again."""
        if due := self._stalled >= self._patience:
            self._stalled = 0
        return due

    def observe(self, program: Program) -> None:
        self._stalled += 1
        if program.score is not None and program.score > self._best:
            self._best, self._stalled, self.advice = program.score, 0, ""
