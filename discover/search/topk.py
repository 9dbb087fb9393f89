"""Top-k: the best program is the parent, and the next k are its context."""

from dataclasses import dataclass

from discover.records import Job
from discover.search.base import Count, Scope, Search
from discover.search.population import Elitist


@dataclass(frozen=True)
class TopK(Search):
    context_programs: Count

    def policy(self, scope: Scope) -> Greedy:
        return Greedy(1 + self.context_programs)


class Greedy(Elitist):
    def ask(self, brief: None) -> Job:
        return Job(self.population.best, tuple(self.population.members[1:]))
