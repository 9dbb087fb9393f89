"""version_0.4/ is a run of the toy task against scripted replies, as that version left it. Never regenerate it."""

import shutil
from pathlib import Path

import pyarrow.parquet

from discover import compare
from discover.store.folder import RunFolder
from support.runs import Run
from support.server import assign

STORED = Path(__file__).with_name("version_0.4")


def test_it_opens_whole():
    run, tally = Run(STORED / "run"), RunFolder(STORED / "run").tally()
    assert len(run.events) == len((STORED / "run/journal.jsonl").read_text().splitlines())
    assert (tally.best.score, tally.iterations, tally.evaluations, tally.feedback) == (
        20,
        3,
        9,
        "Prefer round numbers.",
    )
    assert "frugal" in str(compare(STORED / "run").markdown())


def test_it_resumes_in_place(toy, server, resume):
    shutil.copytree(STORED / "run", toy / "out")
    before = Run(toy / "out").course
    server.script = [assign("1000")]
    run = resume("--api-base", server.url, "-i", "4", f"evaluator.path={STORED / 'evaluator.py'}")
    assert run.course[: len(before)] == before and run.summary["model_calls"] == 4
    assert run.summary["held_out_score"] >= 1000 and "Prefer round numbers." in server.calls[0].prompt
    assert pyarrow.parquet.read_table(toy / "out/programs.parquet").num_rows == len(run.programs)
