"""Features that were built apart, used together. The model is a stand-in."""

import pytest
from containers.tasks import write

from support import EVALUATOR, SEED
from support.crossing import agreed, cut, raising

pytestmark = pytest.mark.slow

COUNTING = """\
from discover.operators.base import Draft, Operator

class Count(Operator):
    def propose(self, ticket, job):
        return Draft.of("count", (job.parent,), {self.entry: job.parent.text + f"n = {ticket}\\n"})
"""


@pytest.fixture
def frugal(search, server):
    server.default = raising()
    return lambda *words, **how: search("-s", "frugal", "in_flight=2", "search.spare_evaluations=3", *words, **how)


def test_frugal_with_everything_resumes_from_a_snapshot_with_a_spare_ticket_open(frugal, resume, toy, monkeypatch):
    monkeypatch.setattr("discover.store.recorder.SNAPSHOT_TICKETS", 3)
    write(toy / "src", {"main.py": SEED, "notes.md": "Version 3\n"})
    stages = "evaluate_stage1 = evaluate_stage2 = evaluate\n"
    (toy / "evaluator.py").write_text(EVALUATOR.replace("run_path(path)", "run_path(path + '/main.py')") + stages)
    features = "objectives={combined_score:max,doubled:min} llm.embedding=embedder llm.guide=sage agentic.enabled=true"
    frugal("iterations=3", *features.split(), files=("src", "evaluator.py"))
    assert (toy / "out/.snapshot").exists()
    assert len(agreed(toy / "out").summary["pareto_front"]) > 1
    cut(toy / "out", lambda event: event.get("spare"))
    resume("iterations=5", "llm.model=other")
    run = agreed(toy / "out")
    assert run.summary["iterations"] == 5 and {"toy", "other"} < run.summary["models"].keys()
    assert any(program.origin == "tune" and program.score for program in run.programs)
    assert {program.files["notes.md"] for program in run.programs if program.files} == {"Version 3\n"}


@pytest.mark.parametrize("algorithm", ["topk", "frugal"])
def test_iterations_end_a_run_whose_operators_never_ask_its_model(search, server, toy, algorithm):
    server.default = raising()
    (toy / "counting.py").write_text(COUNTING)
    operators = "operators.diff=0", "operators.count={_target_:counting.Count,weight:1}"
    search("-s", algorithm, "iterations=3", "budget.evaluations=60", *operators)
    run = agreed(toy / "out")
    assert (run.summary["stop_reason"], run.summary["iterations"]) == ("iterations", 3)
    assert "count" in {program.origin for program in run.programs}
