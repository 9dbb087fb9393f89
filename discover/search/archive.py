"""AdaEvolve's unified archive, which ranks programs by a blend of fitness, novelty and Pareto position."""

import bisect
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from discover.records import Program
from discover.search import distances, pareto
from discover.search.base import Share
from discover.search.population import rank

NEIGHBOURS = 5


@dataclass(frozen=True)
class Blend:
    pareto: Share
    fitness: Share
    novelty: Share
    elite_ratio: Share


class Standings:
    """What the members of an archive are to one another. Every list follows `members`, the fittest first."""

    def __init__(
        self, members: list[Program], blend: Blend, kind: distances.Kind, objectives: Mapping[str, int]
    ) -> None:
        self.members = sorted(members, key=rank)
        self._blend, self._kind, self._objectives = blend, kind, objectives

    @functools.cached_property
    def distances(self) -> list[list[float]]:
        return distances.matrix(self._kind, self.members)

    @functools.cached_property
    def novelty(self) -> list[float]:
        """The mean distance to the nearest others."""
        return [fmean(sorted(row)[1 : NEIGHBOURS + 1] or [0]) for row in self.distances]

    @functools.cached_property
    def layers(self) -> list[dict[int, float]]:
        """Each member's index and crowding, the undominated first."""
        points = [pareto.point(member, self._objectives) for member in self.members]
        layers = pareto.layers(points) if self._objectives else []
        return [dict(zip(layer, pareto.crowding([points[i] for i in layer]), strict=True)) for layer in layers]

    @functools.cached_property
    def elite_scores(self) -> list[float]:
        count, blend = len(self.members), self._blend
        order = [i for layer in self.layers for i in sorted(layer, key=lambda i: (-layer[i], i))] or range(count)
        standing = [1 - place / max(count - 1, 1) for place in range(count)]
        positions, novelties = dict(zip(order, standing, strict=True)), sorted(self.novelty) if blend.novelty else []
        return [
            blend.fitness * standing[i]
            + blend.pareto * positions[i]
            + (blend.novelty and blend.novelty * bisect.bisect_left(novelties, self.novelty[i]) / count)
            for i in range(count)
        ]

    def protected(self) -> set[int]:
        """The fittest, the top by elite score, and the first front."""
        by_elite = sorted(range(len(self.members)), key=self.elite_scores.__getitem__, reverse=True)
        return {0, *by_elite[: int(self._blend.elite_ratio * len(by_elite))], *(self.layers[0] if self.layers else ())}

    def loser(self, newcomer: Program) -> Program:
        """The nearest unprotected member, unless that outranks the newcomer."""
        new = next(i for i, member in enumerate(self.members) if member is newcomer)
        scores, protected = self.elite_scores, self.protected()
        if not (exposed := [i for i in range(len(self.members)) if i not in protected and i != new]):
            return self.members[min(range(1, len(scores)), key=scores.__getitem__)] if new in protected else newcomer
        nearest = min(reversed(exposed), key=self.distances[new].__getitem__)  # of equals, the least fit
        return self.members[nearest] if new in protected or scores[new] > scores[nearest] else newcomer


class UnifiedArchive:
    def __init__(self, size: int, blend: Blend | None, kind: distances.Kind, objectives: Mapping[str, int]) -> None:
        """With no blend, it keeps the fittest."""
        self._size, self._plain = size, blend is None
        self._stand = functools.partial(Standings, blend=blend or Blend(0, 1, 0, 0), kind=kind, objectives=objectives)
        self.standings = self._stand([])

    def add(self, program: Program) -> None:
        members = self.standings.members
        if program.score is None or any(member.id == program.id for member in members):
            return
        standings = self._stand([*members, program])
        if len(standings.members) <= self._size:
            self.standings = standings
        elif (loser := standings.members[-1] if self._plain else standings.loser(program)) is not program:
            self.standings = self._stand([member for member in standings.members if member is not loser])
