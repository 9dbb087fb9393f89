"""How unlike two programs are, from 0 to 1."""

import functools
import math
import re
from collections.abc import Callable, Sequence, Set
from typing import Literal

from discover.records import Program

Kind = Literal["code", "text", "metric", "hybrid"]

_TOKEN = re.compile(r"[A-Za-z_]\w+|\d[\d.]+")
_NAMED = re.compile(r"^[ \t]*(?:import|from|def|class|fn|func|struct|#include|use)[ \t]+[<\"]?[\w.]+", re.MULTILINE)
_DOTTED_CALL = re.compile(r"\.\w+(?=\()")
_CONTROL = frozenset(("for", "while", "if", "else", "try", "with", "yield", "lambda", "match", "switch", "async"))


def jaccard(a: Set[object], b: Set[object]) -> float:
    shared = len(a & b)
    return 1 - shared / (len(a) + len(b) - shared) if a or b else 0.0


@functools.lru_cache(256)
def _features(text: str) -> tuple[frozenset[str], frozenset[str]]:
    """Its tokens, and its structure."""
    tokens = frozenset(_TOKEN.findall(text))
    return tokens, frozenset((*map(str.strip, _NAMED.findall(text)), *_DOTTED_CALL.findall(text), *_CONTROL & tokens))


@functools.lru_cache(4096)
def _parts(a: str, b: str) -> tuple[float, float, float]:
    (a_tokens, a_structure), (b_tokens, b_structure) = _features(a), _features(b)
    return jaccard(a_tokens, b_tokens), jaccard(a_structure, b_structure), abs(len(a) - len(b)) / max(len(a), len(b), 1)


def code_distance(a: Program, b: Program) -> float:
    tokens, structure, length = _parts(*_ordered(a, b))
    return 0.5 * tokens + 0.3 * structure + 0.2 * length


def text_distance(a: Program, b: Program) -> float:
    tokens, _, length = _parts(*_ordered(a, b))
    return 0.7 * tokens + 0.3 * length


@functools.lru_cache(64)
def _trigrams(text: str) -> frozenset[tuple[str, str, str]]:
    return frozenset(zip(text, text[1:], text[2:], strict=False))


@functools.lru_cache(256)
def _trigram_distance(a: str, b: str) -> float:
    return jaccard(_trigrams(a), _trigrams(b))


def trigram_distance(a: Program, b: Program) -> float:
    return _trigram_distance(*_ordered(a, b))


def _ordered(a: Program, b: Program) -> tuple[str, str]:
    """So that a pair is cached once."""
    return (a.text, b.text) if a.id < b.id else (b.text, a.text)


def scaled(values: Sequence[float]) -> list[float]:
    """From 0 to 1, or a half if all are equal."""
    low, high = min(values) / 2, max(values) / 2  # halved, since the span of two floats may overflow
    return [(value / 2 - low) / (high - low) if high > low else 0.5 for value in values]


def matrix(kind: Kind, programs: Sequence[Program]) -> list[list[float]]:
    """Between every two. Metrics are scaled among these programs."""
    if kind == "hybrid":
        rows = zip(matrix("code", programs), matrix("metric", programs), strict=True)
        return [[(code + metric) / 2 for code, metric in zip(*pair, strict=True)] for pair in rows]
    distance = _metric_distance(programs) if kind == "metric" else code_distance if kind == "code" else text_distance
    lower = [[distance(a, b) for b in programs[:i]] for i, a in enumerate(programs)]
    return [[*row, 0.0, *(later[i] for later in lower[i + 1 :])] for i, row in enumerate(lower)]


def _metric_distance(programs: Sequence[Program]) -> Callable[[Program, Program], float]:
    numbers = [program.evaluation.numbers for program in programs]
    names = [name for name in numbers[0] if all(name in other for other in numbers)]
    columns = [scaled([row[name] for row in numbers]) for name in names]
    points = {program.id: [column[i] for column in columns] for i, program in enumerate(programs)}
    return lambda a, b: math.dist(points[a.id], points[b.id]) / math.sqrt(len(names) or 1)
