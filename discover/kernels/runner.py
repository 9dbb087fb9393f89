"""The process of whatever is being timed. It never sees a reference's output, nor a seed before it is needed."""

import contextlib
import functools
import json
import os
import sys
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter_ns
from typing import Any, NoReturn

import torch

from discover.evaluate.harness import load_module
from discover.kernels import builds, tritons
from discover.kernels.audit import Audit, profile
from discover.kernels.compare import CHUNK, sampled, to_bytes
from discover.kernels.device import Device, set_precision
from discover.kernels.guards import Guard, outputs_of
from discover.kernels.problem import Case, Problem, tensors_in
from discover.kernels.spec import Rejected, Spec
from discover.text import excerpt

Answer = tuple[dict[str, Any], list[bytes]]


class Runner:
    def __init__(self, spec: Spec) -> None:
        self._spec, self._device, self._problem = spec, Device(spec.device), Problem(spec)
        set_precision(spec.precision)
        self._guard = Guard()
        self._audit = Audit(self._guard.check_settings)
        self._function: Callable[..., Any] = int
        self._inputs: list[Any] = []
        self._result: Any = None

    def load(self, role: str, program: Path, seed: int) -> Answer:
        """The role is "eager" or "compiled" for the reference. For the program it says what becomes of Triton."""
        if role in ("eager", "compiled"):
            reference = self._problem.reference(seed, self._spec.device)
            self._function = torch.compile(reference, dynamic=False) if role == "compiled" else reference
            return {}, []
        if role != "run":
            (tritons.interpret if role == "interpret" else tritons.only_compile)()
        builds.intercept(lambda recipe: self._audit.adopt(recipe, builds.load(recipe, program.parent)))
        module = load_module("candidate", str(program), program.read_text("utf-8"))
        self._function = self._problem.candidate(module, seed, self._spec.device)
        self._guard.check()
        return {}, []

    def prepare(self, case: Case, seed: int, cold: bool) -> Answer:
        self._inputs, self._result = [], None
        self._inputs = self._problem.inputs(case, seed, self._spec.device)
        self._device.flush() if cold else self._device.wait_for_all()
        return {}, []

    def call(self, clock: Callable[[], int] = perf_counter_ns) -> Answer:
        function, inputs, device = self._function, self._inputs, self._device
        started = clock()
        self._result = function(*inputs)
        device.wait_for_stream()
        returned = clock()
        device.wait_for_all()
        ended = clock()
        self._guard.check_threads()
        return {"ns": ended - started, "late_ns": ended - returned}, []

    def audit(self, ablating: bool) -> Answer:
        with self._audit.watching(ablating):
            self.call()
        compiled = filter(None, self._audit.triton_kernels.values())
        found = {"precisions": sorted(self._audit.precisions), "kinds": sorted(self._audit.kinds)}
        return found | {"resources": "\n".join(map(tritons.resources, compiled))}, []

    def profile(self) -> Answer:
        return {"profile": profile(self.call, self._device.is_gpu)}, []

    def sample(self, seed: int) -> Answer:
        """Of the outputs and then of the inputs. It is taken at once, so work that is still going on is not in it."""
        outputs = outputs_of(self._result, self._spec.device)
        values = [to_bytes(sampled(tensor, seed)) for tensor in (*outputs, *tensors_in(self._inputs))]
        self._guard.check()
        return {"outputs": [[list(tensor.shape), str(tensor.dtype)] for tensor in outputs]}, values

    def chunk(self, output: int, start: int) -> Answer:
        if not start:
            self._flat = outputs_of(self._result, self._spec.device)[output].reshape(-1)
        data = to_bytes(self._flat[start : start + CHUNK])
        if start + CHUNK >= len(self._flat):
            del self._flat
        return {}, [data]


def serve(connection: Connection, spec: Spec, at_once: bool) -> NoReturn:
    """Answers with JSON and raw bytes, since a pickle from here could run code in the judge."""
    runner = functools.cache(lambda: Runner(spec))
    if at_once:
        with contextlib.suppress(BaseException):  # the first request meets it again, and reports it
            runner()
    with contextlib.suppress(BaseException):
        while True:
            method, arguments = connection.recv()
            try:
                answer, blobs = getattr(runner(), method)(*arguments)
            except Rejected as error:
                answer, blobs = {"rejected": str(error)}, []
            except BaseException as error:
                answer, blobs = {"error": describe(error)}, []
            for message in (json.dumps(answer | {"blobs": len(blobs)}).encode(), *blobs):
                connection.send_bytes(message)
    sys.stdout.flush()
    os._exit(0)


def describe(error: BaseException) -> str:
    """With the frames of the program and the problem, and none of PyTorch's or ours."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).stem in ("program", "problem")]
    causes = (cause for cause in (error.__cause__, error) if cause)
    lines = [
        *traceback.format_list(frames[-4:]),
        *(line for c in causes for line in traceback.format_exception_only(c)),
    ]
    return excerpt("".join(lines).rstrip(), 4000)
