"""Runs an engine's commands so that they can be interrupted, and cannot flood us or outlive us."""

import contextlib
import json
import os
import select
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from discover.evaluate.sandbox import MAX_PAYLOAD_BYTES, OUTPUT_TAIL_BYTES

OnWait = Callable[[], None]

ENGINE_SECONDS = 120  # for a command that only keeps the engine's books
_WAIT_SECONDS = 1


@dataclass(frozen=True)
class Outcome:
    code: int | None  # None if it was stopped, for its time or for the size of `out`
    out: bytes
    tail: str  # of stderr

    @property
    def flooded(self) -> bool:
        return len(self.out) > MAX_PAYLOAD_BYTES

    @property
    def complaint(self) -> str:
        return self.tail.strip() or ("It did not answer in time." if self.code is None else f"Exit code {self.code}.")


class _Clock:
    def __init__(self, seconds: float, on_wait: OnWait) -> None:
        self._asked, self._on_wait = time.monotonic(), on_wait
        self._deadline = self._asked + seconds

    def ready(self, descriptors: Sequence[int]) -> list[int]:
        """Those that can be read, or none once time is up."""
        while (now := time.monotonic()) < self._deadline:
            if now - self._asked >= _WAIT_SECONDS:
                self._asked = now
                self._on_wait()
            if ready := select.select(descriptors, [], [], min(self._deadline - now, _WAIT_SECONDS))[0]:
                return ready
        return []


def call(
    command: Sequence[str],
    on_wait: OnWait,
    seconds: float = ENGINE_SECONDS,
    feed: bytes = b"",
    merge: bool = False,
    cwd: str | None = None,
) -> Outcome:
    """`merge` sends stdout to the tail too."""
    with tempfile.TemporaryFile() as stdin:
        stdin.write(feed)
        stdin.seek(0)
        errors = subprocess.STDOUT if merge else subprocess.PIPE
        process = subprocess.Popen(
            command, stdin=stdin, stdout=subprocess.PIPE, stderr=errors, cwd=cwd, start_new_session=True
        )
    with process:
        try:
            return _collect(process, _Clock(seconds, on_wait))
        finally:
            process.kill()


def _collect(process: subprocess.Popen[bytes], clock: _Clock) -> Outcome:
    out, tail = bytearray(), bytearray()
    streams = [stream.fileno() for stream in (process.stderr, process.stdout) if stream]
    pipes = dict(zip(streams, (tail, out), strict=False))
    while pipes and len(out) <= MAX_PAYLOAD_BYTES and (ready := clock.ready(list(pipes))):
        for pipe in ready:
            pipes[pipe].extend(data := os.read(pipe, 1 << 20))
            if not data:
                del pipes[pipe]
        del tail[:-OUTPUT_TAIL_BYTES]
    return Outcome(None if pipes else process.wait(), bytes(out), tail.decode(errors="replace"))


@contextlib.contextmanager
def kept(command: Sequence[str], undo: Sequence[str], on_wait: OnWait, seconds: float, **how: Any) -> Iterator[Outcome]:
    """Run a command in a keeper, which undoes it after the block, or after our death. With no undo it is stopped.

    `how` may give the command's `env` and `cwd`.
    """
    ours, theirs = socket.socketpair()
    keeper, order = Path(__file__).with_name("keeper.py"), json.dumps({"command": command, "undo": undo})
    with ours, tempfile.TemporaryFile() as log:
        with theirs:
            subprocess.run(
                [sys.executable, "-P", keeper, str(theirs.fileno()), order],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                check=True,
                **how,
            )
        try:
            reply = ours.recv(16) if _Clock(seconds, on_wait).ready([ours.fileno()]) else b""
            tail = os.pread(log.fileno(), OUTPUT_TAIL_BYTES, max(log.tell() - OUTPUT_TAIL_BYTES, 0))
            yield Outcome(int(reply) if reply else None, b"", tail.decode(errors="replace"))
        finally:
            ours.settimeout(ENGINE_SECONDS)
            with contextlib.suppress(OSError):
                ours.shutdown(socket.SHUT_WR)
                while ours.recv(16):
                    pass
