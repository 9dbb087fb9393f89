"""What a container may use, as the engine's flags."""

import csv
import io
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from discover.errors import UserError
from discover.evaluate.access import made_if_absent
from discover.evaluate.containers.engine import Engine
from discover.evaluate.containers.task import ContainerTask
from discover.evaluate.environment import thread_counts
from discover.evaluate.limits import MB, Limits
from discover.evaluate.private import is_private
from discover.task import Confinement, Evaluator

_TEMPLATE = re.compile(r"\$\{(\w+)(?::-(.*))?\}", re.DOTALL)
# Values travel under other names. On a command line anyone could read them, and under their own names a task's PATH
# or DOCKER_HOST would steer the engine's client.
_CARRIER = "DISCOVER_SET_"
_PROXIES = [case(f"{kind}_proxy") for kind in ("http", "https", "ftp", "all") for case in (str.lower, str.upper)]


def variables(evaluator: Evaluator, task: ContainerTask) -> dict[str, str]:
    """By their carriers' names."""
    env = thread_counts(evaluator.cpus) | evaluator.env
    env |= {name: _filled(value, evaluator, task) for name, value in task.env.items()}
    if odd := [name for name in env if not (name.isascii() and name.isidentifier())]:
        raise UserError(f"A shell cannot set the variable {odd[0]!r} that evaluator.env names. Rename it.")
    return {_CARRIER + name: value for name, value in env.items()}


def _filled(value: str, evaluator: Evaluator, task: ContainerTask) -> str:
    """From granted variables only, so that a downloaded task cannot ask for a key."""
    if not (template := _TEMPLATE.fullmatch(value)):
        return value
    name, default = template.groups()
    if (filled := evaluator.env.get(name, default)) is None:
        raise UserError(f"{task.folder / 'task.toml'} needs the variable {name}. Grant it with evaluator.env=[{name}].")
    return filled


def preamble(env: dict[str, str], limits: Limits) -> str:
    """Shell commands that come first in a container. Podman's --ulimit would drop the user's own default ulimits."""
    exports = (f'export {name.removeprefix(_CARRIER)}="${name}"; unset {name}' for name in env)
    ulimits = [f"ulimit -f {limits.file_mb * MB // 512}", f"ulimit -t {math.ceil(limits.cpu_seconds)}"]
    return "\n".join([*exports, *ulimits, ""])


def flags(engine: Engine, evaluator: Evaluator, task: ContainerTask, limits: Limits) -> Iterator[str]:
    yield from engine.limit_flags(limits.memory_mb, evaluator.cpus, limits.tasks)
    yield from engine.gpu_flags(evaluator.gpus)
    yield from ("--security-opt=no-new-privileges", "--cap-drop=NET_RAW", "--cap-drop=MKNOD")
    yield from _mounts(evaluator.sandbox)
    if task.offline or not evaluator.sandbox.network:
        yield "--network=none"
    elif task.has_allowlist:
        raise UserError(
            f"{task.folder / 'task.toml'} allows only some hosts, and sandbox.network=true would allow all. "
            'Leave that setting out, or set network_mode = "public" in that file, with no allowed_hosts.'
        )
    if engine.podman:
        yield "--http-proxy=false"  # or it would pass our proxy variables in, passwords and all
        yield from ("--pid=private", "--ipc=private")  # whatever containers.conf says: our shell signals all it sees
    else:
        yield from (f"--env={name}=" for name in _PROXIES)  # or Docker would fill them from ~/.docker/config.json
    if task.user:
        yield f"--user={task.user}"
    if task.workdir:
        yield f"--workdir={task.workdir}"


def mount(source: Path | str, target: str, *options: str) -> str:
    """Both engines read the value as CSV."""
    fields = ["type=bind", f"source={source}", f"target={target}", *options]
    csv.writer(line := io.StringIO(), lineterminator="").writerow(fields)
    return f"--mount={line.getvalue()}"


def _mounts(sandbox: Confinement) -> Iterator[str]:
    granted = {path: ["readonly"] for path in sandbox.read if Path(path).exists()}
    granted |= {str(made_if_absent(Path(path))): [] for path in sandbox.write}
    for path, options in granted.items():
        if hidden := next((name for name in _hidden_in(path, sandbox) if name not in granted), None):
            raise UserError(
                f"A container would see all of {path}, and so {hidden}, which is secret or held out. "
                "Grant only the files or folders that the evaluator needs."
            )
        yield mount(path, path, *options)


def _hidden_in(path: str, sandbox: Confinement) -> Iterator[str]:
    yield from (hidden for hidden in sandbox.hide if Path(hidden).is_relative_to(path))
    for folder, folders, names in os.walk(path):
        yield from (str(Path(folder, name)) for name in (*folders, *names) if is_private(name))
