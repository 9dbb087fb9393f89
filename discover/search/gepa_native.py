"""GEPA (arXiv 2507.19457): reflect on feedback, keep only children that beat their parents, and merge the leaders."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from discover.records import Hint, Job, Program, Status
from discover.search.base import Count, Policy, Positive, Scope, Search, Share
from discover.search.population import Population, distinct, fitness, rank

WEAKEST = 5  # examples that a prompt names

Criterion = tuple[str, str]


@dataclass(frozen=True)
class GEPA(Search):
    population_size: Positive
    selection: Literal["pareto", "best"]
    epsilon: Share
    gate: bool
    context_programs: Count
    shown_rejects: Count
    merges: Count
    merge_after: Positive

    def policy(self, scope: Scope) -> Reflective:
        return Reflective(self, scope)


def criteria(program: Program, objectives: Mapping[str, int]) -> dict[Criterion, float]:
    """Other metrics are left out, since nothing says whether more of them is better."""
    evaluation = program.evaluation
    found = {
        ("metric", name): sign * evaluation.numbers[name]
        for name, sign in objectives.items()
        if name in evaluation.numbers
    }
    return {("metric", "score"): fitness(program)} | found | {("example", n): v for n, v in evaluation.examples.items()}


def leads(programs: Sequence[Program], objectives: Mapping[str, int]) -> dict[int, list[Criterion]]:
    """What each program is best at, ties included. From the least fit up, one that is nowhere alone is dropped."""
    tops: dict[Criterion, tuple[float, set[int]]] = {}
    for program in programs:
        for criterion, value in criteria(program, objectives).items():
            if criterion not in tops or value > tops[criterion][0]:
                tops[criterion] = value, set()
            if value == tops[criterion][0]:
                tops[criterion][1].add(program.id)
    held = {}
    for program in sorted(programs, key=rank, reverse=True):
        own = [criterion for criterion, (_, holders) in tops.items() if program.id in holders]
        if any(len(tops[criterion][1]) == 1 for criterion in own):
            held[program.id] = own
        else:
            for criterion in own:
                tops[criterion][1].remove(program.id)
    return held


class Reflective(Policy):
    def __init__(self, settings: GEPA, scope: Scope) -> None:
        self._settings, self._rng, self._objectives = settings, scope.rng, scope.objectives
        self.pool: list[Program] = []  # best first
        self._fallback = Population(1)
        self._leads: dict[int, list[Criterion]] = {}
        self._rejects: deque[tuple[Program | None, Program]] = deque(maxlen=settings.shown_rejects)  # parent, child
        self._merged: set[frozenset[int]] = set()
        self._merge_due, self._stalled = False, 0

    def receive(self, program: Program) -> None:
        self._fallback.add(program)
        if program.score is None:
            return
        self.pool = sorted(distinct([*self.pool, program]), key=rank)
        self._leads = leads(self.pool, self._objectives)
        if len(self.pool) > self._settings.population_size:
            others = [member for member in reversed(self.pool[1:]) if member is not program] or self.pool[-1:]
            loser = next((m for m in others if m.origin != "seed" and m.id not in self._leads), others[0])
            self.pool = [member for member in self.pool if member is not loser]
            self._leads = leads(self.pool, self._objectives) if loser.id in self._leads else self._leads

    def tell(self, child: Program) -> None:
        self._stalled = 0 if self._fallback.beaten_by(child) else self._stalled + 1
        if self._passes(child):
            self._merge_due |= len(child.parents) == 1
            self.receive(child)
            return
        self._fallback.add(child)
        if child.files and child.evaluation.status is not Status.LOST:
            self._rejects.append(
                (next((member for member in self.pool if member.id in child.parents[:1]), None), child)
            )

    def _passes(self, child: Program) -> bool:
        """A merge need only tie with both of its parents."""
        if child.gain is None or not self._settings.gate:
            return child.score is not None
        return child.gain > 0 or (child.gain == 0 and len(child.parents) > 1)

    def ask(self, brief: None) -> Job:
        if not self.pool:
            return Job(self._fallback.best)
        leaders = [member for member in self.pool if member.id in self._leads]
        if merge := self._merge(leaders):
            return merge
        parent, count = self._parent(leaders), self._settings.context_programs
        others = [leader for leader in leaders if leader is not self.pool[0]][: count // 2]
        context = distinct([*distinct(self.pool, parent)[: count - len(others)], *others, *self.pool], parent)[:count]
        weakest = sorted(parent.evaluation.examples.items(), key=lambda item: item[1])[:WEAKEST]
        return Job(parent, context, hints=(Hint("reflect", {"rejects": tuple(self._rejects), "weakest": weakest}),))

    def _parent(self, leaders: list[Program]) -> Program:
        if self._rng.random() < self._settings.epsilon:
            return self._rng.choice(self.pool)
        if self._settings.selection == "best":
            return self.pool[0]
        return self._rng.choices(leaders, [len(self._leads[leader.id]) for leader in leaders])[0]

    def _merge(self, leaders: list[Program]) -> Job | None:
        due = self._merge_due or self._stalled >= self._settings.merge_after
        if not due or len(self._merged) >= self._settings.merges:
            return None
        self._merge_due, self._stalled = False, 0
        of_leaders = [(a, b) for i, a in enumerate(leaders) for b in leaders[i + 1 :]]
        for pairs in (of_leaders, [(self.pool[0], other) for other in self.pool[1:5]]):
            if fresh := [(a, b) for a, b in pairs if frozenset((a.id, b.id)) not in self._merged]:
                parent, mate = self._rng.choice(fresh)
                self._merged.add(frozenset((parent.id, mate.id)))
                hint = Hint("strengths", {"current": self._wins(parent, mate), "other": self._wins(mate, parent)})
                return Job(parent, mate=mate, hints=(hint,), operators=("merge", "crossover"))
        return None

    def _wins(self, a: Program, b: Program) -> list[str]:
        theirs = criteria(b, self._objectives)
        won = (key for key, value in criteria(a, self._objectives).items() if value > theirs.get(key, value))
        return [name if kind == "metric" else f"example {name}" for kind, name in won]
