"""Tunes many programs a little. What it learns of a literal, and of the evaluator's noise, serves them all."""

import math
import random
from collections import deque
from dataclasses import replace

from discover.operators.base import Draft, blind_draft
from discover.operators.knobs import Key, Knob
from discover.operators.studies import Study, Trial
from discover.records import Program, gap

REMEMBERED = 2_000  # knobs
RECHECK_EVERY = 50  # trials, since a model may bring noise into a program that had none
MARGIN = 1.4  # times the spread of a difference, which makes two standard deviations of one score
SURE = 2.5  # margins: a smaller gain is measured a second time
RESCALED = 2  # once scores have grown by this factor, as a speed does, so may their noise
RESOLUTION = 1e-7  # relative: smaller gains are not sought


class Tuner:
    def __init__(self, rng: random.Random) -> None:
        self._rng, self._known = rng, dict[Key, Knob]()
        self._open: dict[int, tuple[Study, Trial]] = {}
        self._doubts: deque[tuple[Study, Trial]] = deque()  # gains that may be luck
        self._noise: deque[float] = deque(maxlen=6)  # differences between two scores of one program
        self._effects: deque[float] = deque(maxlen=30)  # of knobs at their first trial
        self._scale = 0.0  # the size of the scores that those were measured on
        self.trials = 0
        self.margin = 0.0  # a smaller change may be noise

    def study(self, program: Program) -> Study:
        return Study(program, self._known, self._rng)

    def _usual(self, study: Study) -> float:
        seen = sum(self._effects) / (len(self._effects) or 1)
        return max(seen or 0.01 * abs(study.level), 1e-9, 6 * self.margin)  # so that every new knob is screened

    def promise(self, study: Study) -> float:
        return study.promise(self._usual(study), max(self.margin / 2, RESOLUTION * abs(study.level)))

    def confirm(self, ticket: int) -> Draft | None:
        """A second measurement, if one is wanted."""
        return self._draft(ticket, *self._doubts.popleft()) if self._doubts else None

    def propose(self, ticket: int, study: Study) -> Draft | None:
        self.trials += 1
        if stale := any(self._noise) and abs(study.level) > RESCALED * self._scale:
            self._noise.clear()
        samples = len(self._noise) + sum(trial.first is not None for _, trial in self._open.values())
        if stale or self.trials % RECHECK_EVERY == 1 or (any(self._noise) and samples < 3):
            self._scale = max(self._scale, abs(study.level))
            return self._draft(ticket, study, Trial(study.head, study.level, {}, {}, first=study.head.score))
        if samples > len(self._noise) and (self.margin or not self._noise) and len(self._noise) < 3:
            return None  # no trial can be judged until the noise is known
        while self.promise(study):
            if trial := study.ask(self._usual(study)):
                return self._draft(ticket, study, trial)
        return None

    def _draft(self, ticket: int, study: Study, trial: Trial) -> Draft:
        self._open[ticket], again = (study, trial), trial.first is not None
        draft = blind_draft("recheck" if again else "tune", (trial.base,), study.files(trial))
        luck = (1 if again else SURE) * self.margin if trial.moves else math.inf
        return replace(draft, again=again, luck=luck)

    def tell(self, child: Program) -> None:
        if child.id not in self._open:  # an earlier version wrote the journal, and this one chose otherwise
            return
        study, trial = self._open.pop(child.id)
        score = (child.twin or child).score
        if score is not None and trial.first is not None:
            self._noise.append(abs(gap(score, trial.first)))
            self.margin = MARGIN * math.hypot(*self._noise) / math.sqrt(len(self._noise))
            score = score / 2 + trial.first / 2
        elif score is not None and child.files and self.margin < score - trial.level < SURE * self.margin:
            self._doubts.append((study, replace(trial, first=score)))
            return
        if not trial.moves:
            return
        if trial.offset and study.knobs[next(iter(trial.moves))].promise is None:
            self._effects.append(0 if score is None else abs(gap(score, trial.level)))
        study.tell(trial, child, score, self._usual(study), self.margin)
        for key in trial.moves:
            self._known.pop(key, None)
            self._known[key] = study.knobs[key]
        while len(self._known) > REMEMBERED:
            del self._known[next(iter(self._known))]
