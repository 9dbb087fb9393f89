"""Eight simulated problems. A program names an approach and a list of stages, some of which take numbers.

Each seed draws a new landscape of its kind. Scores are scaled so that the first program has 0, and 1 is about the best.
"""

import ast
import functools
import itertools
import math
import random
import re
from dataclasses import dataclass

APPROACHES = ("greedy", "annealing", "lattice", "spectral", "branching", "relaxation")
STAGES = tuple(
    f"{verb}_{noun}"
    for verb in ("merge", "prune", "smooth", "swap", "split", "cache")
    for noun in ("edges", "cells", "pairs", "runs", "tails")
)
PADDING = (
    '\nNOTES = """\n' + "Fixed code would stand here, and be paid for in every prompt.\n" * 15 + '"""\n'
)  # quicker to parse than code


@dataclass(frozen=True)
class Model:
    price: float  # dollars for a million tokens in; output costs eight times that
    skill: float  # the chance that an idea, or a change of a number, is an informed one
    bugs: float
    reach: float = 1.0  # the share of the stages that it can think of


PLAIN = {"plain": Model(1.25, 0.3, 0.15)}


@dataclass(frozen=True)
class Kind:
    numbers: float  # how much of a stage's worth depends on its numbers
    useful: float = 0.5  # the share of stages that help
    interplay: float = 0.0  # between pairs of stages
    ripples: float = 0.0  # local optima in the numbers
    coupling: float = 0.0  # between a stage's numbers
    spread: float = 0.1  # of the approaches' ceilings
    trap: float = 0.0  # how much lower an approach starts, the higher its ceiling
    chain: int = 0  # stages that pay only in order
    sizes: bool = False  # its numbers are powers of two
    noise: float = 0.0
    models: tuple[tuple[str, Model], ...] = tuple(PLAIN.items())


TUNING = {
    "rugged": Kind(0.7, interplay=0.6, ripples=0.4),
    "valley": Kind(
        0.9,
        useful=0.3,
        coupling=0.9,
        noise=0.003,
        models=(("small", Model(0.25, 0.2, 0.2)), ("large", Model(2.5, 0.4, 0.1))),
    ),
    "forks": Kind(0.3, spread=0.5, trap=0.1, models=(("brittle", Model(1.25, 0.3, 0.4)),)),
    "assembly": Kind(
        0.0, useful=0.6, interplay=0.2, models=(("good", Model(0.5, 0.3, 0.15)), ("dear", Model(3, 0.25, 0.15)))
    ),
}
HELD_OUT = {
    "deceptive": Kind(0.4, spread=0.6, trap=0.5),
    "noisy": Kind(0.6, sizes=True, noise=0.03),
    "gated": Kind(0.1, useful=0.15, chain=12),
    "priced": Kind(0.4, models=(("cheap", Model(0.1, 0.15, 0.25, reach=0.6)), ("strong", Model(2, 0.5, 0.05)))),
}
KINDS = TUNING | HELD_OUT


@dataclass(frozen=True)
class Design:
    approach: str
    stages: tuple[tuple[str, tuple[float, ...]], ...] = ()

    @property
    def block(self) -> str:
        calls = "".join(
            f"    state = {name}({', '.join(['state', *map(repr, numbers)])})\n" for name, numbers in self.stages
        )
        return f"def solve(problem):\n    state = {self.approach}(problem)\n{calls}    return state\n"

    @property
    def text(self) -> str:
        return f"# EVOLVE-BLOCK-START\n{self.block}# EVOLVE-BLOCK-END\n{PADDING}"


_CALL = re.compile(r"^    state = (\w+)\((?:state|problem),? ?([^)\n]*)\)?", re.MULTILINE)


def read(text: str) -> Design:
    """Leniently, as a model would."""
    (approach, _), *calls = _CALL.findall(text)
    return Design(
        approach, tuple((name, tuple(map(_number, re.findall(r"[-\d.e+]+", given)))) for name, given in calls)
    )


def _number(text: str) -> float:
    return int(text) if text.isdigit() else float(text)


class Problem:
    def __init__(self, name: str, seed: int) -> None:
        self.kind = kind = KINDS[name]
        self.seed, rng = Design(APPROACHES[0]), random.Random(f"{name}:{seed}")
        self.arity = {
            stage: rng.choice((1, 2, 2, 3) if kind.coupling else (0, 1, 1, 2)) * (kind.numbers > 0) for stage in STAGES
        }
        self.chain = rng.sample(STAGES, kind.chain)
        shared = {s: rng.expovariate(1) * (1 if rng.random() < kind.useful else -0.5) for s in STAGES}
        self._worth = {a: {s: shared[s] * rng.choice((1, 1, 1, 0.5, -0.3)) for s in STAGES} for a in APPROACHES}
        self._pairs = {
            frozenset(rng.sample(STAGES, 2)): rng.gauss(0, kind.interplay) for _ in range(90 * bool(kind.interplay))
        }
        self._ceiling = {a: 1 + kind.spread * rng.uniform(-1, 1) for a in APPROACHES} | {
            APPROACHES[0]: 1 - kind.spread / 2
        }
        centres = {s: [rng.gauss(0, 0.8) for _ in range(self.arity[s])] for s in STAGES}
        self._best = {(a, s): [c + rng.gauss(0, 0.2) for c in centres[s]] for a in APPROACHES for s in STAGES}
        self._total = {a: sum(max(w, 0) for w in self._worth[a].values()) + 2 * kind.chain for a in APPROACHES}
        self.favourites = rng.sample(STAGES, len(STAGES))  # a model thinks of the first most often
        self._top = max(self._start(a) + self._ceiling[a] for a in APPROACHES) - self._start(APPROACHES[0])

    def _start(self, approach: str) -> float:
        return -self.kind.trap * max(self._ceiling[approach] - self._ceiling[APPROACHES[0]], 0)

    def number(self, position: float) -> float:
        """Numbers are positive, and matter on a logarithmic scale."""
        return 2 ** max(round(6 + 2 * position), 2) if self.kind.sizes else round(math.exp(position), 3)

    def position(self, number: float) -> float:
        return -9 if number <= 0 else (math.log2(number) - 6) / 2 if self.kind.sizes else math.log(number)

    def best_positions(self, approach: str, stage: str) -> list[float]:
        return self._best[approach, stage]

    def _fit(self, approach: str, stage: str, numbers: tuple[float, ...]) -> float:
        """From 0 to 1."""
        errors = [self.position(n) - best for n, best in zip(numbers, self._best[approach, stage], strict=False)]
        loss = sum(e * e + self.kind.ripples * (1 - math.cos(9 * e)) for e in errors)
        loss += 10 * self.kind.coupling * sum((a - b) ** 2 for a, b in itertools.pairwise(errors))
        return 1 / (1 + 2 * loss)

    @functools.lru_cache(4096)  # noqa: B019
    def value(self, design: Design, tuned: bool = False) -> float:
        """The true score. A stage that is there twice counts once, and every stage costs a little."""
        kind, stages, total = self.kind, dict(design.stages), -0.03 * len(design.stages)
        reached = next((i for i, stage in enumerate(self.chain) if stage not in stages), len(self.chain))
        for stage, numbers in stages.items():
            worth = self._worth[design.approach][stage]
            if stage in self.chain:
                worth = 2 if self.chain.index(stage) < reached else 0
            misfit = 0 if tuned else 1 - self._fit(design.approach, stage, numbers)
            total += worth - 1.3 * kind.numbers * misfit * abs(worth)  # with bad numbers, a good idea can do harm
        total += sum(effect for pair, effect in self._pairs.items() if pair <= stages.keys())
        share = total / self._total[design.approach]
        return (self._start(design.approach) + self._ceiling[design.approach] * share) / self._top

    def fault(self, text: str) -> str | None:
        try:
            ast.parse(text.partition("# EVOLVE-BLOCK-END")[0])
            design = read(text)
        except (SyntaxError, ValueError) as error:
            return f"{type(error).__name__}: {error}"
        if not re.fullmatch(
            r"def solve\(problem\):\n(    state = \w+\([\w ,.+-]+\)\n|    #.*\n)+    return state\n",
            text.split("# EVOLVE-BLOCK")[1][7:],
        ):
            return "TypeError: solve returned no state"
        unknown = ({design.approach} - {*APPROACHES}) | (dict(design.stages).keys() - {*STAGES})
        return f"NameError: name '{min(unknown)}' is not defined" if unknown else None
