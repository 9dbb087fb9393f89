"""Best-of-N: hold one parent for N proposals, and then move to the best so far."""

from dataclasses import dataclass

from discover.records import Job, Program
from discover.search.base import Count, Positive, Scope, Search
from discover.search.population import Elitist, some


@dataclass(frozen=True)
class BestOfN(Search):
    n: Positive
    context_programs: Count

    def policy(self, scope: Scope) -> Holder:
        return Holder(self, scope)


class Holder(Elitist):
    def __init__(self, settings: BestOfN, scope: Scope) -> None:
        super().__init__(max(2 * settings.context_programs, 10))
        self._settings, self._rng = settings, scope.rng
        self._parent: Program | None = None
        self._left = 0

    def ask(self, brief: None) -> Job:
        """A proposal counts as it is made, or the calls in flight would all go to one parent."""
        if not self._left or self._parent is None or self._parent.score is None:
            self._parent, self._left = self.population.best, self._settings.n
        self._left -= 1
        return Job(
            self._parent, some(self.population.members, self._settings.context_programs, self._rng, self._parent)
        )
