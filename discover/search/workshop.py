"""What idle workers do for lineages: graft edits on to newer heads, and tune the programs that may take over."""

import random
from dataclasses import dataclass

from discover.edits.forms import new_fault
from discover.edits.grafts import graft
from discover.operators.base import Draft, blind_draft
from discover.operators.knobs import shape
from discover.operators.studies import Study
from discover.operators.tuner import Tuner
from discover.records import Program, gap
from discover.search.lineages import Lineage, Lineages
from discover.search.population import fitness

CHALLENGERS = 8
BEHIND = 0.3  # how much it counts against a program that its whole lineage is behind


@dataclass(eq=False)
class Entry:
    """A seed or a model's child, and the best that has been made of it."""

    lineage: Lineage
    child: Program
    best: Program
    base: Program | None = None  # its parent, until it has been grafted
    study: Study | None = None  # opened only when a worker is idle, since that reads the whole program


class Workshop:
    def __init__(self, lineages: Lineages, tunes: bool, grafts: bool, rng: random.Random) -> None:
        self._lineages, self._tunes, self._grafts = lineages, tunes, grafts
        self._tuner = Tuner(rng)
        self._entries: list[Entry] = []
        self._open: dict[int, Entry] = {}

    @property
    def has_tuned(self) -> bool:
        return self._tuner.trials > 0

    @property
    def margin(self) -> float:
        return self._tuner.margin

    def admit(self, entry: Entry) -> None:
        """It keeps the heads, and the latest of the others."""
        members = self._lineages.members
        self._entries = [other for other in (*self._entries, entry) if other.lineage in members]
        others = [other for other in self._entries if other.best is not other.lineage.head]
        self._entries = [other for other in self._entries if other not in others[:-CHALLENGERS]]

    def propose(self, ticket: int) -> Draft | None:
        return self._tuner.confirm(ticket) or self._graft(ticket) or self._tune(ticket)

    def _graft(self, ticket: int) -> Draft | None:
        """While the model wrote, its parent may have been tuned, or outdone by a sibling."""
        for entry in sorted(self._entries, key=lambda entry: -(entry.child.gain or 0)):
            base, lineage, entry.base = entry.base, entry.lineage, None
            stock = lineage.previous if lineage.head is entry.best else lineage.head
            if not (self._grafts and base and stock and stock is not base):
                continue
            files = graft(base.files, stock.files, entry.child.files)
            if files not in (lineage.head.files, stock.files, entry.child.files) and not new_fault(stock.files, files):
                self._open[ticket] = entry
                return blind_draft("graft", (entry.child, stock), files)
        return None

    def _tune(self, ticket: int) -> Draft | None:
        waiting = [entry for entry in self._entries if entry not in self._open.values() and self._tunes]
        worths = {entry: worth for entry in waiting if (worth := self._worth(entry))}
        for entry in sorted(worths, key=worths.__getitem__, reverse=True):
            if entry.study and (draft := self._tuner.propose(ticket, entry.study)):
                return draft
        return None

    def _worth(self, entry: Entry) -> float:
        head = entry.lineage.head
        if not entry.study:
            if entry.best is not head and shape(entry.best.text) == shape(head.text):
                return 0  # it is the head, with worse numbers
            entry.study = self._tuner.study(entry.best)
        behind = 0 if entry.best is head else max(gap(fitness(head), entry.study.level), 0)
        behind += BEHIND * self._lineages.behind(head)
        return promise / (1 + behind / promise) if (promise := self._tuner.promise(entry.study)) else 0

    def tell(self, child: Program) -> Entry | None:
        """The entry whose best it has become."""
        if entry := self._open.pop(child.id, None):
            if child.score is None or child.score < fitness(entry.best):
                return None
            entry.best, entry.study = child, None
            return entry
        self._tuner.tell(child)
        if entry := next((entry for entry in self._entries if entry.study and entry.study.head is child), None):
            entry.best = child
        return entry
