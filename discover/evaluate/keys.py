"""Searches folders for the files that are likely to hold a key."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from discover.evaluate.private import NAMES, is_private

_LIBRARIES = ("site-packages", "dist-packages", "node_modules", "__pycache__")
_PER_FOLDER, _PER_SEARCH = 5_000, 50_000  # entries, since a data set may have millions


def secrets_under(folder: Path, depth: int) -> Iterator[Path]:
    """Sockets count too: an agent's or a daemon's is as good as its key."""

    def secret(entry: os.DirEntry[str]) -> bool:
        special = not (entry.is_symlink() or entry.is_file() or entry.is_dir())
        return is_private(entry.name) or (special and stat.S_ISSOCK(entry.stat().st_mode))

    return _search(folder, depth, secret)


def system_secrets() -> Iterator[Path]:
    """What /etc keeps from ordinary users, and root could read even without capabilities."""

    def secret(entry: os.DirEntry[str]) -> bool:
        private = not entry.stat(follow_symlinks=False).st_mode & stat.S_IROTH
        return private or (is_private(entry.name) and not entry.name.endswith(".pem"))

    return _search(Path("/etc"), 5, secret)


def _search(root: Path, depth: int, secret: Callable[[os.DirEntry[str]], bool]) -> Iterator[Path]:
    """Breadth first, so that what the budget cuts off is the deepest."""
    folders, seen = [(str(root), depth)], 0
    for folder, levels in folders:  # which grows
        entries = _entries(folder) if seen < _PER_SEARCH else None
        if entries is None or len(entries) == _PER_FOLDER:
            names = NAMES if entries else NAMES[:1]
            yield from (Path(folder, name) for name in names if os.path.lexists(f"{folder}/{name}"))
        for entry in entries or ():
            seen += 1
            with contextlib.suppress(OSError):  # it may have gone
                if secret(entry):
                    yield Path(entry.path)
                elif levels > 1 and entry.is_dir(follow_symlinks=False) and entry.name not in _LIBRARIES:
                    folders.append((entry.path, levels - 1))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(islice(entries, _PER_FOLDER))
    except OSError:
        return []
