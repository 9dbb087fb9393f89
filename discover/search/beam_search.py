"""Beam search: a few programs, kept and expanded for both their fitness and their variety."""

import math
from collections import deque
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from discover.records import Job, Program
from discover.search.base import Amount, Count, Positive, Scope, Search, Share
from discover.search.distances import scaled, trigram_distance
from discover.search.population import Elitist, fitness, rank

RECENT = 10  # expansions that the next should be unlike
DEPTHS = 1_000  # remembered, for parents that leave the beam while their children are under way


@dataclass(frozen=True)
class BeamSearch(Search):
    width: Positive
    selection: Literal["diversity_weighted", "softmax", "best", "round_robin"]
    diversity_weight: Share
    temperature: Amount
    depth_penalty: Amount
    context_programs: Count

    def policy(self, scope: Scope) -> Beam:
        return Beam(self, scope)


class Beam(Elitist):
    def __init__(self, settings: BeamSearch, scope: Scope) -> None:
        super().__init__(1 + settings.context_programs)
        self._settings, self._rng = settings, scope.rng
        self.beam: list[Program] = []  # best first
        self._depths: dict[int, int] = {}  # the last used come last
        self._expanded: deque[Program] = deque(maxlen=RECENT)
        self._turns = 0

    def receive(self, program: Program) -> None:
        super().receive(program)
        if program.score is None or program.id in self._depths:
            return
        self._touch(program, max((self._depths.get(parent, 0) + 1 for parent in program.parents), default=0))
        self.beam = sorted([*self.beam, program], key=rank)
        if len(self.beam) > self._settings.width:
            self.beam = sorted(self._pruned(), key=rank)

    def _touch(self, program: Program, depth: int = 0) -> None:
        self._depths[program.id] = self._depths.pop(program.id, depth)
        if len(self._depths) > DEPTHS + self._settings.width:
            kept = {member.id for member in self.beam}
            del self._depths[next(id for id in self._depths if id not in kept)]

    def merits(self) -> list[float]:
        """Scores are scaled within the beam, so that they weigh the same against distances on any task."""
        shallowest = min(self._depths[member.id] for member in self.beam)
        decay = (math.exp(-self._settings.depth_penalty * (self._depths[p.id] - shallowest)) for p in self.beam)
        return [score * share for score, share in zip(scaled([*map(fitness, self.beam)]), decay, strict=True)]

    def _blend(self, merit: float, distance: float) -> float:
        return (1 - self._settings.diversity_weight) * merit + self._settings.diversity_weight * distance

    def _pruned(self) -> list[Program]:
        kept, rest = self.beam[:1], list(zip(self.beam, self.merits(), strict=True))[1:]
        while len(kept) < self._settings.width:
            values = [self._blend(merit, min(trigram_distance(p, other) for other in kept)) for p, merit in rest]
            kept.append(rest.pop(values.index(max(values)))[0])
        return kept

    def ask(self, brief: None) -> Job:
        if not self.beam:
            return Job(self.population.best)
        self._expanded.append(parent := self.beam[self._choice()])
        self._touch(parent)
        return Job(parent, self.population.top(self._settings.context_programs, excluding=parent))

    def _choice(self) -> int:
        settings, values = self._settings, self.merits()
        self._turns += 1
        if settings.selection == "round_robin":
            return (self._turns - 1) % len(self.beam)
        if settings.selection == "diversity_weighted" and self._expanded:
            apart = (fmean(trigram_distance(member, other) for other in self._expanded) for member in self.beam)
            values = list(map(self._blend, values, apart, strict=False))
        if settings.selection == "best" or not settings.temperature:
            return values.index(max(values))
        weights = [math.exp((value - max(values)) / settings.temperature) for value in values]
        return self._rng.choices(range(len(values)), weights)[0]
