"""One confined process, and what it used by the kernel's count."""

import contextlib
import errno
import math
import mmap
import os
import resource
import signal
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from discover.evaluate import landlock, linux, seccomp
from discover.evaluate.access import Access, Right
from discover.evaluate.limits import MB

OUTPUT_MB = 128
TIME, MEMORY, OUTPUT, CRASH = "time limit exceeded", "memory limit exceeded", "output limit exceeded", "runtime error"

_CLONE_THREAD = 0x10000
_NO_FORKS = (
    *(seccomp.Refusal(call, errno.EPERM) for call in ("fork", "vfork")),
    seccomp.Refusal("clone", errno.EPERM, ((0, "MASKED_EQ", _CLONE_THREAD, 0),)),
    seccomp.Refusal("clone3", errno.ENOSYS),  # a filter cannot read its flags, and the C library falls back to clone
)
_STREAMS = {Path("/dev/stdin"): Right.READ, Path("/dev/stdout"): Right.WRITE, Path("/dev/stderr"): Right.WRITE}
_RSS_UNIT = 1024 if linux.LINUX else 1

Stream = IO[bytes] | int
Rules = dict[Path, Right]


@dataclass(frozen=True)
class Allowance:
    seconds: float  # of CPU time, over all threads
    memory_mb: int  # resident

    @property
    def wall_seconds(self) -> float:
        """This only ends a program that waits, so it leaves room for a busy machine."""
        return 3 * self.seconds + 1


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    reads: Sequence[Path] = ()  # beside the system's folders and the toolchains
    forks: bool = False  # a process that nobody waits for could hide its CPU time
    reopens: bool = True  # its streams, by names such as /dev/stdin


@dataclass(frozen=True)
class Ran:
    code: int
    seconds: float
    fault: str  # empty for a clean exit within the limits
    errors: str
    output: bytes


class Running:
    def __init__(
        self, command: Command, allowance: Allowance, folder: Path, rules: Rules, stdin: Stream, stdout: int | None
    ) -> None:
        self._command, self._allowance, self._rules = command, allowance, rules
        # Files with no name: a command cannot put a link to a secret in their place.
        self._output, self._errors = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        self._setup = mmap.mmap(-1, 8)  # the CPU time that confining it took; exec unmaps this
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        self._process = subprocess.Popen(
            command.words,
            stdin=stdin,
            stdout=self._output if stdout is None else stdout,
            stderr=self._errors,
            cwd=folder,
            env=env | {"TMPDIR": str(folder), "CARGO_HOME": str(folder)},
            start_new_session=True,
            restore_signals=False,  # so that a write to a closed pipe fails, and does not decide a verdict by a race
            preexec_fn=self._confine,
        )
        self._deadline = time.monotonic() + allowance.wall_seconds

    def _confine(self) -> None:
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        for kind, value in (
            (resource.RLIMIT_CPU, math.ceil(self._allowance.seconds + 0.2)),
            (resource.RLIMIT_STACK, self._allowance.memory_mb * MB),
            (resource.RLIMIT_FSIZE, OUTPUT_MB * MB),
        ):
            with contextlib.suppress(ValueError):  # it is lower already
                resource.setrlimit(kind, (value, value))
        linux.drop_privileges()
        if has_landlock():
            streams = {path: right for path, right in _STREAMS.items() if self._command.reopens and path.is_file()}
            access = Access(self._rules | streams, (), frozenset())
            landlock.restrict_parent(access, in_view=False, network=False, gpus=False, semaphores=False)
        if not self._command.forks and "pyseccomp" in sys.modules:  # as it is wherever the sandbox has a filter
            seccomp.install(_NO_FORKS)
        self._setup.write(struct.pack("d", time.process_time()))

    def wait(self, *partners: Running) -> Ran:
        """Time that it or its partners in a dialogue spend waiting for a core is not held against it."""
        pid, breach, pause = self._process.pid, "", 0.0005
        while not (ended := os.wait4(pid, 0 if breach else os.WNOHANG))[0]:
            time.sleep(pause := min(1.5 * pause, 0.02))
            if breach := self._breach([self, *partners]):
                os.killpg(pid, signal.SIGKILL)
        code = self._process.returncode = os.waitstatus_to_exitcode(ended[1])
        seconds = ended[2].ru_utime + ended[2].ru_stime - struct.unpack_from("d", self._setup)[0]
        errors, output = _contents(self._errors).decode(errors="replace"), _contents(self._output)
        return Ran(code, seconds, breach or self._fault(code, seconds, ended[2].ru_maxrss), errors, output)

    def _breach(self, queuers: list[Running]) -> str:
        resident = 0
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            family = [process, *(process.children(recursive=True) if self._command.forks else ())]
            resident = sum(member.memory_info().rss for member in family)
        if resident > self._allowance.memory_mb * MB:
            return MEMORY
        late = time.monotonic() - self._deadline
        return TIME if late > 0 and late > sum(_queued(each._process.pid) for each in queuers) else ""

    def _fault(self, code: int, seconds: float, peak: int) -> str:
        """The peak includes the moment before exec, when the process was a copy of this one."""
        if seconds > self._allowance.seconds:
            return TIME
        if peak > max(self._allowance.memory_mb * MB / _RSS_UNIT, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss):
            return MEMORY
        if code < 0:
            return OUTPUT if -code == signal.SIGXFSZ else f"{CRASH} ({signal.strsignal(-code)})"
        return CRASH if code else ""


def has_landlock() -> bool:
    with contextlib.suppress(OSError):
        return landlock.version() > 0
    return False


def _queued(pid: int) -> float:
    """In seconds."""
    with contextlib.suppress(OSError):
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[1]) / 1e9
    return 0


def _contents(file: IO[bytes]) -> bytes:
    with file:
        file.seek(0)
        return file.read()
