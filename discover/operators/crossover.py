"""Uniform crossover: wherever two programs differ, the child takes one side or the other."""

import re
from difflib import SequenceMatcher

from discover.edits.blocks import layout, split_lines
from discover.operators.base import BlindEdit
from discover.records import Job, Program

_NUMBER = re.compile(r"(-?\d+\.?\d*(?:[eE][-+]?\d+)?)")


class Crossover(BlindEdit):
    origin = "crossover"

    def parents(self, job: Job) -> tuple[Program, ...]:
        mate = job.mate or (self.rng.choice(job.context) if job.context else None)
        return (job.parent, mate) if job.parent and mate else ()

    def change(self, *programs: str) -> str | None:
        first, second = map(layout, programs)
        if first.fixed != second.fixed:
            return None
        return first.fill(tuple(map(self._mix, first.editable, second.editable, strict=False)))

    def _mix(self, first: str, second: str) -> str:
        a, b = split_lines(first), split_lines(second)
        hunks = SequenceMatcher(None, a, b).get_opcodes()
        return "".join(self._choose("".join(a[i:j]), "".join(b[k:m])) for _, i, j, k, m in hunks)

    def _choose(self, first: str, second: str) -> str:
        """Lines that differ only in their numbers are mixed number by number."""
        if first == second:
            return first
        a, b = _NUMBER.split(first), _NUMBER.split(second)
        return "".join(map(self.rng.choice, zip(a, b, strict=True) if a[::2] == b[::2] else [(first, second)]))
