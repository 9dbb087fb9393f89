"""From what a sandboxed child left, to an evaluation. The child's every byte may be a candidate's."""

import json
from dataclasses import dataclass
from typing import Any

from discover.evaluate.result import judge
from discover.evaluate.sandbox import Remains
from discover.records import Evaluation, Status
from discover.task import Scoring
from discover.text import excerpt


@dataclass(frozen=True)
class Finished:
    message: Any  # the JSON that the child returned, or None
    output: str
    problem: str
    timed_out: bool
    lapped: bool  # of a benchmark: the candidate's code ran in this child

    @staticmethod
    def of(remains: Remains) -> "Finished":
        payload, output, problem, timed_out, lapped = remains
        try:
            message = json.loads(payload) if payload else None
        except (ValueError, RecursionError):
            message = None
        return Finished(message, output.decode(errors="replace"), problem, timed_out, lapped)

    def verdict(self, scoring: Scoring) -> Evaluation:
        match self.message:
            case {"metrics": dict(metrics), "artifacts": dict(artifacts)}:
                return judge(metrics, artifacts, scoring)
        return self.failure()

    def stage_verdict(self) -> Evaluation:
        match self.message:
            case {"evaluation": {"status": str(status), "feedback": str(feedback), "artifacts": dict(texts)} as found}:
                artifacts = {name: excerpt(text) for name, text in texts.items()}
                cleaned = {"status": Status(status), "feedback": excerpt(feedback), "artifacts": artifacts}
                return Evaluation(**found | cleaned)
        return self.failure()

    def failure(self) -> Evaluation:
        match self.message:
            case {"invalid": str(reason)}:
                return Evaluation(Status.INVALID, feedback=excerpt(reason))
            case {"error": str(reason)}:
                return Evaluation(Status.ERROR, feedback=excerpt(reason))
        status = Status.TIMEOUT if self.timed_out else Status.ERROR
        return Evaluation(status, feedback=self.problem or "Its result could not be read.")
