"""Gives the warm parent users, processes, a network and a file system of its own."""

import contextlib
import fcntl
import os
import signal
import socket
import struct
from pathlib import Path

from discover.evaluate import linux
from discover.evaluate.access import Access
from discover.evaluate.view import enter_view

_NEWNS, _NEWIPC, _NEWUSER, _NEWPID, _NEWNET = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_RESERVED_PIDS = 300  # which the kernel does not hand out again


def enter(access: Access, scratch: Path, network: bool, tasks: int) -> None:
    """Returns in a new process, the first of its namespace, whose death takes every other with it. Needs one thread."""
    user, group = os.geteuid(), os.getegid()
    linux.call("unshare", _NEWUSER | _NEWNS | _NEWPID | _NEWIPC | (0 if network else _NEWNET))
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        Path("/proc/self", name).write_text(text)
    if pid := os.fork():
        os.waitpid(pid, 0)
        os._exit(0)
    linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
    _tune("user/max_user_namespaces", 0)  # in one of its own, a candidate would have capabilities again
    if linux.kernel_version() >= (6, 14):  # before that, root would set it for the whole machine
        _tune("kernel/pid_max", _RESERVED_PIDS + tasks)
    if not network:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        _tune("net/ipv4/tcp_max_tw_buckets", 0)  # else a port stays taken for the next candidate
    enter_view(access, scratch)


def available(access: Access, scratch: Path, network: bool, tasks: int) -> bool:
    """Whether `enter` would work. A process cannot back out half way, so another one tries."""
    answer, answer_end = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            enter(access, scratch, network, tasks)
            os.write(answer_end, b"y")
        finally:
            os._exit(0)
    os.close(answer_end)
    with os.fdopen(answer, "rb") as pipe:
        worked = pipe.read() == b"y"
    os.waitpid(pid, 0)
    return worked


def _tune(setting: str, value: int) -> None:
    with contextlib.suppress(OSError):
        Path("/proc/sys", setting).write_text(str(value))
