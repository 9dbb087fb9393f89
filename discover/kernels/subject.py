"""The judge's end of a runner. Nothing that comes back is trusted to be well formed."""

import contextlib
import json
import os
import signal
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing import Pipe
from typing import Any

from discover.kernels.runner import serve
from discover.kernels.spec import Crashed, Rejected, Spec
from discover.kernels.timing import Timing

MAX_BYTES = 1 << 27  # of one message


@dataclass(frozen=True)
class Sample:
    """Of a call's outputs, and then of its inputs."""

    seed: int  # of the places
    forms: Any  # each output's shape and type
    values: list[bytes]


class Subject:
    """Forked before the judge starts CUDA or a thread, and before it draws any seed."""

    def __init__(self, spec: Spec, at_once: bool) -> None:
        """One that is sure to be wanted starts CUDA at once, beside the judge."""
        self._connection, theirs = Pipe()
        if (pid := os.fork()) == 0:
            _close_sockets_and_pipes(but=theirs.fileno())
            serve(theirs, spec, at_once)
        theirs.close()
        self._pid: int | None = pid

    def ask(self, method: str, *arguments: Any) -> tuple[dict[str, Any], list[bytes]]:
        try:
            self._connection.send((method, arguments))
            answer = dict(json.loads(self._connection.recv_bytes(MAX_BYTES)))
            blobs = [self._connection.recv_bytes(MAX_BYTES) for _ in range(answer["blobs"])]
        except (EOFError, OSError):
            raise Crashed(self.close()) from None
        except (ValueError, TypeError, KeyError, RecursionError):
            raise Rejected("The program wrote to the channel that carries its results.") from None
        if "rejected" in answer:
            raise Rejected(str(answer["rejected"]))
        if "error" in answer:
            raise Crashed(str(answer["error"]))
        return answer, blobs

    def call(self) -> Timing:
        started = time.perf_counter_ns()
        answer = self.ask("call")[0]
        seen = time.perf_counter_ns() - started
        match answer:
            case {"ns": int(own), "late_ns": int(late)} if 0 <= late <= own <= seen and own:
                return Timing(own / 1000, late / 1000, seen / 1000)
        raise Rejected("The program interfered with the clock.")

    def sample(self, seed: int) -> Sample:
        answer, values = self.ask("sample", seed)
        return Sample(seed, answer.get("outputs"), values)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """So that no thread of its own can slow the reference down."""
        assert self._pid
        os.kill(self._pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self._pid, signal.SIGCONT)

    def close(self) -> str:
        """Returns how it ended."""
        if not (pid := self._pid):
            return "Its process has ended."
        self._pid = None
        self._connection.close()
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if code < 0:
            return f"It was killed by signal {-code} ({signal.strsignal(-code)})."
        return f"It exited with code {code}."


def _close_sockets_and_pipes(but: int) -> None:
    """Those of the other runners, and the one for the judge's verdict. They are covered, so no number is used again."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in set(map(int, os.listdir("/dev/fd"))) - {0, 1, 2, but}:  # noqa: PTH208
        with contextlib.suppress(OSError):
            if stat.S_IFMT(os.fstat(descriptor).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK):
                os.dup2(null, descriptor)
