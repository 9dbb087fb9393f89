"""Holds the reference and the seeds, and checks every call of a candidate that runs in another process."""

import contextlib
import secrets
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from discover.kernels.audit import Audit
from discover.kernels.device import Device, set_precision
from discover.kernels.expected import Expected
from discover.kernels.problem import Case, Problem, tensors_in
from discover.kernels.runner import describe
from discover.kernels.spec import Crashed, Rejected, Spec, Unfit
from discover.kernels.subject import Subject
from discover.kernels.timing import Measure, Timing

WARM_UPS, FEWEST_CALLS, MOST_CALLS = 2, 7, 200


class Judge:
    def __init__(self, spec: Spec) -> None:
        self._spec, self.device, self._seed = spec, Device(spec.device), _fresh()
        set_precision(spec.precision)
        try:
            self.problem = Problem(spec)
        except Exception as error:
            raise Unfit(
                f"The problem does not load: {describe(error)}\nInstall what it needs, or choose another."
            ) from None
        self._reference: Any = None

    def load(self, subject: Subject, role: str, program: Path) -> None:
        subject.ask("load", role, program, self._seed)
        self._reference = None  # some keep state from call to call, so each subject gets a new one

    def test(self, subject: Subject, trials: int) -> None:
        for case in self.problem.tests:
            for trial in range(trials):
                subject.ask("prepare", case, seed := _fresh(), False)
                subject.call()
                self._verify(subject, case, seed, whole=not trial)

    def time(self, subject: Subject, checked: bool) -> list[Measure]:
        return [self._time(subject, case, checked) for case in self.problem.timed]

    def _time(self, subject: Subject, case: Case, checked: bool) -> Measure:
        """Each call gets new inputs and cold caches. A CPU's pace drifts, so there the reference is timed too."""
        timings: list[Timing] = []
        deadline, paired = float("inf"), not self.device.is_gpu
        while len(timings) < WARM_UPS + (FEWEST_CALLS if time.monotonic() > deadline else MOST_CALLS):
            subject.ask("prepare", case, seed := _fresh(), True)
            timing = subject.call()
            if checked or paired:
                whole = not timings and case not in self.problem.tests
                timing = replace(timing, reference=self._verify(subject, case, seed, whole, checked, paired))
            timings.append(timing)
            if len(timings) == WARM_UPS:
                deadline = time.monotonic() + self._spec.timing_seconds
        return Measure.of(timings[WARM_UPS:])

    def audit(self, subject: Subject, checked: bool = True) -> dict[str, Any]:
        """What it used, once it is known to have used nothing that it may not."""
        case, own = self.problem.tests[-1], Audit(lambda: None)
        subject.ask("prepare", case, seed := _fresh(), False)
        found = subject.ask("audit", False)[0]
        sample, expected = subject.sample(_fresh()), self._expected(case, seed, own)
        if checked:
            expected.check(sample)
        allowed = own.precisions | ({"tf32"} if self._spec.precision != "fp32" else set())
        if not self.problem.free_precision and (low := sorted(set(map(str, found.get("precisions", ()))) - allowed)):
            cure = ' For tl.dot, pass input_precision="ieee".' * ("tf32" in low)
            raise Rejected(f"It computes in {low[0]}, which is less precise than the reference.{cure}")
        return found

    def require_own_kernel(self, subject: Subject, kinds: list[str]) -> None:
        """Last of all, since a call whose kernels do nothing may leave the process broken."""
        if (backend := self._spec.backend) == "any":
            return
        if backend not in kinds:
            raise Rejected(f"It launched no {backend} kernel of its own, and this task requires one.")
        subject.ask("prepare", case := self.problem.tests[-1], seed := _fresh(), False)
        try:
            subject.ask("audit", True)
            self._verify(subject, case, seed, whole=False)
        except (Rejected, Crashed):
            return
        raise Rejected("Its output is right even when its own kernels do nothing. The result must come from them.")

    def reference_failure(self, cause: str) -> Unfit:
        return Unfit(f"The reference fails on {self.device.name}: {cause}\nChoose another problem.")

    def _verify(
        self, subject: Subject, case: Case, seed: int, whole: bool, checked: bool = True, timed: bool = False
    ) -> float | None:
        """Returns the reference's time, if that is asked for."""
        sample = subject.sample(_fresh())  # before the reference has run, and with no time to finish
        with subject.paused() if timed else contextlib.nullcontext():
            expected = self._expected(case, seed, timed=timed)
        if checked:
            expected.check(sample)
        if checked and whole:
            expected.check_whole(subject)
        self.device.wait_for_all()  # so that nothing of the judge's runs beside the next timed call
        return expected.us if timed else None

    def _expected(self, case: Case, seed: int, audit: Audit | None = None, timed: bool = False) -> Expected:
        def fresh_inputs() -> list[Any]:
            return self.problem.inputs(case, seed, self._spec.device)

        try:
            if self._reference is None:
                self._reference = self.problem.reference(self._seed, self._spec.device)
            inputs = fresh_inputs()
            self.device.flush() if timed else None
            with audit.watching() if audit else contextlib.nullcontext():
                started, result, ended = time.perf_counter(), self._reference(*inputs), time.perf_counter()
        except Exception as error:
            raise self.reference_failure(describe(error)) from None
        found = [*tensors_in(inputs)], [*tensors_in(result)]
        return Expected(case, *found, fresh_inputs, self.problem.tolerance, 1e6 * (ended - started))


def _fresh() -> int:
    return secrets.randbits(62)
