"""Bandits that share out proposals. A pull counts as it is made, so those in flight spread over the arms."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass
class _Island:
    visits: int = 0
    weight: float = 0.0  # the decayed count of outcomes
    reward: float = 0.0


class IslandUCB:
    """AdaEvolve's: UCB on decayed rewards."""

    def __init__(self, decay: float, exploration: float, min_visits: int) -> None:
        self._decay, self._exploration, self._min_visits = decay, exploration, min_visits
        self._arms: dict[int, _Island] = defaultdict(_Island)

    def choose(self, islands: int, rng: random.Random) -> int:
        fresh = [island for island in range(islands) if self._arms[island].visits < self._min_visits]
        return rng.choice(fresh) if fresh else max(range(islands), key=self.value)

    def value(self, island: int) -> float:
        arm, total = self._arms[island], sum(arm.visits for arm in self._arms.values())
        mean = arm.reward / arm.weight if arm.weight else 0.0
        return mean + self._exploration * math.sqrt(math.log(total + 1) / arm.visits)

    def visit(self, island: int) -> None:
        self._arms[island].visits += 1

    def reward(self, island: int, reward: float) -> None:
        arm = self._arms[island]
        arm.weight, arm.reward = self._decay * arm.weight + 1, self._decay * arm.reward + reward


@dataclass
class _Model:
    submitted: int = 0
    gains: float = 0.0  # S
    weight: float = 0.0  # D
    costed: int = 0
    cost_usd: float = 0.0


class ModelBandit:
    """ShinkaEvolve's: UCB on exponential gains, blended with cheapness. Arms go by name, so the pool may change."""

    DECAY, GREED, MAX_GAIN = 0.95, 0.8, 50  # a larger gain would overflow, and counts no more once it has decayed

    def __init__(self, cost_weight: float) -> None:
        self._cost_weight = cost_weight
        self._arms: dict[str, _Model] = defaultdict(_Model)
        self._largest = 0.0  # M

    def choose(self, models: Sequence[str], rng: random.Random) -> str:
        if untried := [model for model in models if not self._arms[model].submitted]:
            return rng.choice(untried)
        values = self.values(models)
        winner = max(values, key=values.__getitem__)
        others = [model for model in models if model != winner]
        return winner if rng.random() < self.GREED or not others else rng.choice(others)

    def values(self, models: Sequence[str]) -> dict[str, float]:
        arms = {model: self._arms[model] for model in models}
        spread = 2 * math.log(max(sum(arm.submitted for arm in arms.values()), 2))
        means = {model: arm.cost_usd / arm.costed for model, arm in arms.items() if arm.costed}
        span = max(means.values(), default=0) - min(means.values(), default=0)
        costs = {m: max(mean - 0.1 * span * math.sqrt(spread / arms[m].costed), 1e-7) for m, mean in means.items()}
        cheapest = min(costs.values(), default=1.0)

        def value(model: str, arm: _Model) -> float:
            mean = arm.gains / (arm.weight * self._largest) if arm.weight * self._largest else 0.0
            thrift = cheapest / costs.get(model, cheapest)  # an unknown price is hoped to be low
            return (1 - self._cost_weight) * (mean + math.sqrt(spread / arm.submitted)) + self._cost_weight * thrift

        return {model: value(model, arm) for model, arm in arms.items()}

    def submit(self, model: str) -> None:
        self._arms[model].submitted += 1

    def reward(self, model: str, gain: float, cost_usd: float | None) -> None:
        arm, grown = self._arms[model], math.expm1(min(gain, self.MAX_GAIN))
        arm.gains, arm.weight = arm.gains + grown, arm.weight + 1
        arm.costed, arm.cost_usd = arm.costed + (cost_usd is not None), arm.cost_usd + (cost_usd or 0)
        for other in self._arms.values():
            other.gains, other.weight = self._shrunk(other.gains), self.DECAY * other.weight
        means = (other.gains / other.weight for other in self._arms.values() if other.weight)
        self._largest = max(self._shrunk(max(self._largest, grown)), *means)

    def _shrunk(self, value: float) -> float:
        return self.DECAY * value / (1 + (1 - self.DECAY) * value)
