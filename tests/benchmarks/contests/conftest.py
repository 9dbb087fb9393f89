import contextlib

import pytest

from discover.cli.compose import compose
from discover.evaluate import landlock
from discover.evaluate.warm import WarmEvaluator
from discover.plan import make_plan
from support.contests import DOUBLING, write
from support.runs import need


class Judge:
    def __init__(self, stack, name, settings):
        plan = make_plan(compose([*settings, "llm.model=toy", "llm.api_base=http://127.0.0.1:9"], {"bench": name}))
        self.task, self.seeds = plan.blueprint.task, plan.started.seeds
        self._warm = stack.enter_context(contextlib.closing(WarmEvaluator(self.task.evaluator)))

    def __call__(self, text=None):
        return self._warm.evaluate(self.seeds[0].files if text is None else {self.task.entry: text}, self.task.entry)

    def held_out(self, text):
        with contextlib.closing(WarmEvaluator(self.task.held_out)) as warm:
            return warm.evaluate({self.task.entry: text}, self.task.entry)


@pytest.fixture
def judge():
    with contextlib.ExitStack() as stack:
        yield lambda name, *settings: Judge(stack, name, settings)


@pytest.fixture
def doubling(judge, tmp_path):
    return lambda *settings, **files: judge("online_judge", write(tmp_path / "p", DOUBLING | files), *settings)


@pytest.fixture
def confined():
    with contextlib.suppress(OSError):
        return landlock.version()
    return need(False, "Landlock")
