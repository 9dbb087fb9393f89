"""Lines of descent, each improved greedily, and a bandit that shares the calls among them."""

import random
from collections import deque
from dataclasses import dataclass, field

from discover.records import Program, gap
from discover.search.notebook import Notebook
from discover.search.population import fitness, rank
from discover.search.yields import Yield

HORIZON, PATIENCE = 5, 0.5  # the calls that it looks ahead, and how many more for each that brings no new best
RESTART = 0.7  # a restart's hoped-for yield, as a share of the run's
HANDICAP = 0.5  # the share of the progress so far that a restart may lose
RECENT_GAINS, BARREN_CALLS = 20, 50


@dataclass(eq=False)
class Lineage:
    head: Program
    approach: str  # as its founder's author put it
    notebook: Notebook
    previous: Program | None = None  # the head before this one
    gains: Yield = field(default_factory=Yield)


class Lineages:
    def __init__(self, size: int, memory: int, rng: random.Random) -> None:
        self._size, self._memory, self._rng = size, memory, rng
        self.members: list[Lineage] = []
        self._retired: deque[tuple[str, float]] = deque(maxlen=size)
        self._gains: dict[int, float] = {}  # by the child that brought each
        self._overall, self._first = Yield(0.98), 0.0
        self._stalled = 0  # calls since the best rose

    @property
    def leader(self) -> Lineage:
        return max(self.members, key=lambda lineage: fitness(lineage.head))

    @property
    def usual_gain(self) -> float:
        return sum(self._gains.values()) / (len(self._gains) or 1)

    @property
    def approaches(self) -> list[tuple[str, float]]:
        known = [*self._retired, *((lineage.approach, fitness(lineage.head)) for lineage in self.members)]
        return [(approach, score) for approach, score in known if approach]

    def behind(self, program: Program) -> float:
        return gap(fitness(self.leader.head), fitness(program))

    def found(self, founder: Program) -> Lineage:
        if not self.members:
            self._first = fitness(founder)
        elif len(self.members) >= self._size:
            self.members.remove(gone := max(self.members, key=lambda lineage: rank(lineage.head)))
            self._retired.append((gone.approach, fitness(gone.head)))
        self.members.append(lineage := Lineage(founder, founder.intent, Notebook(self._memory)))
        return lineage

    def advance(self, lineage: Lineage, program: Program, margin: float) -> float:
        """Makes it the head if it is as good, and returns its gain if that is beyond the margin."""
        gain = gap(fitness(program), fitness(lineage.head))
        if -self.behind(program) > margin:
            self._stalled = 0
        if gain >= 0:
            lineage.previous, lineage.head = lineage.head, program
        return gain if gain > margin else 0

    def credit(self, lineage: Lineage, child: int, gain: float) -> None:
        lineage.gains.gained += gain
        self._overall.gained += gain
        self._gains[child] = self._gains.get(child, 0) + gain
        if len(self._gains) > RECENT_GAINS:
            del self._gains[next(iter(self._gains))]

    def choose(self, may_restart: bool, calls_left: float) -> Lineage | None:
        """Thompson sampling of where each would stand after some more calls. None for a restart.

        It looks further ahead the longer that the best has stood, so that a stalled search turns to the others.
        """
        rng, self._stalled = self._rng, self._stalled + 1
        self._overall.spend()
        if not (unit := self.usual_gain):
            restarts = may_restart and rng.random() < self._stalled / (self._stalled + BARREN_CALLS)
            return None if restarts else self.leader
        prior, ahead = self._overall.mean(unit), min(calls_left, HORIZON + PATIENCE * self._stalled)
        values: dict[Lineage | None, float] = {
            lineage: ahead * lineage.gains.sample(rng, unit, prior) - self.behind(lineage.head) / unit
            for lineage in self.members
        }
        if may_restart:
            handicap = HANDICAP * rng.random() * gap(fitness(self.leader.head), self._first)
            values[None] = ahead * Yield().sample(rng, unit, RESTART * prior) - handicap / unit
        return max(values, key=values.__getitem__)
