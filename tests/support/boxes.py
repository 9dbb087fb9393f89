"""Warm evaluators, on this machine as it is or with some of its mechanisms taken away."""

import contextlib
import functools
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from discover.evaluate.warm import WarmEvaluator
from discover.task import Confinement, Evaluator
from support.runs import need

RUN_IT = "import runpy\ndef evaluate(path):\n    return runpy.run_path(path)['result']\n"

# Each runs as the warm parent's Python starts. The kernel really refuses the calls, as it does under Docker.
_REFUSE = """\
import errno, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
for call in {calls}:
    rules.add_rule(pyseccomp.ERRNO(errno.EPERM), call)
    if call == "seccomp":
        rules.add_rule(pyseccomp.ERRNO(errno.EINVAL), "prctl", pyseccomp.Arg(0, pyseccomp.EQ, 22))
rules.load()
"""
_OLDER_LANDLOCK = """\
from discover.evaluate import linux
call = linux.call
linux.call = lambda *words: min(call(*words), {}) if words == ("syscall", 444, None, 0, 1) else call(*words)
"""
SYSTEMS = {
    "whole": "",
    "no Landlock": _REFUSE.format(calls=[444]),
    "no namespaces": _REFUSE.format(calls=["unshare"]),
    "Landlock 4 alone": _REFUSE.format(calls=["unshare", "seccomp"]) + _OLDER_LANDLOCK.format(4),
    "Landlock 1 and seccomp": _REFUSE.format(calls=["unshare"]) + _OLDER_LANDLOCK.format(1),
    "nothing": _REFUSE.format(calls=["unshare", 444, "seccomp"]),
    "not Linux": "from discover.evaluate import linux\nlinux.LINUX = False\n",
}


def warm(source=RUN_IT, path="/absent/evaluator.py", env=None, **sandbox):
    evaluator = Evaluator(str(path), source, 20, env=env or {}, sandbox=Confinement(**sandbox))
    return contextlib.closing(WarmEvaluator(evaluator))


def run(evaluator, text, timeout=None):
    return evaluator.evaluate({"program.py": text}, "program.py", timeout)


@functools.cache
def _gaps():
    with warm() as evaluator:
        evaluator.start()
        return evaluator.gaps


def need_sandbox():
    need(not _gaps(), "user namespaces and seccomp")


@contextlib.contextmanager
def system(name):
    """Holds for the evaluators that start meanwhile, since they inherit the import path."""
    need_sandbox()
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        Path(folder, "sitecustomize.py").write_text(f"import sys\nif '-P' in sys.orig_argv: exec({SYSTEMS[name]!r})")
        patch.setattr(sys, "path", [folder, *sys.path])
        yield


def marked(word):
    """By a word of the command line, since a pid from inside the sandbox means nothing here."""
    return [process for process in psutil.process_iter(["cmdline"]) if word in (process.info["cmdline"] or ())]
