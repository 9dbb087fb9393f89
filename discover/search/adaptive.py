"""An AdaEvolve island: it explores while it stagnates, and exploits while it gains."""

import math
from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING

from discover.records import Hint, Job, Program
from discover.search.archive import Standings, UnifiedArchive
from discover.search.base import Policy, Scope
from discover.search.population import Population, distinct

if TYPE_CHECKING:
    from discover.search.adaevolve import AdaEvolve

EPSILON = 1e-8
SIBLINGS = 5


def relative_gain(score: float | None, best: float | None, scale: float | None) -> float:
    """From 0 to 1. With nothing to beat, there is no gain."""
    if score is None or best is None or scale is None:
        return 0.0
    return min(max(score - best, 0) / (abs(scale) + EPSILON), 1)


@dataclass(frozen=True)
class Brief:
    leaders: tuple[Program, ...]  # of all islands, the best first
    idea: dict[str, str] | None = None


class Adaptive(Policy):
    def __init__(self, settings: AdaEvolve, scope: Scope) -> None:
        self._settings, self._rng = settings, scope.rng
        blend = settings.blend if settings.unified_archive else None
        self.archive = UnifiedArchive(settings.population_size, blend, settings.distance, scope.objectives)
        self._best = Population(1)
        self._signal = 0.0  # G, the decayed mean of squared gains
        self._siblings: dict[int, deque[float | None]] = {}  # by parent: the gains of its last children

    @property
    def intensity(self) -> float:
        """The chance of exploring."""
        settings = self._settings
        if not settings.adaptive:
            return settings.fixed_intensity
        progress = math.sqrt(self._signal + EPSILON) / max(settings.gain_scale, EPSILON)
        return settings.intensity_min + (settings.intensity_max - settings.intensity_min) / (1 + progress)

    def tell(self, child: Program) -> None:
        self._observe(child)
        for parent in child.parents[:1]:
            self._siblings[parent] = self._siblings.pop(parent, deque(maxlen=SIBLINGS))
            self._siblings[parent].append(child.gain)
        if len(self._siblings) > 4 * self._settings.population_size:
            del self._siblings[next(iter(self._siblings))]

    def receive(self, program: Program) -> None:
        if self._best.beaten_by(program):
            self._observe(program)
        else:
            self._keep(program)

    def _observe(self, program: Program) -> None:
        gain = relative_gain(program.score, self._best.best_score, self._best.best_score)
        self._signal = self._settings.decay * self._signal + (1 - self._settings.decay) * gain**2
        self._keep(program)

    def _keep(self, program: Program) -> None:
        self._best.add(program)
        self.archive.add(program)

    def ask(self, brief: Brief) -> Job:
        if not (standings := self.archive.standings).members:
            return Job(self._best.best)
        if brief.idea:
            return self._job(brief.leaders[0], None, brief, Hint("idea", brief.idea))
        draw, intensity = self._rng.random(), self.intensity
        if draw < intensity:
            index, hint = self._novel(standings), Hint("explore")
        elif draw < intensity + 0.7 * (1 - intensity):
            index, hint = self._strong(standings), Hint("exploit")
        else:
            fifth = min(max(len(standings.members) // 5, 1), 10)
            index, hint = self._novel(standings) if self._rng.random() < 0.5 else self._rng.randrange(fifth), None
        return self._job(standings.members[index], index, brief, hint)

    def _novel(self, standings: Standings) -> int:
        return self._rng.choices(range(len(standings.members)), [max(value, 0.001) for value in standings.novelty])[0]

    def _strong(self, standings: Standings) -> int:
        if standings.layers and len(front := standings.layers[0]) > 1:
            return self._rng.choices(list(front), [min(max(room, 0.001), 1e6) for room in front.values()])[0]
        return self._rng.randrange(max(len(standings.members) // 4, 1))

    def _job(self, parent: Program, index: int | None, brief: Brief, hint: Hint | None) -> Job:
        """The context is the members of the top half that are least like the parent, and then the leaders."""
        standings, count = self.archive.standings, self._settings.context_programs
        local = max(int(0.6 * count), 1) if index is not None else 0
        pool = [i for i in range(len(standings.members)) if i != index][: max(len(standings.members) // 2, 2 * local)]
        farthest = sorted(pool, key=standings.distances[index or 0].__getitem__, reverse=True)[:local]
        context = distinct([*(standings.members[i] for i in farthest), *brief.leaders], excluding=parent)[:count]
        siblings = Hint("siblings", {"gains": tuple(gains)}) if (gains := self._siblings.get(parent.id)) else None
        return Job(parent, context, hints=tuple(filter(None, (siblings, hint))))
