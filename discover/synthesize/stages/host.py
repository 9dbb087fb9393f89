"""The implementation's side: its processes, and how they answer a call."""

import base64
import builtins
import contextlib
import functools
import io
import os
import pickle
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from discover.bench.subject import Subject
from discover.evaluate import landlock
from discover.evaluate.access import Access, Right
from discover.evaluate.harness import Crashed

# Less those that would quietly end a test's loop, and those that a message alone cannot make.
_UNSENT = (StopIteration, StopAsyncIteration, ExceptionGroup, UnicodeError)
ERRORS = {
    name: kind
    for name, kind in vars(builtins).items()
    if isinstance(kind, type) and issubclass(kind, Exception) and not issubclass(kind, _UNSENT)
}
_objects: list[Any] = []  # what each Remote stands for


def nursery(program: Path) -> Subject:
    """Make it before the tests or the workload are read. It forks each process, so none has those in memory.

    Temporary files, the caller's too, go to a folder that the implementation may write to.
    """
    tempfile.tempdir = os.environ["TMPDIR"] = os.environ["HOME"] = tempfile.mkdtemp(dir=program.parent)
    return Subject(lambda: _Nursery(program).serve)


class _Nursery:
    def __init__(self, program: Path) -> None:
        self._program, self._running, self._started = program, contextlib.ExitStack(), 0

    def serve(self, process: int | None, call: bytes) -> Any:
        """Passes a call on. With no process, it starts a new one and returns its number."""
        if process is None:
            self._running.close()
            self._subject = self._running.enter_context(Subject(functools.partial(_start, self._program)))
            self._started += 1
            return self._started
        if process != self._started:
            raise Crashed("That object belongs to a process from before a restart. Load its module again.")
        return self._subject.ask(call)


def _start(program: Path) -> Callable[..., Any]:
    writable = dict.fromkeys((program, Path(tempfile.gettempdir()), Path(os.devnull)), Right.WRITE)
    with contextlib.suppress(OSError):  # a kernel without Landlock, which docs/synthesize.md warns of
        access = Access({Path("/"): Right.READ} | writable, (), frozenset())
        landlock.restrict_parent(access, in_view=False, network=True, gpus=False)
    os.chdir(program)
    sys.path.insert(0, str(program))
    return _serve


def _serve(call: bytes) -> list[str]:
    function, arguments = pickle.loads(call)
    try:
        result = function(*arguments)
    except Exception as error:
        kind = next(name for kind in type(error).__mro__ if ERRORS.get(name := kind.__name__) is kind)
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename.startswith(sys.path[0])]
        return ["raised", kind, str(error), "".join(traceback.format_list(own[-4:]))]
    _Writer(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(result)
    return ["returned", base64.b64encode(buffer.getvalue()).decode()]


class _Writer(pickle.Pickler):
    def reducer_override(self, item: Any) -> Any:
        """Called for whatever is not plain data."""
        if item is held:
            return NotImplemented
        _objects.append(item)
        return held, (len(_objects) - 1,)


def held(index: int) -> Any:
    return _objects[index]


def batch(target: Any, calls: list[Sequence[Any]]) -> list[Any]:
    return [getattr(target, call[0])(*call[1:]) for call in calls]
