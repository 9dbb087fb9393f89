"""ShinkaEvolve (arXiv 2509.19349): weighted parents, a mix of patch types, a bandit over models, and a scratchpad."""

import math
import random
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from discover.errors import UserError
from discover.records import Hint, Job, Program, Question
from discover.search.bandits import ModelBandit
from discover.search.base import Amount, Count, Effect, Positive, Scope, Search, Share, Turn
from discover.search.population import Elitist, Population, distinct, fitness, rank, reaching, some
from discover.search.ring import Ring
from discover.search.scratchpad import Scratchpad

STYLES = ("plain", "new_algorithm", "context_led", "restructure", "retune")
_OPERATORS = {"diff": ("diff",), "full": ("rewrite",), "cross": ("merge", "crossover")}


@dataclass(frozen=True)
class Shinka(Search):
    islands: Positive
    archive_size: Positive
    selection: Literal["weighted", "power_law"]
    selection_pressure: Amount
    context_programs: Count
    patches: dict[Literal["diff", "full", "cross"], Amount]
    temperatures: tuple[Amount, ...]
    bandit: bool
    cost_weight: Share
    scratchpad_interval: Count
    migration_interval: Positive
    migrants: Count

    def __post_init__(self) -> None:
        if not (self.patches.get("diff") or self.patches.get("full")):
            raise UserError("A crossover needs two programs. Give search.patches.diff or .full some weight.")

    def policy(self, scope: Scope) -> Weighted:
        return Weighted(self, scope)

    def coordinator(self, scope: Scope) -> Steward:
        return Steward(self, scope)


@dataclass(frozen=True)
class Brief:
    cutoff: float | None  # the lowest score in the archive of all islands
    best: int | None  # the id of its best
    model: str | None
    recommendation: str


def parent_weights(scores: Sequence[float], children: Sequence[int], pressure: float) -> list[float]:
    middle = statistics.median(scores)
    spread = max(statistics.median(abs(score - middle) for score in scores), 1e-6)
    sigmoids = ((1 + math.tanh(pressure * (score - middle) / spread / 2)) / 2 for score in scores)
    return [sigmoid / (1 + count) for sigmoid, count in zip(sigmoids, children, strict=True)]


class Weighted(Elitist):
    def __init__(self, settings: Shinka, scope: Scope) -> None:
        super().__init__(settings.archive_size)
        self._settings, self._rng = settings, scope.rng
        self._children: Counter[int] = Counter()  # counted as they are asked for

    def receive(self, program: Program) -> None:
        super().receive(program)
        self._children = Counter({member.id: self._children[member.id] for member in self.population.members})

    def ask(self, brief: Brief) -> Job:
        settings, best = self._settings, self.population.best
        job = Job(best, model=brief.model, temperature=self._rng.choice(settings.temperatures or [None]))
        if not best or best.score is None:
            return replace(job, hints=(Hint("fix"),) if best else (), operators=("rewrite",))
        archived = reaching(self.population.members, brief.cutoff)
        parent = self._parent(archived)
        self._children[parent.id] += 1
        first = (best,) if best.id == brief.best and best is not parent else some(archived, 1, self._rng, parent)
        context = sorted(distinct([*first, *archived], parent)[: settings.context_programs], key=rank, reverse=True)
        job = replace(job, parent=parent, context=tuple(context))
        patches = {kind: weight for kind, weight in settings.patches.items() if context or kind != "cross"}
        [kind] = self._rng.choices(list(patches), list(patches.values()))
        if kind == "cross":
            return replace(job, context=(), mate=self._rng.choice(context), operators=_OPERATORS[kind])
        hints = (Hint("style", {"style": self._rng.choice(STYLES)}),) if kind == "full" else ()
        return replace(job, hints=hints, advice=brief.recommendation, operators=_OPERATORS[kind])

    def _parent(self, archived: list[Program]) -> Program:
        weights = [1 / place for place in range(1, len(archived) + 1)]
        if self._settings.selection == "weighted":
            children = [self._children[member.id] for member in archived]
            weights = parent_weights([*map(fitness, archived)], children, self._settings.selection_pressure)
        return self._rng.choices(archived, weights)[0]


class Steward(Ring):
    def __init__(self, settings: Shinka, scope: Scope) -> None:
        super().__init__(settings.islands, settings.migration_interval, settings.migrants)
        self._rng, self._models = scope.rng, scope.models if settings.bandit else ()
        self._archive, self._seeds = Population(settings.archive_size), Population(1)
        self._bandit, self._scratchpad = (
            ModelBandit(settings.cost_weight),
            Scratchpad(scope, settings.scratchpad_interval),
        )
        self._submitted: set[int] = set()

    def choose(self, ticket: int) -> Turn | Question:
        best = self._archive.best
        if question := self._scratchpad.question(best):
            return question
        # A generator of its own, so that a resume with other models leaves the rest of the replay as it was.
        dice, model = random.Random(self._rng.random()), None
        if self._models:
            self._bandit.submit(model := self._bandit.choose(self._models, dice))
            self._submitted.add(ticket)
        brief = Brief(
            self._archive.cutoff, best.id if best else None, model, self._scratchpad.recommendation(self._rng)
        )
        return Turn(self._rng.randrange(self.islands), brief)

    def answered(self, ticket: int, text: str) -> list[Effect]:
        return [self._scratchpad.answered(text)]

    def receive(self, seed: Program) -> list[Effect]:
        self._archive.add(seed)
        self._seeds.add(seed)
        return []

    def tell(self, child: Program) -> list[Effect]:
        if child.model:
            if child.id not in self._submitted:
                self._bandit.submit(child.model)
            bars = [score for score in (child.parent_score, self._seeds.best_score) if score is not None]
            gain = max(child.score - max(bars), 0) if child.score is not None and bars else 0
            self._bandit.reward(child.model, gain, child.cost_usd)
        self._submitted.discard(child.id)
        self._archive.add(child)
        self._scratchpad.tell(child)
        return super().tell(child)
