"""The island model: separate populations under tournament selection, joined by a ring."""

from dataclasses import dataclass

from discover.records import Job
from discover.search.base import Count, Positive, Scope, Search
from discover.search.population import Elitist, tournament
from discover.search.ring import Ring


@dataclass(frozen=True)
class Islands(Search):
    islands: Positive
    population_size: Positive
    tournament_size: Positive
    context_programs: Count
    migration_interval: Positive
    migrants: Count

    def policy(self, scope: Scope) -> Tournament:
        return Tournament(self, scope)

    def coordinator(self, scope: Scope) -> Ring:
        return Ring(self.islands, self.migration_interval, self.migrants)


class Tournament(Elitist):
    def __init__(self, settings: Islands, scope: Scope) -> None:
        super().__init__(settings.population_size)
        self._settings, self._rng = settings, scope.rng

    def ask(self, brief: None) -> Job:
        parent = tournament(self.population.members, self._settings.tournament_size, self._rng)
        return Job(parent, self.population.top(self._settings.context_programs, excluding=parent))
