"""Which paths an evaluation may read or write. Namespaces and Landlock each enforce the same answer."""

import contextlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from urllib.parse import unquote

from discover.errors import UserError
from discover.evaluate.environment import tool_folders
from discover.evaluate.keys import secrets_under, system_secrets
from discover.evaluate.scratch import PREFIX
from discover.task import Evaluator

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix", "/gnu", "/snap"),
    *("/etc/resolv.conf", "/run/opengl-driver", "/var/cache/fontconfig", "/var/lib/texmf"),
)
_CLOSED = ("/proc", "/dev", "/run", "/var/run/secrets", "/etc/environment", "/tmp")
_DEVICES = ("null", "zero", "full", "random", "urandom")
_GPU_DEVICES = ("nvidia*", "dri", "kfd", "dxg", "accel*")
_IN_TEMP = (".*", f"{PREFIX}*", "ray", "ssh-*", "tmux-*", "krb5cc*")
_DEPTH = 6


class Right(IntEnum):
    NONE = 0
    READ = 1
    WRITE = 2


@dataclass(frozen=True)
class Access:
    rules: dict[Path, Right]  # by real path, parents first; the nearest rule above a path decides
    named: tuple[Path, ...]  # the granted paths as they are spelt, which may be through links
    secrets: frozenset[Path]  # hidden by default, and not by `sandbox.hide`

    def rule(self, path: Path) -> Path | None:
        return next((above for above in (path, *path.parents) if above in self.rules), None)

    def right(self, path: Path) -> Right:
        return self.rules[rule] if (rule := self.rule(path)) else Right.NONE

    def having(self, right: Right) -> list[Path]:
        return [path for path, given in self.rules.items() if given is right]


def plan_access(evaluator: Evaluator, env: Mapping[str, str], scratch: Path) -> Access:
    sandbox, folder = evaluator.sandbox, Path(evaluator.path).absolute().parent
    imports = [Path(entry).absolute() for entry in sys.path] + list(_editable_checkouts())
    python = [Path(sys.executable), Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[1]]
    tools, libraries = [*python, *tool_folders(env)], [path for path in imports if _is_library(path)]
    own = [folder, *(path for path in imports if path not in libraries), *map(Path, sandbox.read)]
    writable = [made_if_absent(Path(path)) for path in sandbox.write]
    read = [*map(Path, SYSTEM), *tools, *libraries, *own]
    write = [*writable, scratch, *_devices(evaluator.gpus > 0)]

    grants = dict.fromkeys(_real(read), Right.READ) | dict.fromkeys(_real(write), Right.WRITE)
    grants = {path: right for path, right in grants.items() if os.path.lexists(path)}
    granted = Access(grants, (), frozenset())
    working = [path for path in _working_folder() if granted.right(path)]
    secrets = _secrets(_real([*own, *writable, *working]), _real(tools), scratch.parent)
    if granted.right(folder.resolve()) is Right.READ:  # under Landlock, this also hides the files made there later
        secrets |= _real([folder / ".env"])
    secrets -= grants.keys()
    rules = grants | dict.fromkeys(secrets | _real(map(Path, sandbox.hide)), Right.NONE)
    return Access(_pruned(rules), tuple(dict.fromkeys(read + write)), frozenset(secrets))


def _secrets(own: set[Path], tools: set[Path], temp: Path) -> set[Path]:
    found = [*map(Path, _CLOSED), temp, *system_secrets(), *Path.home().glob(".*")]
    found += [path for folder in {temp, Path("/tmp")} & own for name in _IN_TEMP for path in folder.glob(name)]
    if name := os.environ.get("RAY_TMPDIR"):
        found.append(Path(name, "ray"))
    found += map(Path, filter(None, map(os.environ.get, ("RAY_AUTH_TOKEN_PATH", "GOOGLE_APPLICATION_CREDENTIALS"))))
    found += [path for folder in own for path in secrets_under(folder, 2 if folder == Path("/") else _DEPTH)]
    # A project may lie in a system folder, as /opt/app does, with its keys above the evaluator.
    above = {parent for folder in own for parent in folder.parents}
    roots = _real(map(Path, os.environ.get("SSL_CERT_DIR", "/etc/ssl/certs").split(os.pathsep)))  # public *.pem files
    found += [path for folder in (tools | above) - own - roots for path in secrets_under(folder, 1)]
    return _real(path for path in found if not (path.is_symlink() and path.is_dir() and path.parent == Path.home()))


def _pruned(rules: dict[Path, Right]) -> dict[Path, Right]:
    """Drop the rules that change nothing. What is writable is not made read-only by a rule below it."""
    access = Access({}, (), frozenset())
    for path in sorted(rules):
        right, inherited = rules[path], access.right(path)
        if right > inherited or (inherited and not right):
            access.rules[path] = right
    return access.rules


def _real(paths: Iterable[Path]) -> set[Path]:
    return {Path(os.path.realpath(path)) for path in paths}


def _is_library(path: Path) -> bool:
    """Installed packages are not searched for secrets: they are large, and their key files are test data."""
    return path.name in ("site-packages", "dist-packages") or path.is_relative_to(Path(os.__file__).parent)


def _editable_checkouts() -> Iterator[Path]:
    """Some are reached through an import hook, and not through sys.path."""
    for record in (record for entry in sys.path for record in Path(entry).glob("*.dist-info/direct_url.json")):
        with contextlib.suppress(OSError, ValueError):
            match json.loads(record.read_bytes()):
                case {"url": str(url), "dir_info": {"editable": True}}:
                    yield Path(unquote(url.removeprefix("file://")))


def _working_folder() -> Iterator[Path]:
    with contextlib.suppress(FileNotFoundError):
        yield Path.cwd()


def _devices(gpus: bool) -> list[Path]:
    return [path for name in (*_DEVICES, *(_GPU_DEVICES if gpus else ())) for path in Path("/dev").glob(name)]


def made_if_absent(path: Path) -> Path:
    try:
        if not path.exists():
            path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot create {path}: {error.strerror}. Create it, or change sandbox.write.") from None
    return path
