"""Runs a command inside an evaluation, under limits, with no way to the judge's files, memory or descriptors."""

import contextlib
import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from discover.bench.judge.running import Allowance, Command, Ran, Rules, Running, Stream, has_landlock
from discover.evaluate import linux
from discover.evaluate.access import SYSTEM, Right
from discover.evaluate.environment import tool_folders
from discover.evaluate.harness import Crashed
from discover.evaluate.scratch import remove
from discover.evaluate.tree import Tree
from discover.task import data_folder

_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")

log = logging.getLogger(__name__)


class Jail:
    """Owns this process's future children, so it belongs in a scorer's `run_file`."""

    def __init__(self, secrets: Sequence[Path] = ()) -> None:
        linux.prctl(linux.PR_SET_DUMPABLE, 0)
        self._tree = Tree()
        tools = [*map(Path, (*SYSTEM, sys.prefix, sys.base_prefix)), *tool_folders(os.environ)]
        hidden = [Path.cwd(), data_folder("benchmarks"), *secrets]
        self._rules = _granted(tools, Right.READ) | _granted([*map(Path, _DEVICES)], Right.WRITE)
        self._rules |= _granted(hidden, Right.NONE)

    @contextlib.contextmanager
    def folder(self) -> Iterator[Path]:
        """Under a name that no command can guess. Whatever still runs at the end is killed."""
        folder = Path(tempfile.mkdtemp(dir=Path.cwd()))
        try:
            yield folder
        finally:
            self._tree.kill()
            remove(folder)

    def run(self, command: Command, allowance: Allowance, folder: Path, stdin: Stream = subprocess.DEVNULL) -> Ran:
        """`folder` is the only place where it may write."""
        return self.start(command, allowance, folder, stdin).wait()

    def start(
        self, command: Command, allowance: Allowance, folder: Path, stdin: Stream, stdout: int | None = None
    ) -> Running:
        rules = self._rules | _granted(command.reads, Right.READ) | _granted([folder], Right.WRITE)
        try:
            return Running(command, allowance, folder, rules, stdin, stdout)
        except OSError as error:  # a source can have its compiler build a library
            raise Crashed(f"{Path(command.words[0]).name} could not be started: {error.strerror}.") from None

    def answer(self, command: Command, allowance: Allowance, given: bytes) -> Ran:
        """In a folder of its own, so that nothing passes from one run to the next."""
        with self.folder() as folder, tempfile.TemporaryFile() as stdin:
            stdin.write(given)
            stdin.seek(0)
            return self.run(command, allowance, folder, stdin)


def warn_of_gaps() -> None:
    """For a benchmark's `prepare`."""
    if not has_landlock():
        log.warning("The sandbox cannot enforce here: the hiding of a judge's files from a program (needs Landlock).")


def _granted(paths: Sequence[Path], right: Right) -> Rules:
    return {path.resolve(): right for path in paths}
