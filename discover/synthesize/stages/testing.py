"""The test-driven stages: pytest, and a workload. Neither loads any of the implementation into its own process."""

import contextlib
import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from discover.bench.subject import Subject
from discover.evaluate.result import Invalid
from discover.synthesize.stages import host
from discover.synthesize.stages.system import System
from discover.synthesize.stages.workloads import measure

_OPTIONS = (
    *("--quiet", "--tb=short", "--maxfail=5", "--capture=no", "--import-mode=append", "--disable-warnings"),
    *("-p", "no:cacheprovider", "-p", "no:faulthandler", "-rN", "--color=no"),
)


class _Plugin:
    def __init__(self, nursery: Subject) -> None:
        self._nursery, self.passed = nursery, 0

    @pytest.fixture
    def system(self) -> System:
        return System(self._nursery)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.passed += report.when == "call" and report.passed

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        """The frames that carry a call to the implementation would only lengthen the report."""
        if call.excinfo:
            call.excinfo.traceback = call.excinfo.traceback.filter(lambda entry: not _is_ours(Path(entry.path)))


def _is_ours(path: Path) -> bool:
    return path.is_relative_to(Path(__file__).parents[2])


def run_tests(program: Path, order: Callable[[], Any]) -> dict[str, Any]:
    """The sandbox ends the implementation's processes, when the stage does."""
    folder, plugin = program.parent / "tests", _Plugin(host.nursery(program))
    files = {folder / name: text.encode() for name, text in ({"pytest.ini": ""} | order()).items()}
    for path, data in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    # After Python's own, which nothing written there may shadow, and before a project that has its own conftest.py.
    installed = [entry for entry in sys.path if entry.startswith((sys.prefix, sys.base_prefix))]
    sys.path[:0] = [*installed, str(folder)]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    with contextlib.redirect_stdout(io.StringIO()) as report, contextlib.redirect_stderr(report):
        code = pytest.main([*_OPTIONS, str(folder)], [plugin])
    if {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} != files:
        raise Invalid("The tests' folder changed while they ran.")
    if code != pytest.ExitCode.OK or not plugin.passed:
        raise Invalid(report.getvalue().strip())
    return {"combined_score": plugin.passed}


def run_workload(program: Path, order: Callable[[], Any]) -> dict[str, Any]:
    system = System(host.nursery(program))
    return {"combined_score": measure(system, **order())}
