"""Refuses the system calls that namespaces and Landlock leave open."""

import contextlib
import errno
import importlib
import os
import socket
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from discover.evaluate import landlock

_INT, _SOCKET_TYPE = 0xFFFFFFFF, 0xF
_AF_NETLINK, _F_SETOWN, _F_SETOWN_EX, _FIOSETOWN, _SIOCSPGRP = 16, 8, 15, 0x8901, 0x8902
_FCHMODAT2, _SETXATTRAT, _REMOVEXATTRAT = 452, 463, 466  # newer than many a libseccomp, and alike on all processors
_ABSENT = (
    *("io_uring_setup", "add_key", "request_key", "keyctl"),  # a way round this filter; the user's keyring
    *("shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl"),  # these outlive a process
    *("msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink"),
)
_UNSUPPORTED = (
    "fallocate",  # would fill a disk between two looks at it; the C library writes zeros instead
    *("setxattr", "lsetxattr", "fsetxattr", _SETXATTRAT, "removexattr", "lremovexattr", "fremovexattr", _REMOVEXATTRAT),
)
_SCHEDULING = ("sched_setaffinity", "sched_setscheduler", "sched_setattr")  # later children would inherit the parent's
_SIGNALLING = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "pidfd_open")

Test = tuple[int, str, int] | tuple[int, str, int, int]  # an argument's index, libseccomp's comparison, its operands


@dataclass(frozen=True)
class Refusal:
    call: str | int
    code: int
    when: tuple[Test, ...] = ()


def prepare() -> None:
    """Loading the library may start a program, which is best done before the process is confined."""
    try:
        importlib.import_module("pyseccomp")
    except (ImportError, RuntimeError, OSError, AttributeError):
        raise OSError(errno.ENOSYS, "pyseccomp or libseccomp is not installed") from None


def install(refusals: Iterable[Refusal]) -> None:
    library = importlib.import_module("pyseccomp")
    rules = library.SyscallFilter(library.ALLOW)
    with contextlib.suppress(OSError):
        rules.set_attr(library.Attr.CTL_SSB, 1)  # else an older kernel slows the code that is being timed
    for refusal in refusals:
        tests = [library.Arg(index, getattr(library, name), *values) for index, name, *values in refusal.when]
        rules.add_rule(library.ERRNO(refusal.code), refusal.call, *tests)
    rules.load()


def refusals(in_view: bool, abi: int, network: bool, supervisors: Iterable[int]) -> Iterator[Refusal]:
    yield from (Refusal(call, errno.ENOSYS) for call in _ABSENT)
    yield from (Refusal(call, errno.EOPNOTSUPP) for call in _UNSUPPORTED)
    yield Refusal("prlimit64", errno.EPERM, ((0, "NE", 0), (2, "NE", 0)))  # another process's limits
    yield from (Refusal("setpriority", errno.EPERM, ((index, "NE", 0),)) for index in (0, 1))
    yield from (Refusal(call, errno.EPERM, ((0, "MASKED_EQ", _INT, os.getpid()),)) for call in _SCHEDULING)
    yield from _network(in_view, abi, network)
    if not in_view:
        yield from _files(abi)
    if not in_view and abi < landlock.SCOPES:
        yield from _signals(supervisors)


def _network(in_view: bool, abi: int, network: bool) -> Iterator[Refusal]:
    """A namespace does not contain every family: AF_VSOCK reaches the host of a virtual machine."""
    families = {socket.AF_UNIX, *((socket.AF_INET, socket.AF_INET6, _AF_NETLINK) if in_view or network else ())}
    yield Refusal("socket", errno.ENETUNREACH, ((0, "GT", _AF_NETLINK),))
    for family in set(range(_AF_NETLINK + 1)) - families:
        yield Refusal("socket", errno.ENETUNREACH, ((0, "EQ", family),))
    if not (in_view or network) and abi < landlock.UNIX_SOCKETS:
        yield Refusal("connect", errno.ENETUNREACH)
        for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):  # these can send without connecting
            for call in ("socket", "socketpair"):
                yield Refusal(call, errno.ENETUNREACH, ((1, "MASKED_EQ", _SOCKET_TYPE, kind),))


def _files(abi: int) -> Iterator[Refusal]:
    """A filter cannot see a path, and a linker needs chmod, so only the worst modes are refused."""
    for call, index in (("chmod", 1), ("fchmod", 1), ("fchmodat", 2), (_FCHMODAT2, 2)):
        yield Refusal(call, errno.EPERM, ((index, "MASKED_EQ", stat.S_ISUID, stat.S_ISUID),))
    if 0 < abi < landlock.TRUNCATION:
        yield from (Refusal("truncate", errno.EACCES), Refusal("openat2", errno.ENOSYS))
        for call, index in (("open", 1), ("openat", 2)):
            for mode in (os.O_RDONLY, os.O_ACCMODE):  # neither asks Landlock for the right to write
                yield Refusal(call, errno.EACCES, ((index, "MASKED_EQ", os.O_ACCMODE | os.O_TRUNC, mode | os.O_TRUNC),))


def _signals(supervisors: Iterable[int]) -> Iterator[Refusal]:
    """A filter cannot tell whose a process is, but it can shield those that are known now."""
    for target in {-1, *(sign * pid for pid in supervisors for sign in (1, -1))}:
        yield from (Refusal(call, errno.EPERM, ((0, "MASKED_EQ", _INT, target & _INT),)) for call in _SIGNALLING)
    yield Refusal("pidfd_send_signal", errno.ENOSYS)
    for call, command in (("fcntl", _F_SETOWN), ("fcntl", _F_SETOWN_EX), ("ioctl", _FIOSETOWN), ("ioctl", _SIOCSPGRP)):
        yield Refusal(call, errno.EPERM, ((1, "MASKED_EQ", _INT, command),))  # SIGIO for another process
