"""AdaEvolve (arXiv 2602.20133): progress steers each island's exploration and share, and the call for ideas."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from discover.errors import UserError
from discover.records import Program, Question
from discover.search.adaptive import Adaptive, Brief, relative_gain
from discover.search.archive import Blend
from discover.search.bandits import IslandUCB
from discover.search.base import Amount, Coordinator, Count, Effect, Note, Positive, Scope, Search, Share, Spawn, Turn
from discover.search.distances import Kind
from discover.search.paradigms import Paradigms
from discover.search.pareto import Front
from discover.search.population import Population, distinct, rank
from discover.search.ring import Emigrants
from discover.task import Scoring

PRESETS = {
    "balanced": Blend(0.4, 0.3, 0.3, 0.2),
    "quality": Blend(0.2, 0.6, 0.2, 0.3),
    "diversity": Blend(0.3, 0.2, 0.5, 0.1),
    "pareto": Blend(0.6, 0.2, 0.2, 0.2),
    "exploration": Blend(0.2, 0.3, 0.5, 0.05),
}
FOUNDERS = 5  # of a new island
FRONT_SIZE = 100


@dataclass(frozen=True)
class AdaEvolve(Search):
    islands: Positive
    population_size: Positive
    context_programs: Count
    adaptive: bool
    decay: Share
    intensity_min: Share
    intensity_max: Share
    fixed_intensity: Share
    gain_scale: Amount
    ucb: bool
    ucb_exploration: Amount
    ucb_min_visits: Positive
    migration_interval: Positive
    migrants: Count
    max_islands: Positive
    spawn_productivity: Share
    spawn_cooldown: Positive
    spawn_window: Positive
    unified_archive: bool
    blend: Blend
    distance: Kind
    paradigms: Count
    paradigm_uses: Positive
    paradigm_window: Positive
    paradigm_threshold: Share
    pareto_objectives: tuple[str, ...] = field(metadata={"form": "a list of metrics, such as [accuracy,latency]"})
    higher_is_better: dict[str, bool] = field(metadata={"form": "a map, such as {latency:false}"})

    def scoring(self, scoring: Scoring) -> Scoring:
        if stray := self.higher_is_better.keys() - set(self.pareto_objectives):
            raise UserError(f"search.higher_is_better names '{min(stray)}'. List it in search.pareto_objectives too.")
        signs = {name: 1 if higher else -1 for name, higher in self.higher_is_better.items()}
        own = {name: signs.get(name, scoring.objectives.get(name, 1)) for name in self.pareto_objectives}
        return replace(scoring, objectives=scoring.objectives | own)

    def policy(self, scope: Scope) -> Adaptive:
        return Adaptive(self, scope)

    def coordinator(self, scope: Scope) -> Director:
        return Director(self, scope)


class Director(Coordinator):
    def __init__(self, settings: AdaEvolve, scope: Scope) -> None:
        super().__init__(settings.islands)
        self._settings, self._rng, self._has_model = settings, scope.rng, bool(scope.models)
        self.ucb = IslandUCB(settings.decay, settings.ucb_exploration, settings.ucb_min_visits)
        self._leaders = Population(max(settings.context_programs + 1, FOUNDERS))
        self._front = Front(scope.objectives, FRONT_SIZE)
        self._bests = [Population(1) for _ in range(settings.islands)]
        self._emigrants = Emigrants(settings.migrants)
        self._paradigms = Paradigms(
            scope, settings.paradigm_window, settings.paradigm_threshold, settings.paradigms, settings.paradigm_uses
        )
        self._presets = Counter(dict.fromkeys(PRESETS, 0) | {"balanced": settings.islands})
        self._productive: deque[bool] = deque(maxlen=max(settings.spawn_window, settings.spawn_cooldown))
        self._visiting: set[int] = set()
        self._outcomes = 0

    def choose(self, ticket: int) -> Turn | Question:
        settings, best = self._settings, self._leaders.best
        wants_ideas = self._has_model and settings.paradigms and best and best.score is not None
        if best and wants_ideas and (question := self._paradigms.question(best)):
            return question
        island = self.ucb.choose(self.islands, self._rng) if settings.ucb else self.next_in_turn()
        self.ucb.visit(island)
        self._visiting.add(ticket)
        leaders = distinct([best, *sorted(self._front.members, key=rank), *self._leaders.members])
        return Turn(island, Brief(leaders[: settings.context_programs + 1], self._paradigms.take(ticket)))

    def withdraw(self, ticket: int) -> None:
        self._visiting.discard(ticket)
        self._paradigms.withdraw(ticket)

    def answered(self, ticket: int, text: str) -> list[Effect]:
        return [self._paradigms.answered(text)]

    def receive(self, seed: Program) -> list[Effect]:
        self._leaders.add(seed)
        self._front.add(seed)
        for best in self._bests:
            best.add(seed)
        return []

    def tell(self, child: Program) -> Iterator[Effect]:
        """Every outcome counts, so an island that only fails loses its bonus."""
        island = child.island or 0
        if child.id not in self._visiting:
            self.ucb.visit(island)
        self._visiting.discard(child.id)
        self.ucb.reward(island, relative_gain(child.score, self._bests[island].best_score, self._leaders.best_score))
        self._productive.append(self._bests[island].beaten_by(child))
        self._paradigms.tell(child, improved=self._front.add(child) or self._leaders.beaten_by(child))
        for keeper in (self._bests[island], self._leaders, self._emigrants):
            keeper.add(child)
        self._outcomes += 1
        if self._outcomes % self._settings.migration_interval == 0:
            yield from self._migrate()
        if self._stagnant():
            yield from self._spawn()

    def _migrate(self) -> Iterator[Effect]:
        for source in range(self.islands):
            for move in self._emigrants.send(source, [(source + 1) % self.islands]):
                self._bests[move.target].add(move.programs[0])
                yield move

    def _stagnant(self) -> bool:
        settings, recent = self._settings, self._productive
        has_room = self.islands < settings.max_islands and self._leaders.best_score is not None
        return (
            has_room
            and len(recent) >= settings.spawn_cooldown
            and sum(recent) < settings.spawn_productivity * len(recent)
        )

    def _spawn(self) -> Iterator[Effect]:
        least = min(self._presets.values())
        preset = self._rng.choice([name for name, uses in self._presets.items() if uses == least])
        self._presets[preset] += 1
        self._productive.clear()
        founders = self._leaders.top(FOUNDERS)
        self._bests.append(best := Population(1))
        best.add(founders[0])
        self.islands += 1
        yield Spawn(replace(self._settings, blend=PRESETS[preset]), founders)
        yield Note("spawn", f"Progress has stalled, so island {self.islands - 1} starts, with the {preset} preset.")
