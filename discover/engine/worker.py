"""The body of an evaluation task. A Ray worker keeps its warm parents from one task to the next."""

import contextlib
import os
import uuid
from dataclasses import asdict, dataclass
from typing import Any

import ray
from ray.experimental import internal_kv

from discover.errors import UserError
from discover.evaluate.bundle import Bundle, unpacked
from discover.evaluate.kinds import open_evaluator
from discover.evaluate.repeats import averaged
from discover.evaluate.sandbox import Abandoned
from discover.records import Evaluation, Files
from discover.task import Evaluator
from discover.text import digest

MAX_PARENTS = 4  # the jobs of a sweep may have different evaluators


@dataclass(frozen=True)
class Lease:
    """A run's claim on the workers. Its tasks end themselves once it has ended.

    `ray.cancel` would be simpler, but it aborts the driver if it meets a task that is just being sent out.
    """

    name: str
    parent: str  # leases that agree in this share their warm parents
    entry: str
    cargo: Any  # a reference to the evaluator and its files, which only a new parent fetches

    @staticmethod
    def take(evaluator: Evaluator, bundle: Bundle | None, entry: str, launch: str) -> Lease:
        name, parent = f"discover/{uuid.uuid4().hex}", digest([launch, asdict(evaluator)])
        internal_kv._internal_kv_put(name, b"")
        return Lease(name, parent, entry, ray.put((evaluator, bundle)))

    def check(self) -> None:
        if not internal_kv._internal_kv_exists(self.name):
            raise Abandoned

    def end(self) -> None:
        internal_kv._internal_kv_del(self.name)


class _Parent:
    def __init__(self, lease: Lease) -> None:
        self.lease, self._stack = lease, contextlib.ExitStack()
        self.evaluator = self._stack.enter_context(unpacked(*ray.get(lease.cargo)))
        self.warm = open_evaluator(self.evaluator, lambda: self.lease.check())
        self._stack.callback(self.warm.close)

    def close(self) -> None:
        self._stack.close()


_parents: dict[tuple[str, str | None], _Parent] = {}  # the last used comes last


def evaluate(lease: Lease, files: Files | None, timeout: float | None) -> Evaluation | tuple[str, ...] | Exception:
    """With no files, only import the evaluator. An exception is returned, or Ray would wrap it in a traceback."""
    try:
        (parent := _parent(lease)).warm.start()
        if files is None:
            return parent.warm.gaps
        return averaged(lambda: parent.warm.evaluate(files, lease.entry, timeout), parent.evaluator.repeats)
    except (UserError, Abandoned) as error:
        return error


def _parent(lease: Lease) -> _Parent:
    key = lease.parent, os.environ.get("CUDA_VISIBLE_DEVICES")  # Ray may give the next task another GPU
    if key not in _parents:
        lease.check()
        _make_room()
        _parents[key] = _Parent(lease)
    parent = _parents[key] = _parents.pop(key)
    parent.lease = lease
    return parent


def _make_room() -> None:
    for key, parent in list(_parents.items()):
        try:
            parent.lease.check()
        except Abandoned:
            _parents.pop(key).close()
    if len(_parents) >= MAX_PARENTS:
        _parents.pop(next(iter(_parents))).close()
