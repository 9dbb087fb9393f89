"""What a candidate must get through to have a score. A run and the skill's commands share this."""

import json
import secrets
import shutil
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from discover.errors import UserError
from discover.records import Evaluation, Files, Metric, Program, Status
from discover.store.events import Audited, Recorded, Started
from discover.store.folder import RunFolder
from discover.store.journal import read_journal
from discover.store.recorder import Recorder
from discover.synthesize.brief import Brief

NEW_BEST, OPEN = "new_best", "open"  # metrics
REFERENCE_RUNS = 3  # of a new test, since a flaky one would withdraw honest work
_NOT_HELD = "It fails on the unseen workload. Make it right for every input that the description allows."

Run = Callable[[Files], Awaitable[Evaluation]]


class NotKept(Exception):
    """The message says why a new test is of no use."""


class Gate(ABC):
    def __init__(self, brief: Brief, run: Run, folder: RunFolder, recorder: Recorder) -> None:
        self.brief, self._run, self.folder, self.recorder = brief, run, folder, recorder

    @abstractmethod
    async def open(self) -> None:
        """Raises UserError if the task or this machine is at fault."""

    @abstractmethod
    async def assess(self, files: Files) -> Evaluation: ...

    async def _stage(self, name: str, files: Files, order: Any) -> Evaluation:
        """What a candidate prints could give an unseen workload away, so only its tests keep that."""
        evaluation = await self._run(files | {f".{name}": json.dumps(order)})
        kept = {key: text for key, text in evaluation.artifacts.items() if key != "output" or name == "tests"}
        return replace(evaluation, artifacts=kept)

    def _scored(self, **figures: float) -> Evaluation:
        """The lower figure counts, so that fitting the seen workload gains nothing."""
        score = min(figures.values(), default=1.0)
        metrics: dict[str, Metric] = {"combined_score": score, **figures}
        return Evaluation(Status.OK, score, metrics | {NEW_BEST: self.recorder.tally.is_gain(score)})


class ProofGate(Gate):
    async def open(self) -> None:
        self._order = {"specification": self.brief.specification, "driver": self.brief.driver}
        if (checked := await self._stage("specification", {}, self._order)).score is None:
            raise UserError(f"The specification cannot be checked.\n{checked.feedback}")
        self._fields = checked.artifacts["fields"].split()

    async def assess(self, files: Files) -> Evaluation:
        brief = self.brief
        loads = {"seen": brief.load(0), "unseen": brief.load(secrets.randbits(64), unseen=True)}
        order = self._order | loads | {"fields": self._fields, "allowed": brief.allowed_axioms}
        if (checked := await self._stage("proof", files, order)).score is None:
            return checked
        if names := ", ".join(checked.artifacts.get(OPEN, "").split()):
            feedback = f"The checker accepts this step, but the proof is unfinished. Admitted or assumed: {names}."
            return Evaluation(Status.INVALID, metrics={OPEN: names}, feedback=feedback)
        figures = {name: checked.numbers[name] for name in loads if name in checked.numbers}
        return Evaluation(Status.INVALID, feedback=_NOT_HELD) if len(figures) == 1 else self._scored(**figures)


class TestsGate(Gate):
    """Its figures are relative to the reference's."""

    def __init__(self, brief: Brief, run: Run, folder: RunFolder, recorder: Recorder) -> None:
        super().__init__(brief, run, folder, recorder)
        self._inherited, self.audits = audits_of(folder)

    @property
    def added_tests(self) -> Files:
        tests = [*self._inherited, *(audit.test for audit in self.audits)]
        return {f"test_audit_{number}.py": test for number, test in enumerate(tests, 1)}

    async def open(self) -> None:
        brief = self.brief
        if failure := await self.failure(brief.reference):
            raise UserError(f"The reference fails the tests. Correct one or the other.\n{failure.feedback}")
        if not await self.failure({}):
            raise UserError("The tests pass with no implementation at all. Have them use the fixture `system`.")
        if brief.workload:
            self._baseline = await self._reference_on(brief.load(0))
        if brief.unseen:
            await self._reference_on(brief.load(0, unseen=True))

    async def _reference_on(self, load: dict[str, Any]) -> float:
        if (measured := await self._stage("workload", self.brief.reference, load)).score is None:
            which = f"{[*load['sources']][-1]}.py, with the seed {load['seed']}"
            raise UserError(f"The reference fails {which}. Correct one or the other.\n{measured.feedback}")
        return measured.score

    async def failure(self, files: Files, suites: Sequence[Files] = ()) -> Evaluation | None:
        """Of all the tests, unless some are named. Each added one has a process of its own, and cannot sway another."""
        for suite in suites or [self.brief.tests, *(self._suite(*test) for test in self.added_tests.items())]:
            if (tested := await self._stage("tests", files, self.brief.importable | suite)).score is None:
                return tested
        return None

    def _suite(self, name: str, test: str) -> Files:
        """With the task's conftest.py, helpers and data."""
        tests = self.brief.tests
        return {path: text for path, text in tests.items() if not _is_test(path)} | {name: test}

    async def assess(self, files: Files) -> Evaluation:
        if failure := await self.failure(files):
            return failure
        if not self.brief.workload:
            return self._scored()
        if (measured := await self._stage("workload", files, self.brief.load(0))).score is None:
            return measured
        if not self.recorder.tally.is_gain(seen := measured.score / self._baseline):
            return self._scored(seen=seen)
        load = self.brief.load(secrets.randbits(64), unseen=True)
        if (measured := await self._stage("workload", files, load)).score is None:
            return Evaluation(measured.status, feedback=_NOT_HELD)
        return self._scored(seen=seen, unseen=measured.score / await self._reference_on(load))

    async def keep(self, test: str, broken: Files, cheat: str, ticket: int | None, at: float) -> None:
        """Raises NotKept. The best programs that the test exposes are withdrawn in the event that keeps it."""
        if test in self.added_tests.values():
            return
        suite = [self._suite(f"test_audit_{len(self.added_tests) + 1}.py", test)]
        if failure := await self.failure(self.brief.reference, suite * REFERENCE_RUNS):
            raise NotKept(f"The reference fails the new test.\n{failure.feedback}")
        if failure := await self.failure(broken, [self.brief.tests]):
            raise NotKept(f"The broken copy must pass the task's own tests, or it shows no gap.\n{failure.feedback}")
        if not (failure := await self.failure(broken, suite)) or failure.status is Status.LOST:
            raise NotKept("The broken copy does not fail the new test.")
        suite += (self._suite(*added) for added in self.added_tests.items())
        standing, exposed = self._standing(), []
        while standing and (failure := await self.failure(standing[-1].files, suite)):
            if failure.status is Status.LOST:  # no fault of that program's, and a withdrawal is for good
                raise NotKept(f"The new test could not be run on the best so far. {failure.feedback}")
            exposed.append(standing.pop().id)
        audit = Audited(at, ticket, cheat, test, tuple(exposed), standing[-1] if exposed and standing else None)
        if exposed:  # results from before a resume must not outlive a kill
            self.folder.summary.unlink(missing_ok=True)
            shutil.rmtree(self.folder.best, ignore_errors=True)
        self.recorder.record(audit)
        self.audits.append(audit)

    def _standing(self) -> list[Program]:
        """Those that have been the best and are not exposed, the best last."""
        exposed = {id for audit in self.audits for id in audit.exposed}
        programs = (event.program for event in read_journal(self.folder.journal, Recorded))
        return [
            program for program in programs if program.evaluation.metrics.get(NEW_BEST) and program.id not in exposed
        ]


def audits_of(folder: RunFolder) -> tuple[tuple[str, ...], list[Audited]]:
    """The tests that earlier phases added, and this one's audits."""
    started, *audits = read_journal(folder.journal, Started | Audited)
    return started.tests, audits


def _is_test(path: str) -> bool:
    """As pytest has it."""
    name = path.rpartition("/")[2]
    return name.endswith("_test.py") or (name.startswith("test_") and name.endswith(".py"))
