"""The share of a problem's test cases that a program passes, here or at a remote judge."""

from pathlib import Path
from typing import Any

from discover.bench.judge.judging import judge, summary
from discover.bench.judge.languages import source_of
from discover.bench.judge.remote import submit
from discover.bench.records import scored


def run_file(program: Path, name: str, archive: str = "", **remote: Any) -> Any:
    return judge(program, archive) if archive else source_of(program)


def score(answer: Any, name: str, archive: str = "", **remote: Any) -> dict[str, Any]:
    """The hook is called here, where a failure stops the run and is not held against the program."""
    if archive:
        return summary(answer, 1, name)
    passed, total, message = submit(answer, **remote)
    return scored(passed / total, message, accepted=passed, workload=name)
