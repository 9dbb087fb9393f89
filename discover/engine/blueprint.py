"""All that is needed to build a run's islands and its coordinator, in any process."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from discover.operators.base import Operator
from discover.operators.crossover import Crossover
from discover.operators.folders import EachFile
from discover.operators.model import ModelEdit
from discover.operators.mutate import Mutate
from discover.operators.tune import Tune
from discover.prompts.builder import PromptBuilder, Wording
from discover.search.base import Scope, Search
from discover.task import FOLDER, Task

MakeOperator = Callable[[str, random.Random], Operator]  # from the entry file's name, and a generator

MODEL_FORMS = ("diff", "rewrite", "merge")
MODEL_FREE: dict[str, MakeOperator] = {"tune": Tune, "mutate": Mutate, "crossover": Crossover}


@dataclass(frozen=True)
class Blueprint:
    task: Task
    search: Search
    weights: dict[str, float]  # of the operators that are drawn when a job names none
    own_operators: dict[str, MakeOperator]
    builder: Callable[[Task, Wording], PromptBuilder]
    wording: Wording
    models: tuple[str, ...]
    attempts: int  # on one parent, each told why the earlier ones failed
    advice_after: int | None
    seed: int
    horizon: int = 0  # these two come from the journal's first event, so a resume cannot change them
    homes: int = 1  # the islands that the seeds were dealt to
    weighted: bool = False
    own_modules: Sequence[str] = field(default=())  # the user's, which other processes may be unable to import

    def rng(self, owner: int | str, part: str) -> random.Random:
        return random.Random(f"{self.seed}:{owner}:{part}")

    def scope(self, owner: int | str, part: str) -> Scope:
        return Scope(self.rng(owner, part), self.task, self.prompts(), self.models, self.horizon, self.weighted)

    def prompts(self) -> PromptBuilder:
        return self.builder(self.task, self.wording)

    def _operator(self, make: MakeOperator, rng: random.Random) -> Operator:
        return EachFile(make, rng) if self.task.entry == FOLDER else make(self.task.entry, rng)

    def make_operators(self, island: int) -> dict[str, Operator]:
        makers = MODEL_FREE | self.own_operators
        operators = {name: self._operator(make, self.rng(island, name)) for name, make in makers.items()}
        return operators | {form: ModelEdit(form) for form in MODEL_FORMS if self.models}
