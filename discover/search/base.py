"""What an algorithm provides.

Its parts are state machines. They do no I/O, read no clock, draw only from their scope's generator and take results in
any order. A resume replays what they were told, so they need no code to save or restore themselves.
"""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

from annotated_types import Ge, Interval

from discover.operators.base import Draft
from discover.prompts.builder import PromptBuilder
from discover.records import Job, Program, Question, Script
from discover.task import Evaluator, Scoring, Task

Count = Annotated[int, Ge(0)]  # a setting with such a type is checked before the run starts
Positive = Annotated[int, Ge(1)]
Share = Annotated[float, Interval(ge=0, le=1)]
Amount = Annotated[float, Interval(ge=0, le=1e12)]


@dataclass(frozen=True)
class Scope:
    """What a policy or a coordinator knows of its run."""

    rng: random.Random
    task: Task
    prompts: PromptBuilder
    models: tuple[str, ...]  # those that write programs; none in a model-free run
    horizon: int  # the iterations that the run was started with
    weighted: bool = False  # the user has given the models unequal weights

    @property
    def objectives(self) -> dict[str, int]:
        return self.task.evaluator.scoring.objectives


@dataclass(frozen=True)
class Thrift:
    """What an algorithm asks the loop to save for it."""

    spare_per_call: int = 0  # evaluations on idle workers, for `Coordinator.spare`
    overlooks_layout: bool = False  # a program that differs from an earlier one only in that, or comments, is its twin
    checks_syntax: bool = False  # before a model's child goes to a worker
    retries: bool = True  # a failed child's parent is tried again, for `prompt.attempts` tries
    is_benchmark: bool = False

    def suited_to(self, evaluator: Evaluator) -> Thrift:
        """One that calls a model, or may call anything, costs money. A container may hold a newer compiler."""
        return replace(
            self,
            spare_per_call=0 if evaluator.is_paid or evaluator.sandbox.network else self.spare_per_call,
            overlooks_layout=self.overlooks_layout and not evaluator.is_paid,
            checks_syntax=self.checks_syntax and evaluator.container is None,
            is_benchmark=bool(evaluator.function or evaluator.staged),
        )


@dataclass(frozen=True)
class Turn:
    island: int
    brief: Any = None  # for that island's `Policy.ask`. A Job is carried out as it is.


@dataclass(frozen=True)
class Migration:
    source: int
    target: int
    programs: tuple[Program, ...]


@dataclass(frozen=True)
class Spawn:
    """A new island, which takes the next index and builds its policy from `search`."""

    search: Search
    programs: tuple[Program, ...]


@dataclass(frozen=True)
class Note:
    """For the journal and the log."""

    topic: str
    text: str
    loud: bool = False  # for the console too


Effect = Migration | Spawn | Note


class Policy(ABC):
    """One island's population, and its choice of what to build on."""

    @abstractmethod
    def ask(self, brief: Any) -> Job:
        """It may be asked again at once, if no operator can do the job."""

    @abstractmethod
    def receive(self, program: Program) -> None:
        """A seed or a migrant, which earns this island no credit."""

    def tell(self, child: Program) -> None:
        """Once for each proposal of this island, failures and second attempts included."""
        self.receive(child)


class Scribe(Policy):
    """For an island that only words the jobs that its coordinator hands out."""

    def ask(self, brief: Job) -> Job:
        return brief

    def receive(self, program: Program) -> None:
        pass


class Coordinator:
    """Hears every outcome, and shares out the tickets. This one gives the islands turns, and moves nothing."""

    def __init__(self, islands: int = 1) -> None:
        self.islands, self._turns = islands, 0

    def choose(self, ticket: int) -> Turn | Question | Script:
        """A Turn ends in `tell`, with a child whose id is the ticket. The others end in `answered`."""
        return Turn(self.next_in_turn())

    def spare(self, ticket: int) -> Draft | None:
        """For an idle worker, if `Search.thrift` asks for that. A draft ends in `tell`, with no island."""
        return None

    def withdraw(self, ticket: int) -> None:
        """The island has used this Turn to ask for advice, so no child will come of it."""

    def next_in_turn(self) -> int:
        self._turns += 1
        return (self._turns - 1) % self.islands

    def receive(self, seed: Program) -> Iterable[Effect]:
        return ()

    def tell(self, child: Program) -> Iterable[Effect]:
        """Also for second attempts, whose tickets never went through `choose`."""
        return ()

    def answered(self, ticket: int, text: str) -> Iterable[Effect]:
        """The text is empty if nothing usable came."""
        return ()


class Search(ABC):
    """An algorithm. Subclass it as a frozen dataclass of the settings, and name that in a `_target_`."""

    model_use: ClassVar[str] = "optional"  # or "never", or "required"
    max_iterations: ClassVar[int | None] = None

    def island_count(self) -> int:
        """At the start."""
        return int(getattr(self, "islands", 1))

    def scoring(self, scoring: Scoring) -> Scoring:
        """With what its own settings ask of the evaluator's metrics."""
        return scoring

    def thrift(self) -> Thrift:
        return Thrift()

    def without_model(self) -> Search:
        """What runs in its place if there is no model."""
        return self

    @abstractmethod
    def policy(self, scope: Scope) -> Policy: ...

    def coordinator(self, scope: Scope) -> Coordinator:
        return Coordinator(self.island_count())
