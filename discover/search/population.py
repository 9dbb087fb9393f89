"""Bounded populations."""

import bisect
import random
from collections import deque
from collections.abc import Iterable

from discover.records import Program
from discover.search.base import Policy


def rank(program: Program) -> tuple[bool, float, int, int]:
    """Best first, and any score before a failure. Ties go to the shorter, against bloat, and then to the newer."""
    return program.score is None, -(program.score or 0), sum(map(len, program.files.values())), -program.id


def fitness(program: Program) -> float:
    """Of a program that is known to have a score, or that is alone."""
    return program.score or 0.0


def distinct(programs: Iterable[Program | None], excluding: Program | None = None) -> tuple[Program, ...]:
    """Those with a score, each once, in order."""
    found = {program.id: program for program in programs if program and program.score is not None}
    return tuple(program for program in found.values() if not excluding or program.id != excluding.id)


class Population:
    """Keeps its fittest. A failed program is kept only while there is nothing else to build on."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.members: list[Program] = []  # best first

    @property
    def best(self) -> Program | None:
        return self.members[0] if self.members else None

    @property
    def best_score(self) -> float | None:
        return self.members[0].score if self.members else None

    @property
    def cutoff(self) -> float | None:
        """The lowest score that it holds, once it is full."""
        return self.members[-1].score if len(self.members) == self._size else None

    def beaten_by(self, program: Program) -> bool:
        return program.score is not None and (self.best_score is None or program.score > self.best_score)

    def add(self, program: Program) -> None:
        if not program.files or any(member.id == program.id for member in self.members):
            return
        bisect.insort(self.members, program, key=rank)
        del self.members[self._size :]
        self.members = [member for member in self.members if member.score is not None] or self.members[:1]

    def top(self, count: int, excluding: Program | None = None) -> tuple[Program, ...]:
        return distinct(self.members[: count + 1], excluding)[:count]


class Pool:
    """The fittest and the latest."""

    def __init__(self, fittest: int, latest: int) -> None:
        self.fittest = Population(fittest)
        self.latest: deque[Program] = deque(maxlen=latest)

    def add(self, program: Program) -> None:
        self.fittest.add(program)
        if program.score is not None and all(member.id != program.id for member in self.latest):
            self.latest.append(program)

    @property
    def members(self) -> list[Program]:
        return list(distinct([*self.fittest.members, *self.latest])) or self.fittest.members


def reaching(members: list[Program], cutoff: float | None) -> list[Program]:
    """Those that are in a larger population with this cutoff, or else the first, which is the best."""
    return [member for member in members if cutoff is None or fitness(member) >= cutoff] or members[:1]


def tournament(members: list[Program], size: int, rng: random.Random) -> Program | None:
    return min((members[rng.randrange(len(members))] for _ in range(size)), key=rank) if members else None


def some(members: Iterable[Program], count: int, rng: random.Random, excluding: Program | None) -> tuple[Program, ...]:
    """Up to `count` at random."""
    others = distinct(members, excluding)
    return tuple(rng.sample(others, min(count, len(others))))


class Elitist(Policy):
    """The keeping half of a policy that admits children, seeds and migrants alike."""

    def __init__(self, size: int) -> None:
        self.population = Population(size)

    def receive(self, program: Program) -> None:
        self.population.add(program)
