"""The record of a run: one JSON event to a line, only ever appended to."""

import contextlib
import fcntl
import mmap
import os
import time
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import Field, TypeAdapter, ValidationError

from discover.errors import UserError
from discover.store.events import FORMAT, Event, Started

_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])
_PROMPT, _AFTER_PROMPT = b'"messages":[', b'],"reply":{'
_LOCK_PAUSES = (0.01, 0.05, 0.2)  # `has_writer` holds the lock for an instant


class Journal:
    """Its one writer. The lock ends with the process, however that ends."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b", buffering=0)
        try:
            self._lock()
        except OSError:
            self._file.close()
            raise
        self.size = self._whole_lines()
        self._file.truncate(self.size)

    def _lock(self) -> None:
        for pause in _LOCK_PAUSES:
            with contextlib.suppress(BlockingIOError):
                return fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(pause)
        return fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _whole_lines(self) -> int:
        if not self._file.tell():
            return 0
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.rfind(b"\n") + 1

    def append(self, event: Event) -> None:
        """On return the event is with the operating system, so it survives this process. On failure none of it is."""
        line, written = _EVENT.dump_json(event) + b"\n", 0
        try:
            while written < len(line):
                written += self._file.write(line[written:])
        except OSError:
            self._file.truncate(self.size)
            raise
        self.size += written

    def close(self) -> None:
        with self._file:
            os.fsync(self._file.fileno())


def has_writer(path: Path) -> bool:
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:  # any other is from a file system without locks, where no run can write
            return isinstance(error, BlockingIOError)
    return False


def read_journal(
    path: Path, kinds: Any = Event, size: float = float("inf"), start: int = 0, prompts: bool = True
) -> Iterator[Any]:
    """The events of a type, or a union of types, from byte `start` to byte `size`.

    A last line without its end is still being written, or was cut short, and is left out.
    """
    return (event for _, _, event in read_placed(path, kinds, size, start, prompts))


def read_placed(
    path: Path, kinds: Any = Event, size: float = float("inf"), start: int = 0, prompts: bool = True
) -> Iterator[tuple[int, int, Any]]:
    """Each event comes after the bytes at which its line starts and ends."""
    unwanted = tuple(f'"event":"{k.event}"}}\n'.encode() for k in get_args(Event) if not issubclass(k, kinds | Started))
    with path.open("rb", buffering=2**20) as file:
        end = file.seek(start)
        for line in file:
            if not line.endswith(b"\n") or (end := end + len(line)) > size:
                return
            if line.endswith(unwanted) or line.isspace():
                continue
            if isinstance(event := _parsed(line if prompts else _without_prompt(line), end, path), kinds):
                yield end - len(line), end, event


def _without_prompt(line: bytes) -> bytes:
    """It is most of a journal. A quote inside a string is escaped, so these two texts can only be keys."""
    if line.endswith(b'"event":"reply"}\n') and 0 < (start := line.find(_PROMPT)) < (end := line.rfind(_AFTER_PROMPT)):
        return line[: start + len(_PROMPT)] + line[end:]
    return line


def _parsed(line: bytes, end: int, path: Path) -> Event:
    try:
        event = _EVENT.validate_json(line)
    except ValidationError:
        with path.open("rb") as file:
            number = 1 + sum(before < end for before in accumulate(map(len, file)))
        raise UserError(
            f"Line {number} of {path} is damaged, or from a later version of discover. "
            "Upgrade, or copy the folder and cut the copy's journal off before that line."
        ) from None
    if isinstance(event, Started) and event.format > FORMAT:
        raise UserError(f"{path} has format {event.format}, and this version reads up to {FORMAT}. Upgrade discover.")
    return event
