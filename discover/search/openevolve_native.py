"""OpenEvolve's algorithm: a MAP-Elites grid on each island, an archive of elites, and migration to both neighbours."""

import math
from dataclasses import dataclass, field, replace

from discover.errors import UserError
from discover.records import Hint, Job, Program
from discover.search.base import Coordinator, Count, Effect, Positive, Scope, Search, Share, Turn
from discover.search.grid import BUILT_IN, Grid
from discover.search.population import Elitist, Population, distinct, fitness, reaching, some
from discover.search.ring import Emigrants
from discover.task import Scoring

_DIMENSIONS = f"a list of metrics or built-in names ({', '.join(BUILT_IN)}), such as [complexity,diversity]"


@dataclass(frozen=True)
class OpenEvolve(Search):
    islands: Positive
    population_size: Positive  # of all islands together
    archive_size: Positive
    feature_dimensions: tuple[str, ...] = field(metadata={"form": _DIMENSIONS})
    feature_bins: Positive | dict[str, Positive] | None = field(metadata={"form": "a count, or a map of counts"})
    exploration_ratio: Share
    exploitation_ratio: Share
    top_programs: Count
    diverse_programs: Count
    context_programs: Count  # the inspirations
    migration_interval: Positive
    migration_rate: Share

    def __post_init__(self) -> None:
        if not self.feature_dimensions:
            raise UserError(f"search.feature_dimensions is empty. Give {_DIMENSIONS}.")
        if isinstance(self.feature_bins, dict) and (stray := self.feature_bins.keys() - set(self.feature_dimensions)):
            raise UserError(f"search.feature_bins names '{min(stray)}'. List it in search.feature_dimensions too.")

    def bins(self) -> dict[str, int]:
        given = self.feature_bins if isinstance(self.feature_bins, dict) else {}
        enough = max(10, math.ceil(round(self.archive_size ** (1 / len(self.feature_dimensions)), 9)))
        default = self.feature_bins if isinstance(self.feature_bins, int) else enough
        return {name: given.get(name, default) for name in self.feature_dimensions}

    def island_size(self) -> int:
        return max(self.population_size // self.islands, 2)

    def scoring(self, scoring: Scoring) -> Scoring:
        return replace(scoring, features=tuple(name for name in self.feature_dimensions if name not in BUILT_IN))

    def policy(self, scope: Scope) -> MapElites:
        return MapElites(self, scope)

    def coordinator(self, scope: Scope) -> Neighbours:
        return Neighbours(self)


class MapElites(Elitist):
    def __init__(self, settings: OpenEvolve, scope: Scope) -> None:
        super().__init__(1)
        self._settings, self._rng = settings, scope.rng
        self.grid = Grid(settings.bins(), settings.island_size())

    def receive(self, program: Program) -> None:
        super().receive(program)
        self.grid.add(program)

    def ask(self, brief: float | None) -> Job:
        """The brief is the lowest score in the archive of all islands."""
        settings, members = self._settings, self.grid.members
        if not members:
            return Job(self.population.best)
        parent = self._parent(members, brief)
        shown = distinct(members[: settings.top_programs], excluding=parent)
        shown += some(members[settings.top_programs :], settings.diverse_programs, self._rng, parent)
        hint = Hint("features", {"features": self.grid.features[parent.id]})
        return Job(parent, shown + self._inspirations(parent, {p.id for p in (parent, *shown)}), hints=(hint,))

    def _parent(self, members: list[Program], cutoff: float | None) -> Program:
        draw = self._rng.random() - self._settings.exploration_ratio
        if draw < 0:
            return self._rng.choice(members)
        if draw < self._settings.exploitation_ratio:
            return self._rng.choice(reaching(members, cutoff))
        floor, top = min(fitness(members[-1]), 0), max(abs(fitness(member)) for member in members) or 1
        return self._rng.choices(members, [max(fitness(member) / top - floor / top, 0.001) for member in members])[0]

    def _inspirations(self, parent: Program, shown: set[int]) -> tuple[Program, ...]:
        """The island's best, then the owners of cells near the parent's, and then any."""
        count, members, home = self._settings.context_programs, self.grid.members, self.grid.cells[parent.id]
        cells = (tuple(index + self._rng.randint(-2, 2) for index in home) for _ in range(3 * count))
        spare = self._rng.sample(members, min(count + len(shown), len(members)))
        found = distinct([*members[: max(count // 10, 1)], *map(self.grid.owners.get, cells), *spare])
        return tuple(program for program in found if program.id not in shown)[:count]


class Neighbours(Coordinator):
    def __init__(self, settings: OpenEvolve) -> None:
        super().__init__(settings.islands)
        self._settings, self._archive = settings, Population(settings.archive_size)
        self._emigrants = Emigrants(self._migrants(settings.island_size()))
        self._children, self._migrated_at = [0] * settings.islands, 0

    def _migrants(self, members: int) -> int:
        rate = self._settings.migration_rate
        return max(int(rate * members), 1) if rate else 0

    def choose(self, ticket: int) -> Turn:
        return Turn(self.next_in_turn(), self._archive.cutoff)

    def receive(self, seed: Program) -> list[Effect]:
        self._archive.add(seed)
        return []

    def tell(self, child: Program) -> list[Effect]:
        self._archive.add(child)
        self._emigrants.add(child)
        self._children[child.island or 0] += child.score is not None
        if max(self._children) < self._migrated_at + self._settings.migration_interval:
            return []
        self._migrated_at = max(self._children)
        moves: list[Effect] = []
        for source, children in enumerate(self._children):
            neighbours = ((source - 1) % self.islands, (source + 1) % self.islands)
            moves += self._emigrants.send(source, neighbours, self._migrants(children))
        return moves
