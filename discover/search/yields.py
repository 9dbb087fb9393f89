"""Thompson sampling of gain per call, and of gain per dollar. Gains are in units of a usual one."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

PRIOR, WEIGHT = 0.3, 3  # a call is hoped to bring this much, as firmly as if that had been seen in so many gains
MAX_UNITS = 20  # so that one leap does not decide everything


@dataclass
class Yield:
    """A Gamma posterior of gain per call, which forgets. A call counts as it is made, so those in flight spread."""

    decay: float = 0.95
    gained: float = 0.0
    spent: float = 0.0

    def spend(self) -> None:
        self.gained, self.spent = self.decay * self.gained, self.decay * self.spent + 1

    def _posterior(self, unit: float, prior: float) -> tuple[float, float]:
        return WEIGHT + min(self.gained / unit, MAX_UNITS), 1 / (WEIGHT / prior + self.spent)

    def mean(self, unit: float) -> float:
        return math.prod(self._posterior(unit, PRIOR))

    def sample(self, rng: random.Random, unit: float, prior: float) -> float:
        return rng.gammavariate(*self._posterior(unit, prior))


class Purse:
    """Chooses among models, and learns their prices from their calls. One with no price counts as the cheapest."""

    def __init__(self, models: Sequence[str], rng: random.Random) -> None:
        self._rng, self._yields = rng, {model: Yield(decay=1) for model in models}
        self._prices: dict[str, float] = {}

    def charge(self, model: str, cost_usd: float | None) -> None:
        if cost_usd:
            self._prices[model] = 0.8 * self._prices.get(model, cost_usd) + 0.2 * cost_usd

    def credit(self, model: str, gain: float) -> None:
        """It forgets only as gains come, so a cheap model that brings none in the end gives way to a dear one."""
        for name, gains in self._yields.items():
            gains.gained, gains.spent = 0.98 * gains.gained + gain * (name == model), 0.98 * gains.spent

    def _price(self, model: str) -> float:
        """As a multiple of the lowest."""
        lowest = min(self._prices.values(), default=1)
        return self._prices.get(model, lowest) / lowest

    def dearest(self) -> str:
        return self._spend(max(self._yields, key=self._price))

    def cheaper_than(self, model: str) -> str | None:
        """The cheapest, if it costs under half as much."""
        cheapest = min(self._yields, key=self._price)
        return cheapest if 2 * self._price(cheapest) < self._price(model) else None

    def choose(self, unit: float) -> str:
        """Until it shows otherwise, a model's gains are taken to grow as the root of its price."""

        def per_dollar(model: str) -> tuple[bool, float]:
            price, gains = self._price(model), self._yields[model]
            return not gains.spent, gains.sample(self._rng, unit or 1, PRIOR * math.sqrt(price)) / price

        return self._spend(max(self._yields, key=per_dollar))

    def _spend(self, model: str) -> str:
        self._yields[model].spend()
        return model
