"""The numbers in a program's editable code, and how to move them without touching anything else."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from discover.edits.syntax import editable_code

_NUMBER = re.compile(
    r"""(?:(?<![\w.])|(?<=\.\.))
    (?P<digits>(?>\d+(?:_\d+)*)(?:\.(?!\.)\d*)?(?:[eE][-+]?\d+)? | \.\d+(?:[eE][-+]?\d+)?)
    (?=(?:[fFlLuU]{1,3}|_?[fiu](?:8|16|32|64|size))?(?!\w|\.[^.]))""",  # a type suffix stays as it is
    re.VERBOSE | re.ASCII,
)
_SIGN = re.compile(r"[(\[{,=:]\s*-$")
_MAX_DIGITS = 30


class Kind(Enum):
    FLOAT = auto()
    INTEGER = auto()
    POWER_OF_TWO = auto()


@dataclass(frozen=True)
class Literal:
    start: int
    end: int
    value: float
    kind: Kind

    def moved(self, step: float) -> float:
        """The value `step` units away. A unit is a float's own size, a doubling, or at least a count of 2."""
        match self.kind:
            case Kind.FLOAT:
                return float(f"{self.value + step * (abs(self.value) or 0.5):.12g}")
            case Kind.POWER_OF_TWO:
                return int(self.value * 2.0 ** max(-math.log2(self.value), min(round(2 * step), 4)))
            case Kind.INTEGER:
                moved = self.value + round(step * max(abs(self.value), 2))
                return moved if self.value < 0 else max(moved, 0)


def find_literals(program: str, filename: str) -> list[Literal]:
    code, literals = editable_code(program, filename), []
    for found in _NUMBER.finditer(code):
        digits, (start, end) = found["digits"], found.span()
        if len(digits) > _MAX_DIGITS or not abs(float(digits)) < 1e100 or re.fullmatch(r"0\d+", digits):
            continue
        start -= bool(_SIGN.search(code[max(start - 80, 0) : start]))
        if re.search("[.eE]", digits):
            literals.append(Literal(start, end, float(code[start:end]), Kind.FLOAT))
        else:
            value = int(code[start:end])
            doubles = value >= 4 and value.bit_count() == 1
            literals.append(Literal(start, end, value, Kind.POWER_OF_TWO if doubles else Kind.INTEGER))
    return literals


def move_literals(program: str, steps: Mapping[Literal, float]) -> str:
    return set_literals(program, {literal: literal.moved(step) for literal, step in steps.items()})


def set_literals(program: str, values: Mapping[Literal, float]) -> str:
    pieces, position = [], 0
    for literal in sorted(values, key=lambda literal: literal.start):
        if (value := values[literal]) != literal.value:
            fuses = value < 0 and program[literal.start - 1 : literal.start] == "-"  # C reads x--1 as a decrement
            pieces += [program[position : literal.start], " " * fuses + repr(value)]
            position = literal.end
    return "".join(pieces) + program[position:]
