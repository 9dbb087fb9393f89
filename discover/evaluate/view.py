"""Builds, from mounts, a file system that holds only what an evaluation may see."""

import contextlib
import errno
import os
import re
from collections.abc import Iterator
from pathlib import Path

from discover.evaluate import linux
from discover.evaluate.access import Access, Right
from discover.evaluate.scratch import ROOT, TEMP

SHARED_MEMORY = Path("/dev/shm")
_RDONLY, _NOSUID, _NODEV, _NOEXEC, _REMOUNT, _BIND, _RECURSIVE = 1, 2, 4, 8, 0x20, 0x1000, 0x4000
_UNBINDABLE, _PRIVATE, _DETACH = 1 << 17, 1 << 18, 2
_COVER = "cover"  # an unreadable file, mounted over each hidden one
_STREAMS = {"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"}
_OURS = (Path("/"), Path("/tmp"), Path("/dev"))  # a grant of one of these is mounted entry by entry


def enter_view(access: Access, scratch: Path) -> None:
    root = scratch / ROOT
    _mount("", Path("/"), _RECURSIVE | _PRIVATE)
    _mount("tmpfs", root, kind="tmpfs", options="mode=755")
    _mount("", root, _UNBINDABLE)  # a granted folder may hold it
    (scratch / _COVER).touch(0)
    _bind(scratch / TEMP, root / "tmp")
    (memory := _inside(root, SHARED_MEMORY)).mkdir(parents=True)
    _mount("tmpfs", memory, kind="tmpfs")
    for name, descriptor in _STREAMS.items():
        (root / "dev" / name).symlink_to(f"/proc/self/fd{descriptor}")
    for path, right in access.rules.items():
        _apply(access, root, path, right)
    for link in {link for path in access.named for link in _links(path)}:
        _copy_link(root, link)
    _mount_proc(root / "proc")
    _seal(access, root)
    (scratch / _COVER).unlink()
    os.chdir(root)
    linux.call("pivot_root", b".", b".")
    linux.call("umount2", b".", _DETACH)
    os.chdir(scratch)


def _apply(access: Access, root: Path, path: Path, right: Right) -> None:
    target = _inside(root, path)
    if path.is_relative_to("/proc") or not os.path.lexists(path) or (path in _OURS and not right):
        return
    if path in _OURS:
        for entry in path.iterdir():
            with contextlib.suppress(FileNotFoundError):
                if entry.is_symlink():
                    _copy_link(root, entry)
                elif entry not in access.rules:
                    _apply(access, root, entry, right)
    elif right:
        _bind(path, target)
    elif target.is_dir():
        _mount("tmpfs", target, kind="tmpfs", options="mode=111")  # a grant may lie further in
    elif target.exists():
        _bind(root.parent / _COVER, target)


def _bind(source: Path, target: Path) -> None:
    if not os.path.lexists(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.mkdir() if source.is_dir() else target.touch()
    _mount(str(source), target, _BIND | _RECURSIVE)


def _copy_link(root: Path, link: Path) -> None:
    if not os.path.lexists(copy := _inside(root, link)):
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.symlink_to(link.readlink())


def _mount_proc(proc: Path) -> None:
    """A process may write its own entries, as CUDA does. The rest steer the kernel, and would obey root."""
    proc.mkdir()
    _mount("proc", proc, _NOSUID | _NODEV | _NOEXEC, kind="proc")
    for entry in proc.iterdir():
        if not entry.name.isdigit() and not entry.is_symlink():
            _bind(entry, entry)


def _seal(access: Access, root: Path) -> None:
    """Make mounts read-only. A device can be written even so, but not given another mode."""
    for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
        point = Path(os.fsdecode(re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), line.split()[4])))
        if not point.is_relative_to(root):
            continue
        path = "/" / point.relative_to(root)
        granted = access.right(path) is Right.WRITE and not (path.is_relative_to("/dev") and path.is_char_device())
        if not granted and path not in (Path("/tmp"), Path("/proc"), SHARED_MEMORY):
            try:
                locked = os.statvfs(point).f_flag & (_NOSUID | _NODEV | _NOEXEC)
                _mount("", point, _REMOUNT | _BIND | _RDONLY | locked)
            except OSError as error:
                if error.errno not in (errno.ENOENT, errno.EINVAL, errno.EACCES):  # covered, or out of reach
                    raise


def _links(path: Path, hops: int = 8) -> Iterator[Path]:
    """The symbolic links that are followed on the way to a path."""
    for step in (path, *path.parents):
        if os.path.islink(step) and hops:  # noqa: PTH114
            yield (link := step.parent.resolve() / step.name)
            yield from _links(link.parent / link.readlink(), hops - 1)


def _inside(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def _mount(source: str, target: Path, flags: int = 0, kind: str = "", options: str = "") -> None:
    try:
        linux.call("mount", os.fsencode(source), bytes(target), kind.encode(), flags, options.encode() or None)
    except OSError as error:
        raise OSError(error.errno, error.strerror, source or str(target)) from None
