"""Dominance, layers and crowding, after NSGA-II (Deb and others, 2002). Every coordinate is maximised."""

import math
from collections.abc import Mapping, Sequence
from operator import ge

from discover.records import Program
from discover.search.distances import scaled

Point = tuple[float, ...]


def point(program: Program, objectives: Mapping[str, int]) -> Point:
    """A missing objective is the worst there is, in either direction."""
    numbers = program.evaluation.numbers
    return tuple(sign * numbers[name] if name in numbers else -math.inf for name, sign in objectives.items())


def dominates(a: Point, b: Point) -> bool:
    return a != b and all(map(ge, a, b, strict=True))


def layers(points: Sequence[Point]) -> list[list[int]]:
    """Indices, the undominated first."""
    found: list[list[int]] = []
    for i in sorted(range(len(points)), key=points.__getitem__, reverse=True):  # so none is dominated by a later one
        home = next((layer for layer in found if not any(dominates(points[j], points[i]) for j in layer)), None)
        found.append([i]) if home is None else home.append(i)
    return found


def crowding(points: Sequence[Point]) -> list[float]:
    """The room around each point of one layer. It is infinite at the ends."""
    room = [0.0] * len(points)
    for values in zip(*points, strict=True):
        if min(values) == max(values) or -math.inf in values:
            continue
        order, column = sorted(range(len(points)), key=values.__getitem__), scaled(values)
        room[order[0]] = room[order[-1]] = math.inf
        for before, i, after in zip(order, order[1:], order[2:], strict=False):
            room[i] += column[after] - column[before]
    return room


class Front:
    """The undominated programs. Past its size, the most crowded goes."""

    def __init__(self, objectives: Mapping[str, int], size: int) -> None:
        self._objectives, self._size = objectives, size
        self._members: dict[Point, Program] = {}  # of equals, the first stays

    @property
    def members(self) -> list[Program]:
        return list(self._members.values())

    def add(self, program: Program) -> bool:
        """Whether it has entered."""
        if program.score is None or not self._objectives:
            return False
        new = point(program, self._objectives)
        if new in self._members or any(dominates(old, new) for old in self._members):
            return False
        self._members = {old: member for old, member in self._members.items() if not dominates(new, old)}
        self._members[new] = program
        if len(points := list(self._members)) > self._size:
            del self._members[min(zip(crowding(points), points, strict=True))[1]]
        return True
