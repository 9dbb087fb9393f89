"""What runs in the sandbox. A stage's order comes among the candidate's files, under a name that none can have."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from discover.synthesize.stages import proving, testing

Stage = Callable[[Path, Callable[[], Any]], dict[str, Any]]
_STAGES: dict[str, Stage] = {
    ".tests": testing.run_tests,
    ".workload": testing.run_workload,
    ".specification": proving.check_specification,
    ".proof": proving.check_proof,
}


def evaluate(path: str) -> dict[str, Any]:
    """The order leaves the disk first. A stage reads it only after the fork that the candidate descends from."""
    program = Path(path).resolve()
    name = next(name for name in _STAGES if (program / name).is_file())
    with (program / name).open("rb") as order:
        (program / name).unlink()
        return _STAGES[name](program, lambda: json.load(order))
