"""The tuning of one program in a few dozen evaluations: each goes to the knob that promises most."""

import math
import random
from dataclasses import dataclass

from discover.edits.literals import Literal, set_literals
from discover.operators.knobs import Key, Knob, Site, sites
from discover.records import Files, Program, gap

SLOWER, SLOW_SECONDS = 3, 1  # a knob is left alone once it has slowed the evaluation by this factor, to over this time

Positions = dict[Key, float]


@dataclass(frozen=True)
class Trial:
    base: Program
    level: float
    positions: Positions  # of all knobs
    moves: Positions  # of those that differ from the base
    offset: float = 0  # for a step of one knob's line search
    first: float | None = None  # its score, if it is being measured a second time


class Study:
    def __init__(self, program: Program, known: dict[Key, Knob], rng: random.Random) -> None:
        self.root = self.head = program
        self.level = program.score or 0.0  # the head's score, less some of its luck
        self._rng, self.sites = rng, sites(program.files)
        self._positions = {key: site.position(site.literal.value) for key, site in self.sites.items()}
        self.knobs = {
            key: known[key].inherited(site) if key in known else Knob.new(site, rng) for key, site in self.sites.items()
        }
        self._busy: set[Key] = set()
        self._pending: list[tuple[float, Positions]] = []  # moves to try as they are, with their promise
        self._anchor, self._gains = self._positions, dict[Key, float]()  # since the last pattern move

    def _promises(self, usual: float) -> dict[Key, float]:
        return {
            key: usual * self.sites[key].prior if knob.promise is None else max(knob.promise, knob.jump_promise)
            for key, knob in self.knobs.items()
            if key not in self._busy
        }

    def promise(self, usual: float, margin: float) -> float:
        """Of its next few trials. `usual` is what a new knob tends to do, and no gain under `margin` can be seen."""
        promises = [*self._promises(usual).values(), *(promise for promise, _ in self._pending)]
        return sum(sorted((promise for promise in promises if promise > margin), reverse=True)[:4])

    def ask(self, usual: float) -> Trial | None:
        """None if the knob whose turn it was has no untried position nearby."""
        if self._pending:
            return self._trial(self._pending.pop()[1])
        promises = self._promises(usual)
        key = max(promises, key=promises.__getitem__)
        knob, site, position = self.knobs[key], self.sites[key], self._positions[key]
        jumps = knob.promise is not None and knob.jump_promise > knob.promise
        offset = self._rng.choice((-1, 1)) * site.size(position) * 10 ** self._rng.uniform(-1, 0.2)
        target = _rounded(site, position, offset if jumps else knob.offset(), at_least_one=len(knob.bracket) < 2)
        if target == position or (not jumps and target - position in knob.bracket):
            self._exhausted(knob, site, jumps)
            return None
        return self._trial({key: target}, 0 if jumps else target - position)

    def _exhausted(self, knob: Knob, site: Site, jumped: bool) -> None:
        if jumped:
            knob.jumps += 1
        elif not knob.bracket:  # it is at the end of its range
            knob.bracket = {math.copysign(1, knob.step): -math.inf}
        else:
            wide = site.whole and len(knob.bracket) == 2 and max(map(abs, knob.bracket)) > 1
            knob.narrow(0)
            knob.promise = knob.promise if wide else 0

    def _trial(self, moves: Positions, offset: float = 0) -> Trial:
        self._busy |= moves.keys()
        return Trial(self.head, self.level, self._positions | moves, moves, offset)

    def files(self, trial: Trial) -> Files:
        values: dict[str, dict[Literal, float]] = {}
        for key, position in trial.positions.items():
            site = self.sites[key]
            values.setdefault(site.path, {})[site.literal] = site.value(position)
        return {path: set_literals(self.root.files[path], chosen) for path, chosen in values.items()}

    def tell(self, trial: Trial, child: Program, score: float | None, usual: float, margin: float) -> None:
        self._busy -= trial.moves.keys()
        change = -math.inf if score is None else gap(score, trial.level)
        if len(trial.moves) == 1:
            self._learn(trial, change, usual, margin)
        if score is None or change <= margin or not child.files:
            return
        if trial.base is not self.head:  # another gain came first, so try them together
            self._pending.append((change, trial.moves))
            return
        self.head, self.level, self._positions = child, score, trial.positions
        if child.evaluation.seconds > max(SLOW_SECONDS, SLOWER * self.root.evaluation.seconds):
            self.knobs |= {key: Knob(1, promise=0) for key in trial.moves}
        else:
            self._follow_pattern(trial, change)

    def _learn(self, trial: Trial, change: float, usual: float, margin: float) -> None:
        [key] = trial.moves
        knob = self.knobs[key]
        if not trial.offset and change > margin:  # a jump has paid, so its line search begins again
            self.knobs[key] = Knob((trial.moves[key] - self._positions[key]) / 8 or knob.step, change, knob.effect)
        elif not trial.offset:
            knob.jumps += 1
        elif change > margin:
            knob.gained(trial.offset, change)
        elif change < -margin or knob.bracket:
            knob.lost(trial.offset, min(change, 0), usual)
        else:
            knob.flat(usual)

    def _follow_pattern(self, trial: Trial, gain: float) -> None:
        """Hooke and Jeeves (1961): where knobs depend on each other, go on the way that they have all been going."""
        zigzags = len(trial.moves) == 1 and next(iter(trial.moves)) in [*self._gains][:-1]  # back to an earlier knob
        self._gains |= {key: self._gains.pop(key, 0) + gain / len(trial.moves) for key in trial.moves}
        if zigzags or len(trial.moves) > 1:
            now = self._positions
            ahead = {key: _rounded(self.sites[key], now[key], now[key] - self._anchor[key]) for key in self._gains}
            if len(moves := {key: ahead[key] for key in ahead if ahead[key] != now[key]}) > 1:
                self._pending.append((sum(self._gains.values()), moves))
            self._anchor, self._gains = (now, {}) if zigzags else (self._anchor, self._gains)


def _rounded(site: Site, position: float, offset: float, at_least_one: bool = False) -> float:
    """A float gets no more digits than the step needs."""
    if site.whole:
        offset = math.copysign(max(abs(offset), 1), offset) if at_least_one else offset
        return site.position(site.value(position + offset))
    if not 1e-12 * abs(position) < abs(offset) < 1e100:
        return position
    return round(position + offset, 2 - math.floor(math.log10(abs(offset))))
