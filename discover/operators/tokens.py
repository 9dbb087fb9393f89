"""Mutations of single tokens and lines, for any language."""

import random
import re
from collections.abc import Callable
from dataclasses import replace

from discover.edits.blocks import layout, split_lines
from discover.edits.literals import Kind, find_literals, move_literals
from discover.edits.syntax import editable_code

Mutation = Callable[[str, str, random.Random], str | None]  # (program, filename, rng) to a child, if it applies

_FAMILIES = (
    *(("+", "-"), ("*", "/"), ("+=", "-="), ("*=", "/="), ("<", "<=", ">", ">="), ("==", "!="), ("<<", ">>")),
    *(("&&", "||"), ("and", "or"), ("True", "False"), ("true", "false"), ("any", "all")),
    *(("min", "max"), ("minimum", "maximum"), ("argmin", "argmax"), ("sin", "cos"), ("floor", "ceil")),
)
_KIN = {token: [other for other in family if other != token] for family in _FAMILIES for token in family}
_TOKEN = re.compile(r"[\d.]+[eE][-+]\d+|\w+|[-+*/<>=!&|]+")


def swap_token(program: str, filename: str, rng: random.Random) -> str | None:
    if not (tokens := [found for found in _TOKEN.finditer(editable_code(program, filename)) if found[0] in _KIN]):
        return None
    token = rng.choice(tokens)
    return program[: token.start()] + rng.choice(_KIN[token[0]]) + program[token.end() :]


def nudge_number(program: str, filename: str, rng: random.Random) -> str | None:
    if not (literals := find_literals(program, filename)):
        return None
    literal = rng.choice(literals)
    if literal.kind is Kind.FLOAT:
        return move_literals(program, {literal: rng.gauss(0, 10 ** rng.uniform(-2, 0))})
    count = rng.choice((-2, -1, -1, 1, 1, 2))
    return move_literals(program, {replace(literal, kind=Kind.INTEGER): count / max(abs(literal.value), 2)})


def move_line(program: str, filename: str, rng: random.Random) -> str | None:
    """Delete a line of code, repeat it, or swap it with the next."""
    code, (start, end) = editable_code(program, filename), rng.choice(layout(program).spans)
    lines = split_lines(program[start:end])
    offsets = [found.start() for found in re.finditer(r"[^\n]*\n", program[start:end])]
    filled = [i for i, at in enumerate(offsets) if code[start + at : start + at + len(lines[i])].strip("\0 \t\n")]
    if not filled:
        return None
    i = rng.choice(filled)
    pair = lines[i : min(i + 2, len(offsets))]
    lines[i : i + len(pair)] = rng.choice((pair[1:], [pair[0], *pair], pair[::-1]))
    return program[:start] + "".join(lines) + program[end:]
