"""Finds Docker or Podman, and knows the little in which they differ."""

import json
import math
import os
import shutil
from dataclasses import dataclass
from typing import Any

from discover.errors import UserError
from discover.evaluate.containers.calls import OnWait, call

_ANSWER_SECONDS = 30
_LIMITS = {"memory": "memory", "cpu": "CPUs", "pids": "processes"}  # by control group


@dataclass(frozen=True)
class Engine:
    program: str
    podman: bool
    version: str
    cpus: int
    controllers: frozenset[str]  # the control groups that it can limit

    @property
    def name(self) -> str:
        return "Podman" if self.podman else "Docker"

    @property
    def gaps(self) -> tuple[str, ...]:
        """Each follows "The sandbox cannot enforce here: "."""
        cure = f"needs {self.name} run as root, or control groups v2 delegated to your user"
        missing = " or ".join(what for group, what in _LIMITS.items() if group not in self.controllers)
        return (f"a container's limit on {missing} ({cure})",) if missing else ()

    def limit_flags(self, memory_mb: int, cpus: float, tasks: int) -> list[str]:
        """An engine may refuse to start a container with a limit that it cannot apply."""
        flags = {
            "memory": [f"--memory={memory_mb}m", f"--memory-swap={memory_mb}m"],
            "cpu": [f"--cpus={min(cpus or self.cpus, self.cpus):g}"],
            "pids": [f"--pids-limit={tasks}"],
        }
        return [flag for group in flags if group in self.controllers for flag in flags[group]]

    def gpu_flags(self, gpus: float) -> list[str]:
        """The devices that Ray gave this worker, or else the first ones."""
        if not gpus:
            return []
        given = os.environ.get("CUDA_VISIBLE_DEVICES")
        devices = (given.split(",") if given else [*map(str, range(math.ceil(gpus)))])[: math.ceil(gpus)]
        if self.podman:
            return [f"--device=nvidia.com/gpu={device}" for device in devices]
        return [f'--gpus="device={",".join(devices)}"']  # the quotes keep the list one field of CSV


def find_engine(on_wait: OnWait = lambda: None) -> Engine:
    """The first that answers: Docker's client is often installed with no server behind it."""
    complaints = []
    for name in ("docker", "podman"):
        if not (program := shutil.which(name)):
            complaints.append(f"{name} is not on the PATH")
            continue
        outcome = call([program, "info", "--format", "{{json .}}"], on_wait, _ANSWER_SECONDS)
        if outcome.code == 0 and (engine := _described(program, outcome.out)):
            return engine
        complaints.append(f"`{name} info` failed ({outcome.complaint.splitlines()[-1]})")
    raise UserError(f"No container engine works: {', and '.join(complaints)}. Install or start Docker or Podman.")


def describe_engine() -> str:
    """One line for `discover doctor`."""
    try:
        engine = find_engine()
    except UserError as error:
        return str(error)
    return f"{engine.name} {engine.version}" + (f", which cannot enforce {'; '.join(engine.gaps)}" * bool(engine.gaps))


def _described(program: str, text: bytes) -> Engine | None:
    """By the form of its answer, since `docker` may be another name for Podman."""
    try:
        info: dict[str, Any] = json.loads(text)
    except ValueError:
        return None
    if host := info.get("host"):
        ignored = host["security"]["rootless"] and host["cgroupVersion"] == "v1"
        groups = () if ignored else host.get("cgroupControllers") or ()
        return Engine(program, True, info["version"]["Version"], host["cpus"], frozenset(groups))
    if not info.get("ServerVersion"):
        return None
    keys = {"memory": "MemoryLimit", "cpu": "CpuCfsQuota", "pids": "PidsLimit"}
    return Engine(program, False, info["ServerVersion"], info["NCPU"], frozenset(g for g in keys if info.get(keys[g])))
