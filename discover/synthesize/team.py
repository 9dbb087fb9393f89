"""Test-driven synthesis: a planner, a coder and a critic take turns. The auditor is part of the referee."""

from collections.abc import Iterable
from dataclasses import dataclass

from discover.records import Failure, Hint, Job, Program, Question
from discover.search.base import Coordinator, Effect, Scope, Turn
from discover.synthesize.gates import NEW_BEST
from discover.text import excerpt

WITHDRAWN = "withdrawn"  # an artifact: the ids of the former best programs that this one's audit exposed
LOG_ENTRIES, ENTRY_CHARS = 12, 1_200


@dataclass(frozen=True)
class Entry:
    """One attempt, as the log that a new plan is made from has it."""

    id: int
    outcome: str

    @staticmethod
    def of(program: Program) -> Entry:
        evaluation = program.evaluation
        outcome = evaluation.feedback if program.score is None else f"It passed, and scored {program.score:.4g}."
        return Entry(program.id, excerpt(outcome, ENTRY_CHARS))


class Roles(Coordinator):
    """What the two modes share. One ticket is open at a time."""

    def __init__(self, scope: Scope, patience: int) -> None:
        super().__init__()
        self.prompts, self.patience = scope.prompts, patience
        self.bests: list[Program] = []  # those that stand, the best last
        self.log: list[Entry] = []
        self.plan, self.due = "", "plan"  # whose question comes next, if anyone's

    @property
    def best(self) -> Program | None:
        return self.bests[-1] if self.bests else None

    def note(self, program: Program) -> bool:
        """Returns whether it is the new best."""
        withdrawn = program.evaluation.artifacts.get(WITHDRAWN, "").split()
        gain = bool(program.evaluation.metrics.get(NEW_BEST))
        self.bests = [best for best in self.bests if str(best.id) not in withdrawn] + [program] * gain
        self.log = [*self.log, Entry.of(program)][-LOG_ENTRIES:]
        return gain


class Team(Roles):
    """The coder goes on from its last version. After too many without a gain, it gets a new plan and the best one."""

    def __init__(self, scope: Scope, patience: int) -> None:
        super().__init__(scope, patience)
        self._current: Program | None = None
        self._critique, self._stalled = "", 0
        self._failures: tuple[Failure, ...] = ()

    def choose(self, ticket: int) -> Turn | Question:
        if self.due == "plan":
            return self.prompts.question("planner", plan=self.plan, log=self.log, program=self._current)
        if self.due == "critique":
            return self.prompts.question("critic", plan=self.plan, program=self._current, best=self.best)
        hint = Hint("coder", {"plan": self.plan, "critique": self._critique})
        return Turn(0, Job(self._current, failures=self._failures, hints=(hint,)))

    def receive(self, seed: Program) -> Iterable[Effect]:
        self.note(seed)
        self._current = seed
        return ()

    def tell(self, child: Program) -> Iterable[Effect]:
        self._stalled = 0 if self.note(child) else self._stalled + 1
        if child.files:
            self._current, self._failures, self.due = child, (), "critique"
        else:
            self._failures = (Failure(child.evaluation.feedback, {}),)
        if self._stalled >= self.patience:
            self._current, self._failures, self._stalled, self.due = self.best or self._current, (), 0, "plan"
        return ()

    def answered(self, ticket: int, text: str) -> Iterable[Effect]:
        if self.due == "plan":
            self.plan, self._critique = text or self.plan, ""
        else:
            self._critique = text
        self.due = ""
        return ()
