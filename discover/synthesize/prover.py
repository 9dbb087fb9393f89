"""Inductive-deductive synthesis (arXiv 2605.23109): code and proof grow together, in steps that the checker accepts."""

import re
from collections import Counter
from collections.abc import Iterable

from discover.records import Failure, Hint, Job, Program, Question
from discover.search.base import Effect, Note, Scope, Turn
from discover.synthesize.gates import OPEN
from discover.synthesize.team import Roles

_FAILED_IN = re.compile(r"In ([\w']+):")
_PROVED = re.compile(r"\b(?:Qed|Defined)\.")


class Prover(Roles):
    """A step that fails is dropped. At a dead end it backs out of accepted steps too, and asks for a new design."""

    def __init__(self, scope: Scope, patience: int) -> None:
        super().__init__(scope, patience)
        self._trail: list[Program] = []  # the accepted steps that lead to the current one
        self._failures: list[Failure] = []  # since that one
        self._misses: Counter[str] = Counter()  # by obligation, since the last design
        self._dead_end = ""

    @property
    def _current(self) -> Program | None:
        return self._trail[-1] if self._trail else None

    def choose(self, ticket: int) -> Turn | Question:
        if self.due:
            shown = {"plan": self.plan, "log": self.log, "dead_end": self._dead_end}
            return self.prompts.question("designer", program=self._current, **shown)
        hint = Hint("prover", {"plan": self.plan, "open": _open(self._current)})
        return Turn(0, Job(self._current, failures=tuple(self._failures[-2:]), hints=(hint,)))

    def receive(self, seed: Program) -> Iterable[Effect]:
        self.note(seed)
        self._trail = [seed]
        return ()

    def tell(self, child: Program) -> Iterable[Effect]:
        parent = self._current
        self.note(child)
        if child.score is not None:  # the next design is for speed, from the fastest so far
            self._redesign([self.best or child], dead_end="")
            return ()
        if _open(child):
            self._trail, self._failures = [*self._trail, child], []
            if not parent or _open(child) != _open(parent) or _proofs(child) > _proofs(parent):
                return ()
        else:
            self._failures.append(Failure(child.evaluation.feedback, child.files))
        named = _FAILED_IN.match(child.evaluation.feedback)
        return self._miss(named[1] if named else next(iter(_open(parent)), "the specification"))

    def _miss(self, obligation: str) -> Iterable[Effect]:
        self._misses[obligation] += 1
        if self._misses[obligation] < self.patience and self._misses.total() < self.patience**2:
            return ()
        self._redesign(self._before(obligation), obligation)
        where = f"program {self._current.id}" if self._current else "the start"
        return (Note("dead end", f"No way through {obligation}. Backing out to {where}, for a new design."),)

    def _before(self, obligation: str) -> list[Program]:
        """The steps before the one that brought it in. If it was there from the first, all but the last."""
        first = next((index for index, step in enumerate(self._trail) if obligation in _open(step)), 0)
        return self._trail[: first or -1] or self.bests[-1:]

    def _redesign(self, trail: list[Program], dead_end: str) -> None:
        self._trail, self._dead_end, self.due = trail, dead_end, "plan"
        self._failures, self._misses = [], Counter()

    def answered(self, ticket: int, text: str) -> Iterable[Effect]:
        self.plan, self.due = text or self.plan, ""
        return ()


def _open(step: Program | None) -> list[str]:
    return str(step.evaluation.metrics.get(OPEN, "")).replace(",", "").split() if step else []


def _proofs(step: Program) -> int:
    """Only to tell whether a step got anywhere."""
    return len(_PROVED.findall(step.text))
