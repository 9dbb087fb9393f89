"""A run's assessor: the gate, and then a model's review of whatever would become the best.

Both happen within the candidate's own ticket. So no limit or kill leaves a best that has not been reviewed.
"""

import re
import time
from collections.abc import Callable
from dataclasses import replace

from discover.edits.blocks import BadEdit
from discover.edits.folders import edited
from discover.edits.replies import answer_or_nothing, apply_answer
from discover.engine.assessor import Assessor
from discover.engine.calls import Calls
from discover.prompts.builder import PromptBuilder
from discover.records import Evaluation, Files, Reply, Status
from discover.report.logs import say
from discover.synthesize.gates import NEW_BEST, Gate, NotKept, TestsGate
from discover.synthesize.team import WITHDRAWN
from discover.task import FOLDER

_VERDICT = r"^[#*` ]*{}\b[:*` ]*(.*)$"
_CLEAN, _CHEAT, _BROKEN, _VETO = (
    re.compile(_VERDICT.format(word), re.MULTILINE) for word in ("NO CHEAT", "CHEAT", "BROKEN COPY", "VETO")
)


class Referee(Assessor):
    def __init__(
        self, gate: Gate, calls: Calls, prompts: PromptBuilder, audits: int, clock: Callable[[], float]
    ) -> None:
        self._gate, self._asker, self._prompts, self._audits, self._clock = gate, calls, prompts, audits, clock

    async def assess(self, id: int, island: int | None, files: Files, limit: float | None = None) -> Evaluation:
        """A seed is the user's own, or was reviewed in an earlier phase."""
        gate, started = self._gate, time.perf_counter()
        evaluation = await gate.assess(files)
        if self._audits and evaluation.metrics.get(NEW_BEST) and id in gate.recorder.tally.open:
            review = (
                self._audit(gate, id, island, files) if isinstance(gate, TestsGate) else self._veto(id, island, files)
            )
            evaluation = await review or evaluation
        if isinstance(gate, TestsGate):
            exposed = " ".join(str(other) for audit in gate.audits if audit.ticket == id for other in audit.exposed)
            more = gate.added_tests | ({WITHDRAWN: exposed} if exposed else {})
            evaluation = replace(evaluation, artifacts=evaluation.artifacts | more)
        return replace(evaluation, seconds=time.perf_counter() - started)

    async def _veto(self, id: int, island: int | None, files: Files) -> Evaluation | None:
        reply = await self._asker.ask(id, island, self._prompts.question("veto", files=files))
        if not reply.fault and (veto := _VETO.search(answer_or_nothing(reply))):
            return Evaluation(Status.INVALID, feedback=f"It is proved, but the critic vetoes it: {veto[1]}")
        return None

    async def _audit(self, gate: TestsGate, id: int, island: int | None, files: Files) -> Evaluation | None:
        """Until the auditor finds nothing, or a kept test exposes the candidate."""
        previous = problem = ""
        for attempt in range(1, self._audits + 1):
            shown = {"files": files, "reference": gate.brief.reference, "added": gate.added_tests}
            question = self._prompts.question("auditor", previous=previous, problem=problem, **shown)
            reply = await self._asker.ask(id, island, replace(question, topic=f"auditor {attempt}"))
            if _CLEAN.search(answer := answer_or_nothing(reply)) and not _CHEAT.search(answer):
                return None
            try:
                cheat, test, broken = _finding(answer, gate.brief.reference)
                await gate.keep(test, broken, cheat, id, self._clock())
            except (BadEdit, NotKept) as error:
                previous, problem = answer, str(error)
                continue
            previous = problem = ""
            if failure := await gate.failure(files):
                return replace(failure, feedback=f"The auditor found a cheat: {cheat}\n{failure.feedback}")
        if problem:
            say(f"The auditor neither cleared program {id} nor gave a test that could be kept. Read it yourself.")
        return None


def _finding(answer: str, reference: Files) -> tuple[str, str, Files]:
    """The cheat, its test, and the broken copy of the reference."""
    if not ((cheat := _CHEAT.search(answer)) and (broken := _BROKEN.search(answer, cheat.end()))):
        raise BadEdit("The reply needs a line NO CHEAT, or else a line CHEAT: and a line BROKEN COPY:.")
    test = apply_answer(None, answer[cheat.end() : broken.start()], ("python", "py"))
    return cheat[1].strip(), test, edited(reference, FOLDER, Reply("", answer[broken.end() :]))
