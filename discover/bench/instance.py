"""The instance that a benchmark's parameters name. Its `instance.py` works that out in the driver, before a run."""

import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, ValidationError, validate_call

from discover.errors import UserError
from discover.evaluate.harness import load_module
from discover.task import Record, read_text


@dataclass(frozen=True)
class Instance:
    record: Record | None = None
    workload: str = ""  # named in the results
    params: dict[str, Any] | None = None  # for the scorer, in place of those in the settings
    read: tuple[Path, ...] = ()  # data that the scorer needs
    hide: tuple[Path, ...] = ()  # data that no candidate may see; a shipped seed among these is not used
    statement: str = ""  # follows `prompt.task`
    timeout: float | None = None  # unless evaluator.timeout is set
    network: bool = False  # only for a scorer that hands the program to a judge elsewhere, and never runs it
    write: tuple[Path, ...] = ()  # such as that judge's socket
    models: tuple[str, ...] = ()  # the roles of those that the scorer calls
    held_out: Instance | None = None  # scores the winner. What it may `read` is hidden from the search.
    passing: float | None = None  # the combined_score that the winner needs for that


def prepare(folder: Path, params: dict[str, Any], suffix: str = ".py") -> Instance:
    """The annotations of the benchmark's `prepare` check its parameters. It gets the program's `suffix` on asking."""
    if not (path := folder / "instance.py").exists():
        return Instance()
    module = load_module("discover_instance", str(path), read_text(path, "benchmark's instance"))
    if "suffix" in inspect.signature(module.prepare).parameters:
        params = {"suffix": suffix} | params
    try:
        instance: Instance = validate_call(config=ConfigDict(strict=True))(module.prepare)(**params)
    except ValidationError as failure:
        if failure.title != module.prepare.__qualname__:
            raise
        error = failure.errors()[0]
        raise UserError(f"Bad value {error['input']!r} for 'bench.{error['loc'][0]}'. {error['msg']}.") from None
    return instance


def between(low: int, high: int | None = None) -> Any:
    """For a parameter's annotation."""
    return Field(ge=low, le=high)
