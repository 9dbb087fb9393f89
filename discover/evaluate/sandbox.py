"""Run a function in a forked child that is held to its limits and leaves no process behind."""

import contextlib
import functools
import os
import select
import signal
import time
import traceback
from collections.abc import Callable
from typing import NoReturn

from discover.evaluate import linux
from discover.evaluate.limits import Limits
from discover.evaluate.scratch import Scratch
from discover.evaluate.tree import Tree

MAX_PAYLOAD_BYTES = 32_000_000
OUTPUT_TAIL_BYTES = 4_000

_POLL_SECONDS = 0.05
_LAP = b"+"
_FORGED = b'{"invalid": "Its result could not be read: the program wrote to the pipe that carries it."}'


# What the function returned, the end of stdout and stderr, why it returned nothing, whether it ran out of time, and
# whether it began a new lap.
Remains = tuple[bytes, bytes, str, bool, bool]
Work = Callable[[Callable[[], object]], bytes]


class Abandoned(Exception):
    """Nobody is waiting for the result any more."""


class Sandbox:
    """Owns this process's future children, so it belongs in a process that does nothing else."""

    def __init__(self, lifeline: int, limits: Limits, scratch: Scratch) -> None:
        """`lifeline` is a descriptor that turns readable when the caller has gone. No child inherits it."""
        self._lifeline, self._limits, self._scratch = lifeline, limits, scratch
        self._tree = Tree()
        linux.prctl(linux.PR_SET_DUMPABLE, 0)  # no child can trace us, or reach our descriptors through /proc
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # the first process of a namespace gets only signals it handles

    def run(self, work: Work, folder: str, timeout: float, laps: int = 1) -> Remains:
        """`work` returns one line of JSON. It is given a function that renews the time limit, up to `laps` in all."""
        (result, result_end), (output, output_end) = os.pipe(), os.pipe()
        seal = os.urandom(8).hex().encode()  # tells our result from one that the candidate wrote to the pipe
        if (pid := os.fork()) == 0:
            lap = functools.partial(os.write, result_end, _LAP)
            _child(lambda: seal + work(lap), folder, result_end, output_end, unused=(self._lifeline, result, output))
        os.close(result_end)
        os.close(output_end)
        watch = _Watch(pid, result, output)
        try:
            problem, timed_out = self._supervise(watch, pid, timeout, laps)
        finally:
            watch.kill()
            self._tree.kill()
            watch.close()
            self._scratch.reset()
        return *watch.remains(problem, timed_out, seal), bool(watch.laps)

    def _supervise(self, watch: "_Watch", pid: int, timeout: float, laps: int) -> tuple[str, bool]:
        """Which limit the child broke, if any, and whether that was the time limit."""
        deadline, pause, ended_seconds = time.monotonic() + timeout, _POLL_SECONDS, 0.0
        while not watch.wait(self._lifeline, min(deadline, time.monotonic() + pause)):
            if renewals := watch.laps[: laps - 1]:
                deadline = renewals[-1] + timeout
            if (began := time.monotonic()) >= deadline:
                return f"It ran past the time limit of {timeout:.3g} s, which evaluator.timeout sets.", True
            members = self._tree.members()
            ended_seconds += self._tree.reap_orphans(members, pid)
            if breach := self._limits.breach(members, ended_seconds, self._scratch):
                return breach, False
            pause = min(max(_POLL_SECONDS, 20 * (time.monotonic() - began)), 1)  # looking must stay cheap
        return "", False


class _Watch:
    """One child's pipes and exit status."""

    def __init__(self, pid: int, result: int, output: int) -> None:
        self._pid, self._result, self._output = pid, result, output
        self._payload, self._tail = bytearray(), bytearray()
        self._open = {result, output}
        self._status: int | None = None
        self.laps: list[float] = []  # when each began

    def wait(self, lifeline: int, deadline: float) -> bool:
        """Whether the child was done by then."""
        while not self._payload.endswith(b"\n") and len(self._payload) <= MAX_PAYLOAD_BYTES:
            if (left := deadline - time.monotonic()) <= 0:
                return False
            pause = _POLL_SECONDS if self._result in self._open else 0.001  # it is probably exiting
            ready = select.select([lifeline, *self._open], [], [], min(left, pause))[0]
            if lifeline in ready:
                raise Abandoned
            self._read(ready)
            if self._result not in ready:
                if self._status is not None:
                    break
                pid, status = os.waitpid(self._pid, os.WNOHANG)
                self._status = status if pid else None
        return True

    def _read(self, ready: list[int]) -> None:
        for pipe in ready:
            if not (data := os.read(pipe, 65_536)):
                self._open.remove(pipe)
            if pipe == self._result and not self._payload and data.startswith(_LAP):
                self.laps += [time.monotonic()] * min(len(data) - len(data := data.lstrip(_LAP)), 100 - len(self.laps))
            (self._payload if pipe == self._result else self._tail).extend(data)
        del self._tail[:-OUTPUT_TAIL_BYTES]

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)
        if self._status is None:
            os.kill(self._pid, signal.SIGKILL)  # it may not lead a group yet
            self._status = os.waitpid(self._pid, 0)[1]

    def close(self) -> None:
        self._read(select.select([*self._open & {self._output}], [], [], 0)[0])
        os.close(self._result)
        os.close(self._output)

    def remains(self, problem: str, timed_out: bool, seal: bytes) -> tuple[bytes, bytes, str, bool]:
        """A candidate can find the seal in its own memory, so the payload may still be anything."""
        assert self._status is not None
        output, code = bytes(self._tail), os.waitstatus_to_exitcode(self._status)
        if problem:
            return b"", output, problem, timed_out
        if len(self._payload) > MAX_PAYLOAD_BYTES:
            problem = f"Its result is over the limit of {MAX_PAYLOAD_BYTES:,} bytes."
        elif not seal.startswith(self._payload[: len(seal)]):
            return _FORGED, output, "", False
        elif self._payload.endswith(b"\n"):
            return bytes(self._payload[len(seal) :]), output, "", False
        elif code < 0:
            problem = f"It was killed by signal {-code} ({signal.strsignal(-code)})."
        else:
            problem = f"It exited with code {code} before returning a result."
        return b"", output, problem, timed_out


def _child(work: Callable[[], bytes], folder: str, result: int, output: int, unused: tuple[int, ...]) -> NoReturn:
    try:
        os.setsid()
        linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
        linux.prctl(linux.PR_SET_DUMPABLE, 1)  # so that its memory can be measured
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.dup2(output, 1)
        os.dup2(output, 2)
        for descriptor in (*unused, output):
            os.close(descriptor)
        os.chdir(folder)
        pid, payload = os.getpid(), work()
        if os.getpid() == pid:  # a candidate that forks returns here twice
            unsent = memoryview(payload + b"\n")
            while unsent:
                unsent = unsent[os.write(result, unsent) :]
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
