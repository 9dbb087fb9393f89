"""From the times of single calls to one figure. All are in microseconds."""

from dataclasses import dataclass
from statistics import median, quantiles

from discover.kernels.spec import Rejected

SLACK_US = 200  # for the two messages around a call
LATE_US = 30  # a wait for a device that is idle takes less


@dataclass(frozen=True)
class Timing:
    own: float  # by the runner's clock
    late: float  # of that, what other streams took after the caller's had finished
    seen: float  # by the judge's, which includes the two messages
    reference: float | None = None  # on the same inputs, just afterwards


@dataclass(frozen=True)
class Measure:
    us: float
    spread: float  # the range of the middle half of the calls, over the median
    eager_us: float | None = None  # what the median ratio to the reference makes of `us`

    @staticmethod
    def of(timings: list[Timing]) -> "Measure":
        """The judge's clock bounds what the runner's may claim."""
        times = [max(timing.own, timing.seen - SLACK_US) for timing in timings]
        first, middle, third = quantiles(times, method="inclusive")
        if (late := median(timing.late for timing in timings)) > max(LATE_US, 0.1 * middle):
            raise Rejected(f"Another stream worked on for {late:.0f} us after the call. Wait for it before returning.")
        ratios = [timing.reference / us for timing, us in zip(timings, times, strict=True) if timing.reference]
        return Measure(middle, (third - first) / middle, middle * median(ratios) if ratios else None)
