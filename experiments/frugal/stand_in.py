"""A stand-in for a model. It sees only the prompt, and treats every algorithm's alike.

What it assumes of real models is in the constants below. None of that has been measured.
"""

import json
import random
import re
from dataclasses import replace

from problems import APPROACHES, STAGES, Design, Model, Problem, read

MOVES = {"add": 0.45, "nudge": 0.3, "borrow": 0.12, "remove": 0.06, "comment": 0.04, "switch": 0.03}
HEEDS = 0.8  # the chance that it follows a direction, avoids what it is shown has been tried, or mends a fault
KEEPS = 0.6  # the share of its stages that a program keeps under another approach
THOUGHT_TOKENS = 1000

_DIVERGE = re.compile(r"different (?:algorithm|approach)|Diverge|# An idea|Restructure")
_PROGRAM = re.compile(
    r"^# (Current program|The program to merge with|Another program, for ideas)\n```.*?\n```", re.M | re.S
)
_ADDED = re.compile(r"^\+ *state = (\w+)\(state,? ?([^)\n]*)\)", re.M)
_STRATEGY = """```python
class Strategy:
    def __init__(self, rng, objectives):
        self.rng, self.programs = rng, []

    def add(self, program):
        self.programs.append(program)

    def sample(self, count):
        ranked = sorted(self.programs, key=lambda program: -program.score)
        parent = self.rng.choice(ranked[:{top}])
        label = "diverge" if self.rng.random() < {bold} else ""
        return parent, label, [program for program in ranked if program is not parent][:count]
```"""


class StandIn:
    def __init__(self, problem: Problem, model: Model, rng: random.Random) -> None:
        self._problem, self._model, self._rng = problem, model, rng
        self._known = problem.favourites[: round(model.reach * len(STAGES))]

    def answer(self, prompt: str) -> str:
        if "# What a strategy is" in prompt:
            return _STRATEGY.format(top=self._rng.choice((1, 2, 4)), bold=self._rng.choice((0, 0.1, 0.3)))
        if "Answer with JSON alone" in prompt:
            ideas = [{"idea": f"Use {approach}"} for approach in self._rng.sample(APPROACHES, 3)]
            notes = {"insights": "Stages help.", "recommendations": ["Add a stage."]}
            return json.dumps({"ideas": ideas, "diverge": "Another approach.", "refine": "Add a stage."} | notes)
        shown = {found[1]: found[0] for found in _PROGRAM.finditer(prompt)}
        current = shown["Current program"]
        old = current[current.index("def solve") : current.index("# EVOLVE-BLOCK-END")]
        intent, design = self._change(read(old), prompt, shown)
        block = self._spoiled(design.block) if self._rng.random() < self._model.bugs else design.block
        if intent.startswith("Explain"):
            block = old.replace("    return", f"    # Note {self._rng.choice(STAGES)}.\n    return")
        if "<<<<<<< SEARCH" not in prompt:
            return f"{intent}\n```python\n{design.text.replace(design.block, block)}```"
        return f"{intent}\n<<<<<<< SEARCH\n{old}=======\n{block}>>>>>>> REPLACE\n"

    def _heeds(self) -> bool:
        return self._rng.random() < HEEDS

    def _spoiled(self, block: str) -> str:
        head, _, tail = block.rpartition(self._rng.choice((")\n    return", "(")))
        return f"{head}\n    return{tail}" if tail == " state\n" else f"{head}_x({tail}"

    def _change(self, design: Design, prompt: str, shown: dict[str, str]) -> tuple[str, Design]:
        rng, rest = self._rng, prompt[prompt.index("# Current program") + len(shown["Current program"]) :]
        stages = tuple((name.removesuffix("_x"), numbers) for name, numbers in design.stages)
        design = Design(design.approach.removesuffix("_x"), stages)
        if rest.startswith("\nFailed"):
            return "Mend the fault.", design
        if "# A failed attempt" in rest and "Error" in rest and self._heeds():  # the same idea again, done right
            added = self._added(rest[rest.rindex("# A failed attempt") :].replace("_x(", "("))
            if fresh := {name: numbers for name, numbers in added.items() if name not in dict(stages)}:
                return f"Add {min(fresh)}.", replace(design, stages=(*stages, *fresh.items()))
        if mate := shown.get("The program to merge with"):
            return "Join the two.", replace(design, stages=tuple((dict(read(mate).stages) | dict(stages)).items()))
        moves = MOVES | ({"nudge": 0} if "tuned automatically" in rest and self._heeds() else {})
        move = "switch" if _DIVERGE.search(rest) and self._heeds() else rng.choices([*moves], [*moves.values()])[0]
        lent = self._lent(prompt, rest, design)
        if move == "switch":
            return self._switch(design, prompt)
        if move == "comment":
            return "Explain the code.", design
        if move == "borrow" and lent:
            stage = self._pick(design, [*lent])
            return f"Add {stage}.", self._with(design, stage, lent[stage])
        if move == "remove" and stages:
            options = [replace(design, stages=stages[:i] + stages[i + 1 :]) for i in range(len(stages))]
            return "Drop a stage.", max(options, key=self._problem.value) if self._informed() else rng.choice(options)
        if move == "nudge" and any(numbers for _, numbers in stages):
            return "Adjust the numbers.", self._nudge(design)
        options = [stage for stage in self._known if stage not in dict(stages)] or self._known
        untried = [stage for stage in options if stage not in rest]
        stage = self._pick(design, untried if untried and self._heeds() else options)
        return f"Add {stage}.", self._with(design, stage, self._guess(design.approach, stage))

    def _informed(self) -> bool:
        return self._rng.random() < self._model.skill

    def _added(self, text: str) -> dict[str, tuple[float, ...]]:
        lines = "".join(f"    state = {name}(state, {numbers})\n" for name, numbers in _ADDED.findall(text))
        return {name: numbers for name, numbers in read(f"    state = x(problem)\n{lines}").stages if name in STAGES}

    def _lent(self, prompt: str, rest: str, design: Design) -> dict[str, tuple[float, ...]]:
        """The stages of the other programs that it is shown."""
        whole = [read(found[0]).stages for found in _PROGRAM.finditer(prompt) if found[1].startswith("Another")]
        found = dict(stage for stages in whole for stage in stages)
        for section in rest.split("\n# "):
            found |= self._added(section) if section.startswith("Another program") else {}
        return {name: numbers for name, numbers in found.items() if name not in dict(design.stages)}

    def _pick(self, design: Design, options: list[str]) -> str:
        if self._informed():
            now = self._problem.value(design, True)
            options = [s for s in options if self._problem.value(self._with(design, s, ()), True) > now] or options
        return self._rng.choices(options, [1 / (2 + self._problem.favourites.index(stage)) for stage in options])[0]

    def _with(self, design: Design, stage: str, numbers: tuple[float, ...]) -> Design:
        at = sum(name < stage for name, _ in design.stages)
        return replace(design, stages=(*design.stages[:at], (stage, numbers), *design.stages[at:]))

    def _guess(self, approach: str, stage: str) -> tuple[float, ...]:
        best = self._problem.best_positions(approach, stage)
        return tuple(self._problem.number(at + self._rng.gauss(0, 0.8 - self._model.skill)) for at in best)

    def _nudge(self, design: Design) -> Design:
        problem, rng, stages = self._problem, self._rng, dict(design.stages)
        tunable, informed = [name for name in stages if stages[name]], self._informed()
        for name in rng.sample(tunable, min(rng.randint(1, 3), len(tunable))):
            pairs = zip(
                map(problem.position, stages[name]), problem.best_positions(design.approach, name), strict=False
            )
            moved = (
                at + (rng.uniform(0.3, 1.2) * (best - at) if informed else rng.gauss(0, 0.3)) for at, best in pairs
            )
            stages[name] = tuple(map(problem.number, moved))
        return replace(design, stages=tuple(stages.items()))

    def _switch(self, design: Design, prompt: str) -> tuple[str, Design]:
        others = [approach for approach in APPROACHES if approach != design.approach]
        named = [approach for approach in others if f"carry out in full\nUse {approach}" in prompt]
        unseen = [approach for approach in others if approach not in prompt]
        approach = self._rng.choice(named or (unseen if unseen and self._heeds() else others))
        design = Design(approach, tuple(stage for stage in design.stages if self._rng.random() < KEEPS))
        for _ in range(2):
            if options := [stage for stage in self._known if stage not in dict(design.stages)]:
                design = self._with(design, stage := self._pick(design, options), self._guess(approach, stage))
        return f"Switch to {approach}.", design
