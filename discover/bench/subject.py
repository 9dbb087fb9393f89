"""A candidate in a process of its own, for a scorer's `call` that keeps secrets from it or times it."""

import contextlib
import json
import os
import signal
import time
from collections.abc import Callable, Sequence
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from discover.evaluate import landlock, linux
from discover.evaluate.access import Access, Right
from discover.evaluate.harness import Crashed, answer_of
from discover.evaluate.result import Invalid

MAX_BYTES = 1 << 29  # of one reply
Serve = Callable[..., Any]


class Subject:
    """It is a fork, so make it before any secret is drawn or read. Nothing that comes back is trusted."""

    def __init__(self, start: Callable[[], Serve], unreadable: Sequence[str] = ()) -> None:
        """`start` runs in the new process. It loads the program, and returns the function that `ask` calls."""
        linux.prctl(linux.PR_SET_DUMPABLE, 0)  # so that it cannot read this process's memory or descriptors
        self.seconds = 0.0  # spent waiting for it
        self._connection, theirs = Pipe()
        if (pid := os.fork()) == 0:
            _serve(theirs, start, unreadable)
        theirs.close()
        self._pid: int | None = pid

    def __enter__(self) -> Subject:
        return self

    def __exit__(self, *_: object) -> None:
        self._end()

    def wait_until_loaded(self) -> None:
        """Leaves the program's imports out of `seconds`. Only for a candidate that cannot know its inputs yet."""
        self.ask()
        self.seconds = 0.0

    def ask(self, *arguments: Any) -> Any:
        started = time.perf_counter()
        try:
            self._connection.send(arguments)
            reply = self._connection.recv_bytes(MAX_BYTES)
        except EOFError, OSError:
            raise Crashed(f"It ended with code {self._end()} before returning a result.") from None
        self.seconds += time.perf_counter() - started
        with contextlib.suppress(ValueError, RecursionError):
            match json.loads(reply):
                case {"answer": answer}:
                    return answer
                case {"invalid": str(reason)}:
                    raise Invalid(reason)
                case {"error": str(reason)}:
                    raise Crashed(reason)
        raise Invalid("Its result could not be read: the program wrote to the channel that carries it.")

    def _end(self) -> int | None:
        if not (pid := self._pid):
            return None
        self._pid = None
        os.kill(pid, signal.SIGKILL)
        self._connection.close()
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _serve(connection: Connection, start: Callable[[], Serve], unreadable: Sequence[str]) -> NoReturn:
    serve: Serve | None = None

    def reply() -> Any:
        nonlocal serve
        serve = serve or start()
        return serve(*arguments) if arguments else None

    try:
        _withdraw(connection.fileno(), unreadable)
        while True:
            arguments = connection.recv()
            connection.send_bytes(answer_of(reply))
    finally:
        os._exit(1)


def _withdraw(channel: int, unreadable: Sequence[str]) -> None:
    """From the secret files, and from all other descriptors, one of which carries the scorer's answer."""
    os.closerange(3, channel)
    os.closerange(channel + 1, max(map(int, os.listdir("/dev/fd"))) + 1)  # noqa: PTH208
    linux.prctl(linux.PR_SET_DUMPABLE, 1)  # so that its memory can be measured
    if unreadable:
        rules = {Path("/"): Right.WRITE} | {Path(path).resolve(): Right.NONE for path in unreadable}
        with contextlib.suppress(OSError):  # a kernel without Landlock, of which the benchmark's `prepare` has warned
            linux.drop_privileges()
            landlock.restrict_parent(Access(rules, (), frozenset()), in_view=False, network=True, gpus=False)
