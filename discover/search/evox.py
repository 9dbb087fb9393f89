"""EvoX (arXiv 2602.23413): when progress stalls, the model rewrites the strategy that picks parents."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from discover.errors import UserError
from discover.records import Hint, Job, Program, Question, Script
from discover.search.base import Amount, Coordinator, Count, Effect, Note, Policy, Positive, Scope, Search, Spawn, Turn
from discover.search.pareto import Front
from discover.search.population import Pool, some
from discover.search.strategies import Pick, Sampling, Stock, Strategy
from discover.search.strategist import Strategist
from discover.task import Scoring
from discover.text import excerpt


@dataclass(frozen=True)
class EvoX(Search):
    first: Any  # the search that it starts as and falls back on; None for uniform draws
    population_size: Positive
    context_programs: Count
    window: Positive | None
    min_gain: Amount
    rewrite_attempts: Positive
    tailor_labels: bool
    strategy_seconds: Amount
    strategy_memory_mb: Positive

    def __post_init__(self) -> None:
        if self.first is not None and not isinstance(self.first, Search):
            raise UserError("search.first must be a search with its _target_, as in conf/search/evox_adaevolve.yaml.")

    def island_count(self) -> int:
        return int(self.first.island_count()) if self.first else 1

    def scoring(self, scoring: Scoring) -> Scoring:
        return self.first.scoring(scoring) if self.first else scoring

    def policy(self, scope: Scope) -> Policy:
        return self.first.policy(scope) if self.first else Uniform(self, scope)

    def coordinator(self, scope: Scope) -> Meta:
        return Meta(self, scope)


class Uniform(Policy):
    """Draws the parent and its context uniformly: from the Pareto front, if there are objectives."""

    def __init__(self, settings: EvoX, scope: Scope) -> None:
        self._count, self._rng, half = settings.context_programs, scope.rng, settings.population_size // 2
        self._pool, self._front = Pool(max(half, 1), half), Front(scope.objectives, settings.population_size)

    def receive(self, program: Program) -> None:
        self._pool.add(program)
        self._front.add(program)

    def ask(self, brief: None) -> Job:
        members = self._front.members or self._pool.members
        parent = self._rng.choice(members) if members else None
        return Job(parent, some(members, self._count, self._rng, parent))


class Meta(Coordinator):
    """Never waits: the strategy in force goes on picking while its successor is written and tried."""

    def __init__(self, settings: EvoX, scope: Scope) -> None:
        super().__init__(settings.island_count())
        self._settings, self._scope = settings, scope
        self._first = settings.first.coordinator(scope) if settings.first else Coordinator()
        self._stock = Stock(settings.population_size)
        self._strategist = Strategist(scope, settings.policy(scope), self._stock)
        self.active = self._previous = self._built_in = self._strategist.history[0]
        self._window = settings.window or max(scope.horizon // 10, 1)
        self._anchor: float | None = None  # the best when it last rose by enough
        self._stalled = self._outcomes = self._unseen = 0
        self._picks: deque[Pick] = deque()
        self._issued: dict[int, tuple[Strategy, Pick | None]] = {}
        self._errands: dict[int, Sampling | str] = {}
        self._untried: Strategy | None = None
        self._wants_labels = settings.tailor_labels

    def choose(self, ticket: int) -> Turn | Question | Script:
        if errand := self._next_errand():
            self._errands[ticket], request = errand
            return request
        if self.active is self._built_in or not self._picks:
            if isinstance(turn := self._first.choose(ticket), Turn):
                self._issued[ticket] = self._built_in, None
            return turn
        self._issued[ticket] = self.active, (pick := self._picks[0])
        self._picks.rotate(-1)
        tailored = self._strategist.labels.get(pick.label, "")
        hints = (Hint(pick.label, {"examples": tailored}),) if pick.label else ()
        return Turn(self.next_in_turn(), Job(pick.parent, pick.context, hints=hints))

    def withdraw(self, ticket: int) -> None:
        self._issued.pop(ticket, None)
        self._first.withdraw(ticket)

    def _next_errand(self) -> tuple[Sampling | str, Question | Script] | None:
        """At most one is under way for the strategy in force, and one towards its successor."""
        refreshing = sum(isinstance(errand, Sampling) and not errand.trial for errand in self._errands.values())
        # Picks are as stale as the calls in flight make them anyway, so with many of those they are renewed less often.
        if self.active.code and not refreshing and self._unseen > len(self._issued) // 2:
            self._unseen = 0
            return self._sample(self.active, trial=False)
        can_rewrite = self._scope.models and self._stock.pool.fittest.best_score is not None
        if len(self._errands) > refreshing or self._stalled < self._window or not can_rewrite:
            return None
        if self._wants_labels:
            return "labels", self._strategist.ask_for_labels()
        if self._untried:
            return self._sample(self._untried, trial=True)
        facts = {
            "window": self._window,
            "horizon": self._scope.horizon,
            "done": self._outcomes,
            "stalled": self._stalled,
        }
        return "strategy", self._strategist.ask_for_strategy(context=self._settings.context_programs, **facts)

    def _sample(self, strategy: Strategy, trial: bool) -> tuple[Sampling, Script]:
        settings, picks = self._settings, 2 * len(self._issued) + 2
        sampling = Sampling(strategy, self._stock, trial, settings.context_programs)
        return sampling, sampling.script(self._scope, picks, settings.strategy_seconds, settings.strategy_memory_mb)

    def answered(self, ticket: int, text: str) -> Iterator[Effect]:
        match self._errands.pop(ticket, None):
            case None:
                yield from self._first.answered(ticket, text)
            case "labels":
                self._wants_labels = False
                if not self._strategist.read_labels(text):
                    yield Note("unusable", "The guide's reply held no examples, so the generic ones are used.")
            case "strategy":
                self._untried = self._strategist.read_strategy(text)
                yield from () if self._untried else self._refuse()
            case Sampling(trial=True) as sampling:
                yield from self._tried(sampling.strategy, sampling.read(text) if text else "Its worker was lost.")
            case Sampling() as sampling if text and sampling.strategy is self.active:
                yield from self._refreshed(sampling.read(text))

    def _tried(self, strategy: Strategy, picks: list[Pick] | str) -> Iterator[Effect]:
        self._untried = None
        if isinstance(picks, str):
            self._strategist.failures.append((strategy.code or "", picks))
            yield from self._refuse()
            return
        self._strategist.adopt(strategy)
        self._previous, self.active, self._picks = self.active, strategy, deque(picks)
        self._calm()
        yield Note("strategy", f"Strategy {strategy.number} takes over:\n{strategy.code}")

    def _refuse(self) -> Iterator[Effect]:
        yield Note("unusable", f"A new strategy was refused: {excerpt(self._strategist.failures[-1][1], 500)}")
        if len(self._strategist.failures) >= self._settings.rewrite_attempts:
            self._calm()

    def _refreshed(self, picks: list[Pick] | str) -> Iterator[Effect]:
        if not isinstance(picks, str):
            self._picks = deque(picks)
            return
        failed, self.active, self._previous = self.active, self._previous, self._built_in
        self._strategist.forget(failed)
        self.active.take_over(self._stock.pool.fittest.best_score)
        self._picks, self._unseen = deque(), len(self._issued) + 1
        yield Note("fallback", f"Strategy {failed.number} is dropped for {self.active.number}: {excerpt(picks, 500)}")

    def _calm(self) -> None:
        self._anchor, self._stalled, self._strategist.failures = self._stock.pool.fittest.best_score, 0, []

    def receive(self, seed: Program) -> Iterator[Effect]:
        if not (self._scope.models or self._stock.pool.members):
            yield Note("strategy", "With no model to rewrite it, EvoX keeps its first strategy.", loud=True)
        self._stock.add(seed)
        self._anchor = self._built_in.start = self._stock.pool.fittest.best_score
        yield from self._first.receive(seed)

    def tell(self, child: Program) -> Iterable[Effect]:
        strategy, pick = self._issued.pop(child.id, (self.active, None))
        strategy.credit(child)
        self._stock.add(child, pick)
        self._outcomes, self._unseen = self._outcomes + 1, self._unseen + 1
        self._stalled += strategy is self.active
        best, anchor = self._stock.pool.fittest.best_score, self._anchor
        rewriting = self._untried or self._strategist.failures
        if best is not None and (anchor is None or best - anchor > self._settings.min_gain * abs(anchor)):
            self._anchor, self._stalled = best, self._stalled if rewriting else 0
        effects = list(self._first.tell(child))
        self.islands += sum(isinstance(effect, Spawn) for effect in effects)
        return effects
