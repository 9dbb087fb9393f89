"""Tunes a program's numeric literals with CMA-ES (Hansen and Ostermeier, 2001).

Many literals are structure, such as an index or an exponent. So each is first moved alone. CMA-ES
gets the floats that changed the score, and the integers that raised it.
"""

import importlib
import math
import random
import sys
from collections import deque
from dataclasses import dataclass
from typing import Any, cast

from discover.edits.literals import Kind, Literal, find_literals, move_literals
from discover.operators.base import Draft, Operator, blind_draft
from discover.records import Job, Program

MAX_LITERALS = 100
SIGMAS = (0.15, 0.3, 0.05, 0.5)  # the first step size of each study in turn
PATIENCE = 12  # generations without a gain
MIN_GAIN = 1e-4  # relative

Steps = dict[Literal, float]


@dataclass(frozen=True)
class _Trial:
    steps: Steps
    tries_left: int = 0  # for a probe: this one, and then the other direction
    sampled: bool = False  # by CMA-ES


def _cmaes() -> Any:
    """It would load scipy.stats, a second for each island, for variants that are not used here."""
    hidden = "scipy" not in sys.modules
    sys.modules.setdefault("scipy", cast(Any, None))
    try:
        return importlib.import_module("cmaes")
    finally:
        if hidden:
            del sys.modules["scipy"]


class _Study:
    """The tuning of one program."""

    def __init__(self, parent: Program, literals: list[Literal], sigma: float, rng: random.Random) -> None:
        self.parent, self._literals, self._sigma, self._rng = parent, literals, sigma, rng
        self._probes = deque(_Trial(self._probe(literal), tries_left=2) for literal in literals)
        self._unscreened = len(literals)
        self._live: list[Literal] = []
        self._cma: Any = None
        self._generation: list[tuple[Any, float]] = []
        self._best, self._stalled = -math.inf, 0
        self.done = False

    def __getstate__(self) -> dict[str, Any]:
        """CMA's own pickle would leave out its generator."""
        return vars(self) | {"_cma": self._cma and (type(self._cma), vars(self._cma))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if state["_cma"]:
            self._cma = object.__new__(state["_cma"][0])
            vars(self._cma).update(state["_cma"][1])

    def _probe(self, literal: Literal) -> Steps:
        size = self._sigma if literal.kind is Kind.FLOAT else 0.4
        return {literal: self._rng.choice((-1, 1)) * size * self._rng.uniform(0.7, 1.5)}

    def ask(self) -> _Trial:
        if self._cma:
            return _Trial(dict(zip(self._live, self._cma.ask().tolist(), strict=False)), sampled=True)
        # While the last probes are out, one more is as good a use of the slot as any.
        return self._probes.popleft() if self._probes else _Trial(self._probe(self._rng.choice(self._literals)))

    def tell(self, trial: _Trial, score: float | None) -> None:
        if trial.sampled:
            self._learn(trial, -math.inf if score is None else score)
        elif trial.tries_left:
            self._screen(trial, score)

    def _screen(self, trial: _Trial, score: float | None) -> None:
        [(literal, step)] = trial.steps.items()
        before = -math.inf if self.parent.score is None else self.parent.score
        matters = score is not None and (score != before if literal.kind is Kind.FLOAT else score > before)
        if not matters and trial.tries_left > 1:
            self._probes.append(_Trial({literal: -step}, tries_left=1))
            return
        self._live += [literal] * matters
        self._unscreened -= 1
        if not self._unscreened:
            self._start()

    def _start(self) -> None:
        import numpy as np

        self.done = not self._live
        self._cma = _cmaes().CMA(np.zeros(max(len(self._live), 2)), self._sigma, seed=self._rng.getrandbits(32))

    def _learn(self, trial: _Trial, score: float) -> None:
        import numpy as np

        point = np.zeros(self._cma.dim)
        point[: len(trial.steps)] = list(trial.steps.values())
        self._generation.append((point, min(-score, 1e300)))
        if score > self._best:
            gained = self._best == -math.inf or score - self._best > MIN_GAIN * abs(self._best)
            self._best, self._stalled = (score, 0) if gained else (self._best, self._stalled)
        if len(self._generation) == self._cma.population_size and not self.done:
            self._cma.tell(self._generation)
            self._generation, self._stalled = [], self._stalled + 1
            self.done = self._stalled > PATIENCE or self._cma.should_stop()


class Tune(Operator):
    """Stays with one parent until its study ends, and then takes the one on offer."""

    def __init__(self, entry: str, rng: random.Random) -> None:
        super().__init__(entry, rng)
        self._study: _Study | None = None
        self._studies = 0
        self._open: dict[int, tuple[_Study, _Trial]] = {}

    def propose(self, ticket: int, job: Job) -> Draft | None:
        if self._study is None or self._study.done:
            self._study = self._begin(job.parent) if job.parent else None
        if not (study := self._study):
            return None
        trial = study.ask()
        self._open[ticket] = study, trial
        child = move_literals(study.parent.files[self.entry], trial.steps)
        return blind_draft("tune", (study.parent,), {self.entry: child})

    def tell(self, child: Program) -> None:
        study, trial = self._open.pop(child.id)
        study.tell(trial, (child.twin or child).score)

    def _begin(self, parent: Program) -> _Study | None:
        if not (literals := find_literals(parent.files[self.entry], self.entry)):
            return None
        sigma = SIGMAS[self._studies % len(SIGMAS)]
        self._studies += 1
        return _Study(parent, self.rng.sample(literals, min(len(literals), MAX_LITERALS)), sigma, self.rng)
