"""Minimises a black box with many basins. Each case is moved, turned and raised in secret, so no constant can win."""

import math
import queue
import secrets
import statistics
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from discover.bench import pictures
from discover.bench.data import GENERATED
from discover.bench.records import scored
from discover.bench.subject import Serve, Subject
from discover.evaluate.answers import parts, real_array
from discover.evaluate.result import Invalid

BOUNDS = (-5.0, 5.0)
LOWEST = complex(-1.70408284, 0.67750781)  # of `landscape`, over the whole plane
FOUND = 1e-3  # a smaller gap counts as a success
Point = list[float]


def landscape(z: Any) -> Any:
    return np.sin(z.real) * np.cos(z.imag) + np.sin(z.real * z.imag) + abs(z) ** 2 / 20


@dataclass(frozen=True)
class Case:
    best: complex
    turn: complex
    level: float  # its lowest value

    def gap(self, z: Any) -> Any:
        return np.maximum(landscape(LOWEST + (z - self.best) * self.turn) - landscape(LOWEST), 0)


def make_cases(count: int, draw: int) -> list[Case]:
    rows = np.random.default_rng(draw).uniform([-4, -4, 0, -10], [4, 4, math.tau, 10], (count, 4)).tolist()
    return [Case(complex(x, y), complex(math.cos(angle), math.sin(angle)), level) for x, y, angle, level in rows]


def call(load: Callable[[], Serve], cases: int, budget: int) -> dict[str, Any]:
    with Subject(lambda: _Search(load(), budget)) as subject:
        made = make_cases(cases, draw := secrets.randbits(128))
        return {"draw": draw, "points": [_searched(subject, case, budget) for case in made]}


def _searched(subject: Subject, case: Case, budget: int) -> Point:
    value = None
    for _ in range(budget + 1):
        match subject.ask(value):
            case {"at": at}:
                value = float(case.level + case.gap(complex(*real_array(at, (2,), "The arguments of f"))))
            case {"result": result}:
                return list(real_array(parts(result, "x", "y", "value", needed=2), (2,), "x and y").tolist())
            case _:
                raise Invalid("The program wrote to the channel that carries its calls of f.")
    raise Invalid(f"It called f more than {budget} times in one case.")


class _Search:
    """In the candidate's process. The search runs in a thread, so that its calls of f can leave as replies."""

    def __init__(self, search: Serve, budget: int) -> None:
        self._search, self._budget = search, budget
        self._values: queue.SimpleQueue[float] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._turn = threading.Lock()  # so that a search with threads of its own gets the right values

    def __call__(self, value: float | None) -> Any:
        """Answers the last call of f or, with None, begins a case."""
        if value is None:
            threading.Thread(target=self._run).start()
        else:
            self._values.put(value)
        if isinstance(reply := self._replies.get(), BaseException):
            raise reply
        return reply

    def _f(self, x: float, y: float) -> float:
        with self._turn:
            self._replies.put({"at": [x, y]})
            return self._values.get()

    def _run(self) -> None:
        try:
            self._replies.put({"result": self._search(self._f, BOUNDS, self._budget)})
        except BaseException as error:  # raised again where it is reported
            self._replies.put(error)


def score(answer: Any, cases: int, budget: int) -> dict[str, Any]:
    made = make_cases(cases, answer["draw"])
    gaps = [float(case.gap(complex(*point))) for case, point in zip(made, answer["points"], strict=True)]
    quality, found = statistics.fmean(1 / (1 + gap) for gap in gaps), sum(gap < FOUND for gap in gaps)
    note = f"It came within {FOUND} of the minimum in {found} of {cases} cases. The largest gap is {max(gaps):.3g}."
    metrics = {"quality": quality, "median_gap": statistics.median(gaps), "success_rate": found / cases}
    return scored(quality, note, **metrics, workload=GENERATED)


def draw(answer: Any, axes: Any, cases: int, budget: int) -> None:
    made, side = make_cases(cases, answer["draw"]), np.linspace(-8, 8, 300)
    ends = np.array([LOWEST + (complex(*p) - c.best) * c.turn for c, p in zip(made, answer["points"], strict=True)])
    axes.contourf(side, side, landscape(side + 1j * side[:, None]), 20, cmap="Blues")
    axes.plot(ends.real, ends.imag, "x", color=pictures.ACCENT)
    axes.set(aspect="equal", xlim=(-8, 8), ylim=(-8, 8), title="Each case's answer, moved back")
