"""Migration round a ring."""

from collections.abc import Iterable

from discover.records import Program
from discover.search.base import Coordinator, Effect, Migration
from discover.search.population import Population


class Emigrants:
    """Each island's best. Only its own children leave, and each only once, so migrants never multiply."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._elites: dict[int, Population] = {}
        self._sent: dict[int, set[int]] = {}

    def add(self, child: Program) -> None:
        if child.score is not None and child.island is not None:
            self._elites.setdefault(child.island, Population(self._size)).add(child)

    def send(self, source: int, targets: Iterable[int], count: int | None = None) -> list[Migration]:
        """Those among the best `count` that have not left before."""
        elites = self._elites[source].members if source in self._elites else []
        sent, targets = self._sent.get(source, set()), sorted(set(targets) - {source})
        leaving = tuple(elite for elite in elites[:count] if elite.id not in sent and targets)
        self._sent[source] = {elite.id for elite in elites if elite.id in sent} | {elite.id for elite in leaving}
        return [Migration(source, target, leaving) for target in targets if leaving]


class Ring(Coordinator):
    """Islands take turns, and each sends to the next after every `interval` of its outcomes."""

    def __init__(self, islands: int, interval: int, migrants: int) -> None:
        super().__init__(islands)
        self._interval, self._emigrants, self._outcomes = interval, Emigrants(migrants), [0] * islands

    def tell(self, child: Program) -> list[Effect]:
        source = child.island or 0
        self._emigrants.add(child)
        self._outcomes[source] += 1
        due = self._outcomes[source] % self._interval == 0
        return [*self._emigrants.send(source, [(source + 1) % self.islands])] if due else []
