"""A MAP-Elites grid (Mouret and Clune, 2015) whose bins follow the range of its members."""

import functools
from collections.abc import Mapping, Sequence
from statistics import fmean

from discover.records import Program
from discover.search.distances import scaled
from discover.search.population import fitness, rank

BUILT_IN = ("complexity", "diversity", "score")
REFERENCES = 20  # programs that diversity is measured against, chosen anew after as many arrivals

Cell = tuple[int, ...]


@functools.lru_cache(1024)
def _outline(text: str) -> tuple[int, int, int]:
    """Its characters, its lines, and a bit for each kind of character."""
    return len(text), text.count("\n"), sum(1 << code for code in {ord(character) % 1024 for character in set(text)})


def unlikeness(a: Program, b: Program) -> float:
    (a_chars, a_lines, a_kinds), (b_chars, b_lines, b_kinds) = _outline(a.text), _outline(b.text)
    return 0.1 * abs(a_chars - b_chars) + 10 * abs(a_lines - b_lines) + 0.5 * (a_kinds ^ b_kinds).bit_count()


def farthest_first(programs: Sequence[Program], count: int) -> list[Program]:
    chosen, gaps = [programs[0]], [unlikeness(programs[0], program) for program in programs]
    while len(chosen) < count and max(gaps) > 0:
        chosen.append(latest := programs[gaps.index(max(gaps))])
        gaps = [gap and min(gap, unlikeness(latest, program)) for gap, program in zip(gaps, programs, strict=True)]
    return chosen


class Grid:
    """Cells are worked out from the raw values after each change, so none goes stale as the ranges move."""

    def __init__(self, bins: Mapping[str, int], size: int) -> None:
        self._bins, self._size = bins, size
        self.members: list[Program] = []  # best first
        self.features: dict[int, dict[str, float]] = {}  # by id
        self.cells: dict[int, Cell] = {}
        self.owners: dict[Cell, Program] = {}
        self._references: list[Program] = []
        self._arrivals = 0

    def add(self, program: Program) -> None:
        """A fitter program expels its cell's owner. A weaker one stays, with no cell of its own."""
        if program.score is None or program.id in self.features:
            return
        owned = {owner.id for owner in self.owners.values()}
        self.members = sorted([*self.members, program], key=rank)
        self._measure(program)
        self._bin()
        if self.owners[cell := self.cells[program.id]] is program:
            rivals = [m for m in self.members if m.id in owned and self.cells[m.id] == cell]
            self._drop(next((rival for rival in rivals if fitness(rival) < fitness(program)), None))
        if len(self.members) > self._size:
            exposed = [member for member in reversed(self.members[1:]) if member is not program] or [program]
            self._drop(next((m for m in exposed if self.owners[self.cells[m.id]] is not m), exposed[0]))

    def _drop(self, program: Program | None) -> None:
        if program:
            self.members = [member for member in self.members if member is not program]
            del self.features[program.id]
            self._bin()

    def _measure(self, program: Program) -> None:
        self._arrivals += 1
        renewed = "diversity" in self._bins and (self._arrivals <= REFERENCES or self._arrivals % REFERENCES == 0)
        if renewed:
            self._references = farthest_first(self.members, REFERENCES)
        for member in self.members if renewed else [program]:
            self.features[member.id] = {name: self._value(member, name) for name in self._bins}

    def _value(self, program: Program, name: str) -> float:
        if name in (numbers := program.evaluation.numbers):
            return numbers[name]
        if name == "diversity":
            return fmean([unlikeness(program, other) for other in self._references])
        return len(program.text) if name == "complexity" else fitness(program)

    def _bin(self) -> None:
        columns = [
            [min(int(count * share), count - 1) for share in scaled([row[name] for row in self.features.values()])]
            for name, count in self._bins.items()
        ]
        self.cells = dict(zip(self.features, zip(*columns, strict=True), strict=True))
        self.owners = {self.cells[member.id]: member for member in reversed(self.members)}
