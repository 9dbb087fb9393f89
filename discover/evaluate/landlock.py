"""Landlock, the kernel's allow-list for unprivileged processes. Rights that the kernel lacks are left out."""

import contextlib
import os
import stat
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

from discover.evaluate import linux
from discover.evaluate.access import Access, Right
from discover.evaluate.view import SHARED_MEMORY

MOVES, TRUNCATION, TCP, SCOPES, UNIX_SOCKETS = 2, 3, 4, 6, 9  # the version that brought each

_CREATE, _ADD_RULE, _RESTRICT = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_FILE, _MAKE_FILE = 1, 2, 4, 8, 1 << 5, 1 << 8
_REFER, _TRUNCATE, _CONNECT = 1 << 13, 1 << 14, 1 << 16
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_OF_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _CONNECT
_ALL = (_REFER - 1) | _REFER | _TRUNCATE | _CONNECT
_SEMAPHORES = _READ_FILE | _WRITE_FILE | _TRUNCATE | _MAKE_FILE | _REMOVE_FILE
_BIND_AND_CONNECT, _ABSTRACT_SOCKETS, _SIGNALS = 3, 1, 2

Rule = tuple[str | Path, int]


def version() -> int:
    """Raises OSError without Landlock."""
    return linux.call("syscall", _CREATE, None, 0, 1)


def restrict_parent(access: Access, in_view: bool, network: bool, gpus: bool, semaphores: bool = True) -> int:
    """Returns the version in force. To a view, this adds only the pipes and sockets in readable folders."""
    abi = version()
    if in_view and abi < MOVES:  # the first version forbids moving a file to another folder
        return 0
    lacking = ((MOVES, _REFER), (TRUNCATION, _TRUNCATE), (UNIX_SOCKETS, _CONNECT))
    handled = _ALL - sum(right for since, right in lacking if abi < since)
    if in_view:
        writable = [Path("/tmp"), Path("/proc"), SHARED_MEMORY, *access.having(Right.WRITE)]
        rules: list[Rule] = [("/", _READ), *((path, _ALL) for path in writable)]
    else:
        # CUDA names its threads through /proc. That is not granted to a root who could steer the kernel there.
        naming = _WRITE_FILE | _TRUNCATE if gpus and not os.access("/proc/sys/kernel/core_pattern", os.W_OK) else 0
        rules = [("/proc", _READ | naming), (SHARED_MEMORY, _SEMAPHORES * semaphores), *_file_rules(access)]
    tcp = _BIND_AND_CONNECT if abi >= TCP and not (in_view or network) else 0
    enforce(_ruleset(handled, tcp, _ABSTRACT_SOCKETS | _SIGNALS if abi >= SCOPES else 0, rules))
    return abi


def child_ruleset() -> int:
    """A domain of its own keeps a child's signals from its parent. Any domain forbids moves that it does not grant."""
    return _ruleset(_REFER, 0, _SIGNALS, [("/", _REFER)])


def enforce(ruleset: int) -> None:
    linux.call("syscall", _RESTRICT, ruleset, 0)
    os.close(ruleset)


def _file_rules(access: Access) -> Iterator[Rule]:
    """Landlock cannot take a right away, so a folder that holds a hidden path is granted entry by entry."""
    holding = {parent for path in access.having(Right.NONE) for parent in path.parents}
    paths = [(path, _ALL if right is Right.WRITE else _READ) for path, right in access.rules.items() if right]
    for path, rights in paths:  # which grows
        if path not in holding:
            yield path, rights
            continue
        yield path, rights & ~(_READ_FILE | _EXECUTE | _CONNECT)
        with contextlib.suppress(OSError):
            paths += [(entry, rights) for entry in path.iterdir() if not (entry in access.rules or entry.is_symlink())]


def _ruleset(files: int, tcp: int, scopes: int, rules: Iterable[Rule]) -> int:
    ruleset = linux.call("syscall", _CREATE, struct.pack("QQQ", files, tcp, scopes), 24, 0)
    for path, rights in rules:
        try:
            target = os.open(path, os.O_PATH)
        except OSError:  # gone, or beyond this user anyway
            continue
        if allowed := rights & files & (_ALL if stat.S_ISDIR(os.fstat(target).st_mode) else _OF_FILES):
            linux.call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, target), 0)
        os.close(target)
    return ruleset
