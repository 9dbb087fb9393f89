"""Each engine's settings, and what a run must have for it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

from discover.edits.blocks import layout
from discover.errors import UserError, install_command
from discover.interop.engines.child import environment
from discover.records import Seed
from discover.search.base import Amount, Count, Policy, Positive, Scope, Search, Share
from discover.task import FOLDER

_VERSION = "import importlib.metadata as m, sys; print(m.version(sys.argv[1]))"
_PROBE_SECONDS = 60


@dataclass(frozen=True)
class Engine(Search):
    python: str | None  # that has the package, if ours does not

    model_use: ClassVar[str] = "required"
    package: ClassVar[str]
    release: ClassVar[str]  # an adapter reaches into its package, so no other will do
    adapter: ClassVar[str]
    sequential: ClassVar[bool] = False
    cure: ClassVar[str] = (
        f"Install it with `{install_command('engines')}`, or name a Python that has it in search.python"
    )

    def policy(self, scope: Scope) -> Policy:
        raise UserError(
            f"{self.package} keeps its own population, so it cannot be part of another search. Run it alone."
        )

    @property
    def interpreter(self) -> str:
        """Links are not followed, which would leave a virtual environment. A Path would drop a leading "./"."""
        if not (found := shutil.which(os.path.expanduser(self.python or sys.executable))):  # noqa: PTH111
            raise UserError(f"search.python '{self.python}' is not a program. Give the path of a Python interpreter.")
        return str(Path(found).absolute())

    def check(self, agentic: bool, deterministic: bool, seeds: Sequence[Seed] | None, entry: str) -> None:
        """`seeds` is None for a run that has its programs already."""
        if agentic:
            raise UserError(f"{self.package} writes its own prompts, with no tools. Leave agentic mode off.")
        if deterministic:
            raise UserError(f"{self.package} takes results as they come, so no run repeats. Set deterministic=false.")
        if entry == FOLDER:
            raise UserError(f"{self.package} evolves one file, not a folder. Give it a file, or choose another search.")
        if seeds is not None:
            self.check_seeds(seeds, entry)
        self._check_installed()

    def _check_installed(self) -> None:
        command = [self.interpreter, "-c", _VERSION, self.package]
        try:
            probe = subprocess.run(command, capture_output=True, env=environment(), timeout=_PROBE_SECONDS, check=False)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise UserError(f"Cannot run {command[0]}: {error}. Name a Python interpreter in search.python.") from None
        if (found := probe.stdout.decode(errors="replace").strip()) != self.release:
            has = f"has {found[:40]}" if found else "does not have it"
            raise UserError(f"This search needs {self.package}=={self.release}, and {command[0]} {has}. {self.cure}.")

    def check_seeds(self, seeds: Sequence[Seed], entry: str) -> None:
        if not seeds:
            raise UserError(f"{self.package} needs an initial program. Give one, or choose another search.")


@dataclass(frozen=True)
class OpenEvolve(Engine):
    islands: Positive
    population_size: Positive
    archive_size: Positive
    feature_dimensions: tuple[str, ...]
    feature_bins: Positive | dict[str, Positive] | None = field(metadata={"form": "a count, or one for each dimension"})
    exploration_ratio: Share
    exploitation_ratio: Share
    top_programs: Count
    diverse_programs: Count
    migration_interval: Positive
    migration_rate: Share
    rewrite_share: Share

    package, release, adapter = "openevolve", "0.4.1", "open_evolve"


@dataclass(frozen=True)
class GEPA(Engine):
    selection: Literal["pareto", "top_k_pareto", "best"]
    epsilon: Share
    accept_ties: bool

    package, release, adapter = "gepa", "0.1.4", "genetic_pareto"
    sequential = True


@dataclass(frozen=True)
class ShinkaEvolve(Engine):
    islands: Positive
    archive_size: Positive
    selection: Literal["weighted", "power_law", "beam_search"]
    selection_pressure: Amount
    top_programs: Count
    diverse_programs: Count
    patches: dict[Literal["diff", "full", "cross"], Amount]
    temperatures: tuple[Amount, ...]
    bandit: bool
    cost_weight: Share
    scratchpad_interval: Positive | None
    migration_interval: Positive
    migration_rate: Share

    package, release, adapter = "shinka-evolve", "0.0.7", "shinka_evolve"
    cure = (
        "It cannot share an environment with LiteLLM, so make one for it with `python -m venv shinka && "
        f"shinka/bin/pip install {package}=={release}`, and pass search.python=shinka/bin/python"
    )

    def __post_init__(self) -> None:
        if not (self.temperatures and (self.patches.get("diff") or self.patches.get("full"))):
            raise UserError("ShinkaEvolve could ask for nothing. Give search.temperatures, and search.patches.diff.")

    def check_seeds(self, seeds: Sequence[Seed], entry: str) -> None:
        super().check_seeds(seeds, entry)
        if not all(layout(seed.files[entry]).marked for seed in seeds):
            raise UserError(
                "ShinkaEvolve edits only marked blocks, and the program has none. "
                "Put EVOLVE-BLOCK-START and EVOLVE-BLOCK-END comments around what may change."
            )
