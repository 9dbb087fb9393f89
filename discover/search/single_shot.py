"""A control: one call that rewrites the seed, and no selection."""

from dataclasses import dataclass

from discover.records import Job
from discover.search.base import Scope, Search
from discover.search.population import Elitist


@dataclass(frozen=True)
class SingleShot(Search):
    model_use = "required"
    max_iterations = 1

    def policy(self, scope: Scope) -> Rewriter:
        return Rewriter(1)


class Rewriter(Elitist):
    def ask(self, brief: None) -> Job:
        return Job(self.population.best, operators=("rewrite",))
