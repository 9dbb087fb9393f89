"""The median over seeds, and an interval for it that assumes nothing about how scores are spread."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from discover.report.comparing.traces import Trace

CONFIDENCE = 0.95
MAX_STEPS = 1000  # of a drawn curve

Floats = NDArray[np.float64]


def interval_rank(count: int) -> tuple[int, float]:
    """How many scores to drop at each end, and the chance that the rest span the true median.

    As many as leave 95%. Below six seeds even the whole range falls short of that.
    """
    tails = accumulate(math.comb(count, below) for below in range((count + 1) // 2))
    chances = [1 - 2 * tail / 2**count for tail in tails]
    dropped = max(sum(chance >= CONFIDENCE for chance in chances) - 1, 0)
    return dropped, chances[dropped]


def spread(scores: Floats) -> tuple[Floats, Floats, Floats]:
    """The low end, the median and the high end, along the first axis. No valid program is -inf, below any score."""
    ordered, count = np.sort(scores, axis=0), len(scores)
    dropped, _ = interval_rank(count)
    return ordered[dropped], ordered[(count - 1) // 2] / 2 + ordered[count // 2] / 2, ordered[-1 - dropped]


def _ranked(scores: Sequence[float | None]) -> Floats:
    return np.array([-math.inf if score is None else score for score in scores])


def final_spread(scores: Sequence[float | None]) -> list[float | None]:
    return (
        [float(value) if math.isfinite(value) else None for value in spread(_ranked(scores))] if scores else [None] * 3
    )


@dataclass(frozen=True)
class Curve:
    """Steps, each of which holds until the next."""

    spent: Floats
    low: Floats
    median: Floats
    high: Floats
    shared: float  # what every seed spent. Past it, those that had ended are held at their last score.


def curve(runs: Sequence[Trace], axis: str) -> Curve | None:
    """None if any run's spending on this axis is unknown."""
    ends = [getattr(run.end, axis) for run in runs]
    if not runs or None in ends:
        return None
    places = [[getattr(gain, axis) for gain in run.gains] for run in runs]
    steps = np.unique(np.concatenate([[0.0], *places]))
    kept = steps[np.linspace(0, len(steps) - 1, min(len(steps), MAX_STEPS)).round().astype(int)]
    spent = np.union1d(kept, ends)
    scores = [
        _ranked([None, *(gain.best_score for gain in run.gains)])[np.searchsorted(at, spent, side="right")]
        for run, at in zip(runs, places, strict=True)
    ]
    return Curve(spent, *spread(np.array(scores)), min(ends))
