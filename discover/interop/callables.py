"""Turns a Python function into an evaluator's file, which any worker can import and a resume can find."""

import contextlib
import hashlib
import inspect
import keyword
import os
import pickle
import pickletools
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import cloudpickle

from discover.caches import cache_folder, keep
from discover.errors import UserError

MAX_BYTES = 100 * 2**20
_MADE_BY = f"made-by-{sys.implementation.cache_tag}"  # an empty file beside the pickle

_SOURCE = '''\
"""Calls the function in {digest}.pickle."""

import pathlib
import pickle

_function = pickle.loads(pathlib.Path(__file__).with_name("{digest}.pickle").read_bytes())


def evaluate(path):
    return _function(path)


def _mentions():
    """Never called. The sandbox reads what the function uses from this, as it does from any evaluator's text."""
{mentions}
'''


def evaluator_file(function: Callable[..., Any], parts: Sequence[Callable[..., Any]] = ()) -> Path:
    """`parts` are the user's own functions, if `function` is ours and wraps them."""
    parts = parts or [function]
    try:
        with _by_value(parts):
            data, code = cloudpickle.dumps(function), cloudpickle.dumps(parts)
    except (pickle.PicklingError, TypeError, RuntimeError) as error:
        raise UserError(
            f"The evaluator cannot be sent to a worker: {error}. Make its clients, locks and files inside it."
        ) from None
    if len(data) > MAX_BYTES:
        raise UserError(f"The evaluator holds over {MAX_BYTES // 2**20} MB of data. Have it read that from a file.")
    digest, name = hashlib.sha256(data).hexdigest()[:32], re.sub(r"\W", "", getattr(parts[0], "__name__", ""))
    home = (store := cache_folder("functions")) / digest / (name[:60] or "function")
    source = _SOURCE.format(digest=digest, mentions="\n".join(f"    {line}" for line in _mentions(code)))
    try:
        for file, content in ((f"{digest}.pickle", data), ("evaluator.py", source.encode()), (_MADE_BY, b"")):
            keep(store, home / file, content)
    except OSError as error:
        raise UserError(f"Cannot keep the evaluator in {store}: {error.strerror}. Set XDG_CACHE_HOME.") from None
    return home / "evaluator.py"


def check_python(evaluator: Path) -> None:
    """A pickle holds bytecode, which another Python would run as other instructions."""
    if evaluator.is_relative_to(cache_folder("functions")) and not evaluator.with_name(_MADE_BY).exists():
        raise UserError(
            "This run's evaluator is a function that another version of Python pickled. To go on from the run's best "
            "programs, pass the function to run_discovery again, with checkpoint= the run's folder."
        )


@contextlib.contextmanager
def _by_value(functions: Sequence[Callable[..., Any]]) -> Iterator[None]:
    """A worker may be unable to import the user's module, and its code belongs in the evaluator's digest."""
    modules = {inspect.getmodule(getattr(function, "func", function)) for function in functions}
    own = [m for m in modules if m and not re.search(r"-packages|built-in|frozen|lib/python3", str(m))]
    with contextlib.ExitStack() as stack:
        for module in (m for m in own if m.__name__ not in cloudpickle.list_registry_pickle_by_value()):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _mentions(pickled: bytes) -> Iterator[str]:
    texts = {value for _, value, _ in islice(pickletools.genops(pickled), 50_000) if isinstance(value, str)}
    for text in sorted(text for text in texts if 0 < len(text) < 200):
        if all(part.isascii() and part.isidentifier() and not keyword.iskeyword(part) for part in text.split(".")):
            yield f"import {text}" if text in sys.modules else text
        if not text.startswith(("/", ".")) and os.path.exists(text):  # noqa: PTH110 (a NUL makes Path raise)
            yield f"open({text!r})"
