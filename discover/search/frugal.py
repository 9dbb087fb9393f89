"""frugal: the model writes structure, idle workers tune numbers, and a bandit spends the calls."""

import math
import random
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated

from annotated_types import Ge

from discover.operators.base import Draft
from discover.records import Hint, Job, Program, Status
from discover.search.base import Coordinator, Count, Effect, Note, Scope, Scribe, Search, Thrift, Turn
from discover.search.islands import Islands
from discover.search.lineages import Lineage, Lineages
from discover.search.population import Population
from discover.search.workshop import Entry, Workshop
from discover.search.yields import Purse

REWRITE_CHARS = 20_000  # a longer program is redesigned by edits, and never merged
HOPEFUL_CALLS = 10  # prompts promise tuning before any has been done


@dataclass(frozen=True)
class Frugal(Search):
    spare_evaluations: Count  # for each call
    tune: bool
    graft: bool
    pick_lineages: bool
    pick_models: bool
    starts: Count
    restarts: bool
    lineages: Annotated[int, Ge(2)]
    skip_waste: bool
    repair: bool
    memory: Count
    model_free: Islands

    def thrift(self) -> Thrift:
        return Thrift(self.spare_evaluations * (self.tune or self.graft), self.skip_waste, self.skip_waste, False)

    def without_model(self) -> Search:
        return self.model_free

    def policy(self, scope: Scope) -> Scribe:
        return Scribe()

    def coordinator(self, scope: Scope) -> Steward:
        return Steward(self, scope)


@dataclass(frozen=True)
class _Errand:
    job: Job
    lineage: Lineage | None = None  # None if its child is to found one
    base: Program | None = None  # what the first attempt built on


class Steward(Coordinator):
    def __init__(self, settings: Frugal, scope: Scope) -> None:
        super().__init__()
        self._settings, self._rng, self._horizon = settings, scope.rng, scope.horizon
        # Apart, so that a resume with other models replays the rest as it was.
        self._purse = Purse(scope.models, random.Random(scope.rng.random()))
        self._lineages = Lineages(settings.lineages, settings.memory, scope.rng)
        self._broken = Population(1)  # to build on, until a program is valid
        self._open: dict[int, _Errand] = {}
        self._due: deque[_Errand] = deque()
        self._redesigns, self._picks_models = 0, settings.pick_models and not scope.weighted
        free = settings.thrift().suited_to(scope.task.evaluator).spare_per_call > 0
        self._tunable = settings.tune and free and not scope.prompts.is_prose
        self._workshop = Workshop(self._lineages, self._tunable, settings.graft, random.Random(scope.rng.random()))

    def receive(self, seed: Program) -> Iterable[Effect]:
        self._broken.add(seed)
        if seed.score is not None:
            self._workshop.admit(Entry(self._lineages.found(seed), seed, seed))
        return ()

    def choose(self, ticket: int) -> Turn:
        self._turns += 1
        errand = self._open[ticket] = self._due.popleft() if self._due else self._errand()
        if errand.lineage:
            errand.lineage.gains.spend()
        return Turn(0, errand.job)

    def spare(self, ticket: int) -> Draft | None:
        return self._workshop.propose(ticket)

    def withdraw(self, ticket: int) -> None:
        self._open.pop(ticket, None)

    def _errand(self) -> _Errand:
        settings, lineages, left = self._settings, self._lineages, self._horizon - self._turns
        if not lineages.members:
            parent = self._broken.best
            hint = Hint("fix") if parent else Hint("redesign", {"angle": self._turns, "approaches": None})
            return _Errand(Job(parent, hints=(hint,), model=self._model()))
        if self._redesigns < min(settings.starts, self._horizon // 10) and self._turns % 2 == 0:
            return self._redesign()
        may_restart = settings.restarts and all(errand.lineage for errand in self._open.values())
        if settings.pick_lineages:
            lineage = lineages.choose(may_restart, left if left >= 0 else math.inf)
        else:
            lineage = self._rng.choice([*lineages.members, *[None] * may_restart])
        return self._edit(lineage) if lineage else self._redesign()

    def _model(self) -> str | None:
        return self._purse.choose(self._lineages.usual_gain) if self._picks_models else None

    def _edit(self, lineage: Lineage) -> _Errand:
        tuned = self._tunable and (self._workshop.has_tuned or self._turns <= HOPEFUL_CALLS)
        hints = (_pace(lineage.head), Hint("tried", {"tried": lineage.notebook.tried}), *[Hint("structure")] * tuned)
        return _Errand(Job(lineage.head, hints=hints, model=self._model()), lineage, lineage.head)

    def _redesign(self) -> _Errand:
        self._redesigns += 1
        best, known = self._lineages.leader.head, self._lineages.approaches if self._settings.memory else []
        hint = Hint("redesign", {"angle": self._redesigns, "approaches": known})
        operators = ("rewrite",) if len(best.text) < REWRITE_CHARS else ()
        model = self._purse.dearest() if self._picks_models else None
        return _Errand(Job(best, hints=(_pace(best), hint), operators=operators, model=model, origin="redesign"))

    def tell(self, child: Program) -> Iterable[Effect]:
        if not (errand := self._open.pop(child.id, None)):
            if entry := self._workshop.tell(child):
                self._credit(entry)
            return ()
        if child.model and errand.job.origin != "repair":
            self._purse.charge(child.model, child.cost_usd)
        lineage, base = errand.lineage, errand.base
        if lineage and base and child.evaluation.status is not Status.LOST:
            lineage.notebook.add(base, replace(child, parent_score=base.score))
        if child.score is None:
            self._mend(errand, child)
        elif lineage and lineage in self._lineages.members:
            self._credit(entry := Entry(lineage, child, child, base))
            self._workshop.admit(entry)
        elif not lineage or self._lineages.behind(child) < 0:
            return [self._found(child)]
        return ()

    def _found(self, child: Program) -> Note:
        """Its first job is to take over what the leader has learnt, so that the two approaches can be compared."""
        self._workshop.admit(Entry(lineage := self._lineages.found(child), child, child))
        leader = self._lineages.leader
        if leader is not lineage and leader.previous and len(child.text) < REWRITE_CHARS:
            job = Job(child, mate=leader.head, hints=(Hint("adopt"),), operators=("merge",), model=self._model())
            self._due.append(_Errand(job, lineage, child))
        return Note("lineage", f"Program {child.id} founds a lineage. {child.intent}".strip())

    def _credit(self, entry: Entry) -> None:
        """What tuning makes of a model's child counts for that model."""
        lineage, child = entry.lineage, entry.child
        gain = self._lineages.advance(lineage, entry.best, self._workshop.margin)
        if lineage.head is entry.best:
            lineage.notebook.strike(child.id)
        if gain and child.model:
            self._lineages.credit(lineage, child.id, gain)
            self._purse.credit(child.model, gain)

    def _mend(self, errand: _Errand, child: Program) -> None:
        """A repair takes a call too. It pays only if that is cheaper than the failed one, or saves a redesign."""
        self._broken.add(child)
        near = child.files and child.evaluation.status in (Status.ERROR, Status.INVALID, Status.REJECTED)
        if not (self._settings.repair and near and child.model and self._lineages.members):
            return
        model, hints = self._purse.cheaper_than(child.model), (Hint("repair", {"intent": child.intent}),)
        if errand.job.origin != "repair" and (model or errand.job.origin == "redesign"):
            job = Job(child, hints=hints, operators=("diff",), model=model or child.model, origin="repair")
            self._due.append(replace(errand, job=job))


def _pace(program: Program) -> Hint:
    return Hint("pace", {"seconds": program.evaluation.seconds})
