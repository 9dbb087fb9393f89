"""zero: a genetic algorithm whose generations mix local edits with one prompt, sent at several temperatures."""

from collections import deque
from dataclasses import dataclass, replace

from discover.records import Job, Program
from discover.search.base import Amount, Count, Policy, Positive, Scope, Search, Share
from discover.search.population import Pool, tournament
from discover.search.ring import Ring


@dataclass(frozen=True)
class Zero(Search):
    islands: Positive
    population_size: Positive
    tournament_size: Positive
    crossover_rate: Share
    temperatures: tuple[Amount, ...]
    context_programs: Count
    migration_generations: Positive

    def local_children(self) -> int:
        return max(self.population_size // 2, 1)

    def policy(self, scope: Scope) -> Generations:
        return Generations(self, scope)

    def coordinator(self, scope: Scope) -> Ring:
        generation = self.local_children() + (max(len(self.temperatures), 1) if scope.models else 0)
        return Ring(self.islands, self.migration_generations * generation, max(self.population_size // 10, 1))


@dataclass(frozen=True)
class Random(Zero):
    """A control: the same loop with no model."""

    model_use = "never"


class Generations(Policy):
    def __init__(self, settings: Zero, scope: Scope) -> None:
        self._settings, self._rng, self._has_model = settings, scope.rng, bool(scope.models)
        self._pool = Pool(1 + settings.context_programs, 4 * settings.population_size)
        self._locals = settings.local_children()  # left in this generation
        self._calls: deque[Job] = deque()

    def receive(self, program: Program) -> None:
        self._pool.add(program)

    def ask(self, brief: None) -> Job:
        if self._calls:
            return self._calls.popleft()
        if self._has_model and not (self._locals and self._pool.latest):
            self._locals = self._settings.local_children()
            job = Job(self._pool.fittest.best, tuple(self._pool.fittest.members[1:]), operators=("rewrite",))
            self._calls.extend(replace(job, temperature=heat) for heat in self._settings.temperatures or [None])
            return self._calls.popleft()
        self._locals -= 1
        parent, mate = self._winner(), self._winner()
        crossing = mate is not parent and self._rng.random() < self._settings.crossover_rate
        return (
            Job(parent, mate=mate, operators=("crossover", "mutate"))
            if crossing
            else Job(parent, operators=("mutate",))
        )

    def _winner(self) -> Program | None:
        return tournament(list(self._pool.latest) or self._pool.members, self._settings.tournament_size, self._rng)
