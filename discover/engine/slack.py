"""When the loop may open a spare ticket: an evaluation on a worker that would stand idle while the model writes."""

from dataclasses import dataclass

from discover.store.tally import Tally

MAX_AT_ONCE = 16  # more would mostly be guesses made on stale results
QUICK = 0.1  # of a call: an evaluation this short may take the only worker
SLOW_SECONDS = 5  # in a deterministic run, where spare tickets hold up those behind them
CLOSING_SECONDS, CLOSING_SHARE = 10, 0.1  # the larger is allowed after the last call


@dataclass
class Slack:
    per_call: int  # evaluations at most
    workers: int  # evaluations that the cluster can run at once
    strict: bool
    _closing_ends: float | None = None

    def has_room(self, tally: Tally, now: float) -> bool:
        if not (self.per_call and tally.best):
            return False
        spare, paid = tally.spare, tally.under_way
        if spare.evaluations + spare.open >= self.per_call * (tally.settled.iterations + paid):
            return False
        if spare.declined and (spare.open or not spare.news):
            return False
        seconds = tally.best.evaluation.seconds
        if self.strict:  # so nothing else may depend on timing
            return seconds < SLOW_SECONDS and spare.open < self.per_call * max(paid, 1)
        self._closing_ends = None if paid else self._closing_ends or now + max(CLOSING_SECONDS, CLOSING_SHARE * now)
        if self._closing_ends and now + seconds > self._closing_ends:
            return False
        replied = sum(ticket.replied is not None for ticket in tally.open.values())
        kept_free = replied < paid and (self.workers > 1 or seconds > QUICK * tally.call_seconds)
        return spare.open < min(self.workers - replied - kept_free, MAX_AT_ONCE)
