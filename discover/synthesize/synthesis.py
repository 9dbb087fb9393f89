"""Synthesis as a search of the one loop: its settings, and the task and the gate that follow from them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from discover.errors import UserError
from discover.search.base import Coordinator, Count, Policy, Positive, Scope, Scribe, Search
from discover.settings.run import Settings
from discover.store.folder import RunFolder
from discover.store.recorder import Recorder
from discover.synthesize.brief import SHIPPED, Brief, home_of, read_brief
from discover.synthesize.gates import Gate, ProofGate, Run, TestsGate
from discover.synthesize.prover import Prover
from discover.synthesize.team import Team
from discover.task import FOLDER, Confinement, Evaluator, Task

_STAGES = Path(__file__).with_name("stages") / "__init__.py"
_EVALUATOR = "from discover.synthesize.stages import evaluate\n"  # the same in every version, so that runs resume
_SECRETS = ("reference", "workload.py", "unseen.py", "__pycache__")


@dataclass(frozen=True)
class Synthesis(Search):
    task: str  # as `locate` gives it
    patience: Positive
    audits: Count

    model_use: ClassVar[str] = "required"

    def policy(self, scope: Scope) -> Policy:
        return Scribe()

    def coordinator(self, scope: Scope) -> Coordinator:
        return (Prover if scope.task.evaluator.params["by_proof"] else Team)(scope, self.patience)

    def brief(self) -> Brief:
        return read_brief(home_of(self.task))

    def make_task(self, settings: Settings, sandbox: Confinement, timeout: float) -> Task:
        _refuse_others(settings)
        home, brief, given = home_of(self.task), self.brief(), settings.evaluator
        hidden = (*sandbox.hide, str(SHIPPED), *(str(home / name) for name in _SECRETS if (home / name).exists()))
        evaluator = Evaluator(
            str(_STAGES),
            _EVALUATOR,
            timeout,
            given.cpus or 1,
            memory_mb=given.memory_mb,
            params={"by_proof": brief.by_proof, "task": brief.digest},
            sandbox=replace(sandbox, hide=hidden),
            repeats=given.repeats,
        )
        return Task(home.name, brief.statement, FOLDER, evaluator, seed_may_fail=True)

    async def open_gate(self, run: Run, folder: RunFolder, recorder: Recorder) -> Gate:
        brief = self.brief()
        gate = (ProofGate if brief.by_proof else TestsGate)(brief, run, folder, recorder)
        await gate.open()
        return gate


def _refuse_others(settings: Settings) -> None:
    held_out, evaluator = settings.held_out, settings.evaluator
    given = {
        "in_flight": settings.in_flight not in (None, 1),
        "a second initial_program": settings.initial_program[1:],
        "bench": settings.bench,
        "checkpoint": settings.checkpoint,
        "evaluator.path": evaluator.path,
        "evaluator.env": evaluator.env,
        "evaluator.gpus": evaluator.gpus,
        "held_out": held_out.evaluator or held_out.repeats or held_out.data,
        "judge": settings.judge.enabled or settings.judge.weight,
        "objectives": settings.objectives,
        "fitness_key": settings.fitness_key,
    }
    if key := next((key for key, value in given.items() if value), None):
        raise UserError(f"Synthesis takes one step at a time, and scores by the task's own checks. Leave {key} out.")
