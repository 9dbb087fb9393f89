"""A program's literals as knobs, each with a line search of its own that takes one result at a time."""

import functools
import math
import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from discover.edits.folders import editable
from discover.edits.literals import Kind, Literal, find_literals
from discover.records import Files
from discover.text import digest

MAX_KNOBS, MAX_JUMPS = 200, 20
FIRST_STEP = 0.3  # of a number's size
JUMP_PROMISE, REVIVAL = 0.05, 0.03  # of the largest effect that a knob has had
_NUMBER = re.compile(r"-?\d[\d._]*(?:[eE][-+]?\d+)?|\s+")

Key = tuple[str, int]  # a digest of the path and the line without its numbers, and the literal's rank among its like


@dataclass(frozen=True)
class Site:
    path: str
    literal: Literal

    @property
    def doubles(self) -> bool:
        return self.literal.kind is Kind.POWER_OF_TWO

    @property
    def whole(self) -> bool:
        return self.literal.kind is not Kind.FLOAT

    @functools.cached_property
    def prior(self) -> float:
        """Small integers are mostly indices and defaults. Moving a 0 or a 1 makes bugs that weak tests let by."""
        size = abs(self.literal.value)
        return 1 if not self.whole or self.doubles else 0.5 if size > 3 else 0.1 if size > 1 else 0

    def position(self, value: float) -> float:
        return math.log2(value) if self.doubles else value

    def value(self, position: float) -> float:
        if self.doubles:
            return int(2 ** min(max(round(position), 0), 62))
        if self.whole:
            return round(position) if self.literal.value < 0 else max(round(position), 0)
        return position

    def size(self, position: float) -> float:
        return 3 if self.doubles else max(abs(position), abs(self.literal.value)) or 1


def sites(files: Files) -> dict[Key, Site]:
    """A key outlasts edits to other lines, and to this line's numbers."""
    found = sorted(_keyed(files), key=lambda pair: -pair[1].prior)
    return {key: site for key, site in found[:MAX_KNOBS] if site.prior}


def _keyed(files: Files) -> Iterator[tuple[Key, Site]]:
    ranks: Counter[str] = Counter()
    for path in editable(files):
        text, end, line = files[path], -1, ""
        for literal in find_literals(text, path):
            if literal.start > end:
                start, end = text.rfind("\n", 0, literal.start) + 1, (text.find("\n", literal.end) + 1 or len(text)) - 1
                line = digest([path, shape(text[start : end + 1])])
            ranks[line] += 1
            yield (line, ranks[line]), Site(path, literal)


@functools.lru_cache(64)
def shape(text: str) -> str:
    return _NUMBER.sub("", text)


@dataclass
class Knob:
    """Brackets the best position, and then tries the top of the parabola through the bracket."""

    step: float
    promise: float | None = None  # the gain that its next trial may bring; None until it has been screened
    effect: float = 0.0  # the largest change of score that it has caused
    misses: int = 0  # trials in a row that changed nothing
    jumps: int = 0  # to far positions, since one last paid
    bracket: dict[float, float] = field(default_factory=dict)  # the change of score, by offset

    @staticmethod
    def new(site: Site, rng: random.Random) -> Knob:
        return Knob(rng.choice((-1, 1)) * FIRST_STEP * site.size(site.position(site.literal.value)))

    def inherited(self, site: Site) -> Knob:
        """Other code may have moved its best position a little."""
        least = FIRST_STEP / 3 * site.size(site.position(site.literal.value))
        promise = self.promise if self.promise is None else max(self.promise, REVIVAL * self.effect)
        return replace(self, step=math.copysign(max(abs(self.step), least), self.step), promise=promise, bracket={})

    @property
    def jump_promise(self) -> float:
        return JUMP_PROMISE * self.effect / (1 + self.jumps) ** 2 if self.jumps < MAX_JUMPS else 0

    def offset(self) -> float:
        if len(self.bracket) == 2:
            return self._vertex()[0]
        return -math.copysign(self.step, next(iter(self.bracket))) if self.bracket else self.step

    def _vertex(self) -> tuple[float, float]:
        """Its offset and its gain. Beside a failure, it is a short step towards that."""
        (a, low), (b, high) = sorted(self.bracket.items())
        if math.isinf(low) or math.isinf(high):
            return (a if math.isinf(low) else b) / 2, -max(low, high) / 4 if max(low, high) > -math.inf else 0
        curvature = (high / b - low / a) / (b - a)
        if not curvature < 0:
            return 0, 0
        top = -(high / b - curvature * b) / (2 * curvature)
        return top, -curvature * top * top

    def gained(self, offset: float, gain: float) -> None:
        self.effect, self.misses = max(self.effect, gain), 0
        if len(self.bracket) == 2:
            self.narrow(gain / 4)
        else:
            self.bracket, self.step, self.promise = {-offset: -gain}, 2 * offset, gain

    def lost(self, offset: float, change: float, usual: float) -> None:
        """`usual` is the effect of other knobs, for want of this one's."""
        self.effect = max(self.effect, -change if change > -math.inf else 0)
        if len(self.bracket) == 2:
            self.narrow(self._vertex()[1] / 8)
            return
        self.bracket[offset] = change
        if len(self.bracket) == 1:
            self.promise = -change / 2 if change > -math.inf else usual / 4
        else:
            self.promise = max(self._vertex()[1], self._depth() / 32)

    def flat(self, usual: float) -> None:
        """It goes the other way, and further, before it is given up."""
        self.misses += 1
        self.step, self.bracket = -2 * self.step, {}
        self.promise = usual / 8**self.misses if self.misses < 3 and not self.effect else 0

    def narrow(self, promise: float) -> None:
        width = min(map(abs, self.bracket), default=abs(self.step))
        self.step, self.promise, self.bracket = width / 4, max(promise, self._depth() / 64), {}

    def _depth(self) -> float:
        return min((-change for change in self.bracket.values() if -math.inf < change < 0), default=0)
