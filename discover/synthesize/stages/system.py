"""What tests and workloads see of an implementation, which runs in another process and sends back only plain data."""

import base64
import functools
import importlib
import io
import operator
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from discover.bench.subject import Subject
from discover.evaluate.result import Invalid
from discover.synthesize.stages import host

Send = Callable[[bytes], Any]  # a pickled call, to the implementation's process
_TAMPERED = "The implementation wrote to the channel that carries its results."


class System:
    """The `system` of a test or a workload."""

    def __init__(self, nursery: Subject) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self._nursery = nursery
        self.restart()

    def restart(self) -> None:
        """Kills the implementation without warning, and starts a new process. Its folder stays."""
        self._send = functools.partial(self._nursery.ask, self._nursery.ask(None, b""))

    def load(self, module: str) -> Any:
        return _ask(self._send, importlib.import_module, module)

    def batch(self, target: Remote, calls: Iterable[Sequence[Any]]) -> Any:
        """Makes each call, a method's name and its arguments, and returns the results. It costs one round trip."""
        if type(results := _ask(self._send, host.batch, target, list(calls))) is not list:
            raise Invalid(_TAMPERED)  # a handle could put its work off until the clock has stopped
        return results


class Remote:
    """An object that stays with the implementation. It equals nothing, so a comparison cannot be rigged."""

    __slots__ = ("_index", "_send")

    def __init__(self, send: Send, index: int) -> None:
        self._send, self._index = send, index

    def __reduce__(self) -> tuple[Any, ...]:
        return host.held, (self._index,)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _ask(self._send, getattr, self, name)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return _ask(self._send, functools.partial(operator.call, **named), self, *arguments)

    def __getitem__(self, key: Any) -> Any:
        return _ask(self._send, operator.getitem, self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        _ask(self._send, operator.setitem, self, key, value)

    def __delitem__(self, key: Any) -> None:
        _ask(self._send, operator.delitem, self, key)

    def __contains__(self, item: Any) -> bool:
        return _ask(self._send, operator.contains, self, item) is True

    def __bool__(self) -> bool:
        return _ask(self._send, bool, self) is True

    def __len__(self) -> int:
        return int(_ask(self._send, len, self))

    def __iter__(self) -> Iterator[Any]:
        yield from _ask(self._send, list, self)

    def __repr__(self) -> str:
        return "<an object of the implementation>"


def _ask(send: Send, function: Callable[..., Any], *arguments: Any) -> Any:
    match send(pickle.dumps((function, arguments))):
        case ["returned", str(data)]:
            return _Reader(base64.b64decode(data), send).load()
        case ["raised", str(kind), str(message), str(trace)] if kind in host.ERRORS:
            error = host.ERRORS[kind](message)
            error.add_note(trace)
            raise error
    raise Invalid(_TAMPERED)


class _Reader(pickle.Unpickler):
    """It imports nothing, so a pickle can make only plain data and Remotes."""

    def __init__(self, data: bytes, send: Send) -> None:
        super().__init__(io.BytesIO(data))
        self._send = send

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) != (host.__name__, host.held.__name__):
            raise Invalid(f"The implementation sent {module}.{name} in place of plain data.")
        return lambda index: Remote(self._send, index)
