"""The warm parent: imports an evaluator once, then forks a child for each request.

Every page that it touches after a fork costs a fault, so whatever its caller can do is left to the caller.
"""

import contextlib
import gc
import importlib
import json
import multiprocessing
import os
import random
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from discover.errors import UserError
from discover.evaluate import harness
from discover.evaluate.access import Right
from discover.evaluate.confine import Confined, Order
from discover.evaluate.peers import stand_in_for_peers
from discover.evaluate.relay import offer_port
from discover.evaluate.sandbox import Remains, Sandbox, Work
from discover.evaluate.scratch import Scratch
from discover.evaluate.tamper import Bindings
from discover.evaluate.view import SHARED_MEMORY
from discover.task import Evaluator

Ran = tuple[Remains, bool]  # with whether the import's files are intact


class Parent:
    def __init__(self, order: Order, confined: Confined, lifeline: int) -> None:
        self._order, self._evaluator, self._confined, self._lifeline = order, order.evaluator, confined, lifeline
        before = random.getstate()
        stand_in_for_peers()
        _fork_by_default()
        self._module = _import(order.evaluator)
        self._random_state = state if (state := random.getstate()) != before else None
        self._settle()

    def _settle(self) -> None:
        """Take what has been imported so far as every candidate's clean start."""
        order, numpy_random = self._order, sys.modules.get("numpy.random")
        own_memory = self._confined.mechanisms.namespaces and order.access.right(SHARED_MEMORY) is Right.NONE
        self._bindings = Bindings(self._module, self._evaluator.source)
        self._scratch = Scratch([order.scratch, *([SHARED_MEMORY] if own_memory else [])])
        self._sandbox = Sandbox(self._lifeline, order.limits, self._scratch)
        self._unseeded = numpy_random and numpy_random.get_bit_generator().seed_seq and numpy_random.seed
        gc.freeze()  # else a collection in the child copies every page

    def preload(self, names: Iterable[str]) -> bool:
        """Returns whether anything was loaded."""
        before = len(sys.modules)
        for name in names:
            root, _, member = name.partition(".")
            with contextlib.suppress(Exception):  # the candidate will meet the same error, and it is told
                if member not in vars(importlib.import_module(root)):
                    importlib.import_module(name)
        if loaded := len(sys.modules) > before:
            self._settle()
        return loaded

    def run(self, folder: str, program: str, timeout: float) -> Ran | None:
        """None if only a new parent can give the candidate a clean start."""
        if self._confined.outdated():
            return None
        return self._fork(lambda lap: self._work(Path(program), lap), folder, timeout)

    def _work(self, program: Path, lap: Callable[[], object]) -> bytes:
        evaluator, module = self._evaluator, self._module
        if evaluator.staged:
            return harness.run_stage(module, program, evaluator.params)
        if evaluator.function is None:
            return harness.run_evaluator(module, self._bindings, program, evaluator.cascade, lap)
        return harness.run_candidate(module, program, evaluator.function, evaluator.params, lap)

    def score(self, answer: str) -> Ran:
        """In a second child, which sees nothing of the candidate but its data."""
        module, params, home = self._module, self._evaluator.params, str(self._order.scratch)
        return self._fork(
            lambda _: harness.run_scorer(module, json.loads(answer), params), home, self._evaluator.timeout
        )

    def _fork(self, work: Work, folder: str, timeout: float) -> Ran:
        task_ceiling = self._order.limits.task_ceiling()

        def prepared(lap: Callable[[], object]) -> bytes:
            self._confined.restrict_child(task_ceiling)
            sys.dont_write_bytecode = True
            os.environ["TMPDIR"] = tempfile.tempdir = folder
            # As after a fresh import: a generator that the evaluator seeded repeats, and any other does not.
            if self._random_state:
                random.setstate(self._random_state)
            if self._unseeded:
                self._unseeded(int.from_bytes(os.urandom(4)))
            return work(lap)

        return self._sandbox.run(prepared, folder, timeout, self._evaluator.stages), self._scratch.intact


def _fork_by_default() -> None:
    """A fork server would lack the warm imports, and a program loaded from text. `set_start_method` works only once."""
    vars(multiprocessing.context)["_default_context"]._default_context = multiprocessing.get_context("fork")


def _import(evaluator: Evaluator) -> Any:
    path, needed = Path(evaluator.path), "score" if evaluator.function else "evaluate"
    sys.path.insert(0, str(path.parent))
    try:
        module = harness.load_module(
            path.stem if path.stem not in sys.modules else "evaluator", str(path), evaluator.source
        )
    except BaseException as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        cure = "Install that package or put it on PYTHONPATH" if isinstance(error, ImportError) else "Fix it"
        where = f" on line {lines[-1]}" if lines else ""
        raise UserError(
            f"The evaluator {path} does not import: {type(error).__name__}: {error}{where}. {cure}, and run again."
        ) from None
    if not (callable(getattr(module, needed, None)) or (evaluator.cascade is not None and harness.stages_of(module))):
        raise UserError(
            f"The evaluator {path} defines no function {needed}(). Add one, or check the order of the files."
        )
    return module


def serve(connection: Connection, order: Order, confined: Confined) -> None:
    """Send the mechanisms in force once ready, and then the result of each method that is asked for."""
    if order.evaluator.endpoint:
        offer_port(connection, order.evaluator.endpoint)
    parent = Parent(order, confined, connection.fileno())
    connection.send(confined.mechanisms)
    while True:
        method, *arguments = connection.recv()
        connection.send(getattr(parent, method)(*arguments))
