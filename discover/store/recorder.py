"""A run's open journal, with its tally."""

import contextlib
import os
import pickle
import shutil
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from discover.errors import UserError
from discover.records import Program
from discover.store.events import Event, Recorded, Resumed, Started
from discover.store.folder import RunFolder, replacing
from discover.store.journal import Journal, read_journal
from discover.store.snapshot import Snapshot, read_snapshot, write_snapshot
from discover.store.tally import Tally

RESERVE_BYTES = 8 * 2**20
SNAPSHOT_TICKETS = 1000


class Recorder:
    """Writes each event to the journal, and only then counts it."""

    def __init__(self, folder: RunFolder, journal: Journal, key: str | None = None) -> None:
        """Without a key, it takes no snapshots."""
        self._folder, self._journal, self._key = folder, journal, key
        self.snapshot = read_snapshot(folder, key) if key else None
        self.failure: UserError | None = None  # set once the disk is full, and the reserve is in use
        events = self.history(Event)
        self.tally = self.snapshot.thawed_tally() if self.snapshot else Tally(next(events))
        for event in events:
            self.tally.add(event)

    def history(self, kinds: Any) -> Iterator[Any]:
        """The events from the snapshot to this moment, however late they are read. Replies lack their prompts."""
        start = self.snapshot.size if self.snapshot else 0
        return read_journal(self._folder.journal, kinds, self._journal.size, start, prompts=False)

    def program(self, id: int) -> Program:
        events = read_journal(self._folder.journal, Recorded)
        program: Program = next(event.program for event in events if event.program.id == id)
        return program

    def begin_snapshot(self, work: Callable[[], bytes]) -> Snapshot | None:
        """If one is due. A snapshot grows with the run, so they also get rarer."""
        last, ticket = self.snapshot.ticket if self.snapshot else 0, self.tally.next_ticket
        if not self._key or self.failure or ticket - last < max(SNAPSHOT_TICKETS, ticket // 100):
            return None
        return Snapshot(self._journal.size, ticket, pickle.dumps(self.tally), work())

    def keep(self, snapshot: Snapshot) -> None:
        assert self._key
        self.snapshot = snapshot
        write_snapshot(self._folder, self._key, snapshot)

    def record(self, event: Event) -> None:
        try:
            self._journal.append(event)
        except OSError as error:
            if self.failure:
                raise self.failure from None
            self.failure = self._folder.write_failure(error)
            self._folder.reserve.unlink(missing_ok=True)
            self.record(event)
        else:
            self.tally.add(event)


@contextlib.contextmanager
def recording(folder: RunFolder, settings: Started, resumed: bool, key: str | None) -> Iterator[Recorder]:
    with contextlib.closing(folder.lock()) as journal:
        recorder = Recorder(folder, journal, key)
        try:
            _furnish(folder, settings)
            if resumed:
                recorder.record(Resumed(recorder.tally.seconds, settings))
            yield recorder
        finally:
            folder.reserve.unlink(missing_ok=True)


def _furnish(folder: RunFolder, settings: Started) -> None:
    """The reserve is given up when the disk fills, to make room for the paid replies that are under way."""
    try:
        with replacing(folder.config) as draft:
            draft.write_text(yaml.safe_dump(settings.config, sort_keys=False, allow_unicode=True), encoding="utf-8")
        size = min(RESERVE_BYTES, shutil.disk_usage(folder.path).free // 4)
        with replacing(folder.reserve) as draft:
            draft.write_bytes(os.urandom(size))  # zeros might be compressed away
    except OSError as error:
        raise folder.write_failure(error) from None
