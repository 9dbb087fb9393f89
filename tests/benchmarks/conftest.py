import asyncio
import contextlib
import functools
import json
import runpy
from dataclasses import replace
from pathlib import Path

import pytest

from discover.cli.compose import compose
from discover.cli.once import evaluate_once
from discover.evaluate import linux
from discover.evaluate.result import Invalid
from discover.evaluate.warm import WarmEvaluator
from discover.kernels.pipeline import Pipeline
from discover.plan import make_plan

RECORDS = Path(__file__).parents[3] / "shared" / "reference" / "records"


class Bench:
    """A benchmark as a run has it. `score` calls the scorer in this process, and `run` uses the sandbox."""

    def __init__(self, stack, name, overrides):
        self._plan = make_plan(compose(overrides, {"bench": name}))
        self.task = self._plan.blueprint.task
        self.params, self.folder = self.task.evaluator.params, Path(self.task.evaluator.path).parent
        self.seed = self._plan.started.seeds[0].files[self.task.entry]
        self._warm = stack.enter_context(contextlib.closing(WarmEvaluator(self.task.evaluator)))

    @functools.cached_property
    def scorer(self):
        return runpy.run_path(self.task.evaluator.path)

    def score(self, answer):
        return self.scorer["score"](json.loads(json.dumps(answer, default=lambda x: x.tolist())), **self.params)

    def refusal(self, answer):
        with pytest.raises(Invalid) as caught:
            self.score(answer)
        return str(caught.value)

    @functools.cached_property
    def seeded(self):
        return self.run(self.seed)

    def run(self, text):
        files = {self.task.entry: text}
        if self.task.evaluator.calls_model:
            return evaluate_once(self.task, files, self._plan.settings)
        if self.task.evaluator.staged:
            return asyncio.run(self._pipeline.evaluate(files))
        return self._warm.evaluate(files, self.task.entry)

    def run_held_out(self, text):
        return evaluate_once(
            replace(self.task, evaluator=self.task.held_out), {self.task.entry: text}, self._plan.settings
        )

    @functools.cached_property
    def _pipeline(self):
        async def stage(files, limit):
            return self._warm.evaluate(files, self.task.entry, limit)

        asyncio.run((pipeline := Pipeline(stage, stage, self.task.evaluator, confirm=False)).start())
        return pipeline


@pytest.fixture(scope="module")
def bench():
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda name, *overrides: Bench(stack, name, overrides))


@pytest.fixture
def landlock():
    try:
        linux.call("syscall", 444, None, 0, 1)  # its version
    except OSError:
        pytest.skip("this needs Landlock")


@pytest.fixture
def record():
    def read(name):
        if not RECORDS.exists():
            pytest.skip("the published records are not part of the project")
        found = json.loads((RECORDS / f"{name}.json").read_text())
        return found["data"], pytest.approx(found["recomputed_value"], abs=1e-12)

    return read
