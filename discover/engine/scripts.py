"""Runs an algorithm's scripts in the sandbox that candidates get, less whatever was granted to those."""

import json
import re
from collections.abc import Awaitable, Callable

from discover.engine.evaluations import Evaluations
from discover.records import Script, Status
from discover.search import scripts
from discover.task import Confinement, Evaluator

_NO_SCORER = "def score(answer):\n    return 0\n"
_SETTING = re.compile(r", (?:which|the limit that) \S+ sets")  # those are the candidates' settings


class Scripts:
    def __init__(self, hide: tuple[str, ...], open_: Callable[[Evaluator, str], Awaitable[Evaluations]]) -> None:
        self._hide, self._open = hide, open_
        self._runners: dict[tuple[float, int], Evaluations] = {}

    async def run(self, script: Script) -> str:
        """JSON with its `answer` or its `error`, or nothing if its workers were lost."""
        if (limits := (script.seconds, script.memory_mb)) not in self._runners:
            self._runners[limits] = await self._open(self._evaluator(script), "main.py")
        evaluation = await self._runners[limits].evaluate(script.files)
        if evaluation.status is Status.OK:
            return f'{{"answer": {evaluation.answer}}}'
        return "" if evaluation.status is Status.LOST else json.dumps({"error": _SETTING.sub("", evaluation.feedback)})

    def _evaluator(self, script: Script) -> Evaluator:
        """It reserves no CPU, so that it does not queue behind long evaluations."""
        sandbox, env = Confinement(script.memory_mb, file_mb=16, hide=self._hide), {"PYTHONHASHSEED": "0"}
        return Evaluator(
            scripts.__file__, _NO_SCORER, script.seconds, cpus=0, env=env, function="main", sandbox=sandbox
        )
