"""Reads a problem as Frontier-CS's own judge does."""

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Annotated, Literal

import yaml
from pydantic import AliasChoices, BaseModel, Field

from discover.bench.files import read_json
from discover.bench.instance import Instance
from discover.bench.judge.languages import language_of
from discover.bench.judge.packing import MAX_CASES, Case, Problem
from discover.bench.judge.running import Allowance
from discover.errors import UserError
from discover.task import read_text

HERE = Path(__file__).parent
EXAMPLE = "example"
CLONE = "git clone --depth 1 https://github.com/FrontierCS/Frontier-CS"
SECONDS, MEGABYTES = {"ms": 1e-3, "s": 1.0}, {"k": 2**-10, "m": 1, "g": 2**10}
Time = Annotated[str, Field(pattern=r"(?i)^\d+(\.\d+)? *m?s$")]
Memory = Annotated[str, Field(pattern=r"(?i)^\d+(\.\d+)? *[kmg]b?$")]


class Limited(BaseModel):
    time: Time | None = Field(default=None, validation_alias=AliasChoices("time_limit", "time"))
    memory: Memory | None = Field(default=None, validation_alias=AliasChoices("memory_limit", "memory"))


class Listed(Limited):
    input: str
    output: str


class Subtask(Limited):
    n_cases: int = Field(0, ge=0, le=MAX_CASES)
    cases: list[Listed] = []


class Config(Limited):
    type: Literal["default", "interactive"] = "default"
    checker: str = "chk.cc"
    interactor: str = "interactor.cc"
    subtasks: list[Subtask]
    input_prefix: str = ""
    input_suffix: str = ".in"
    output_prefix: str = ""
    output_suffix: str = ".ans"


def prepare(source: str | None, problem: int | str, reveal: bool, suffix: str) -> Instance:
    language = language_of(suffix)
    if source is None and problem == EXAMPLE:
        unfit = [] if suffix in (".cpp", ".cc") else [HERE / "seed.cpp"]
        return load(HERE / EXAMPLE, reveal).instance(language, EXAMPLE, [HERE / EXAMPLE, *unfit])
    if source is None:
        raise UserError(f"Problem {problem} needs a checkout. Run `{CLONE}`, and set bench.source=Frontier-CS.")
    folder = problems_in(Path(source).expanduser()) / str(problem)
    if not folder.is_dir():
        names = sorted((path.parent.name for path in folder.parent.glob("*/config.yaml")), key=lambda n: (len(n), n))
        raise UserError(f"{folder.parent} has no problem {problem}. Set bench.problem to one of {', '.join(names)}.")
    above = folder.parent.parent
    hide = [path for path in (folder, above / "solutions", above.parent / ".git", HERE / "seed.cpp") if path.exists()]
    return load(folder, reveal).instance(language, f"problem {problem}", hide)


def problems_in(root: Path) -> Path:
    for folder in (root / "algorithmic" / "problems", root / "problems", root):
        if any(folder.glob("*/config.yaml")):
            return folder.resolve()
    raise UserError(f"{root} is no checkout of Frontier-CS. Correct bench.source, or make one with: {CLONE}")


def load(folder: Path, reveal: bool) -> Problem:
    config = _config(folder / "config.yaml")
    interactive, cases = config.type == "interactive", list(_cases(config, folder / "testdata", reveal))
    checker = folder / (config.interactor if interactive else config.checker)
    if not cases:
        raise UserError(f"{folder / 'config.yaml'} names no case. Give a subtask n_cases or cases.")
    for path in (checker, *(path for case in cases for path in (case.given, case.answer))):
        if path and not path.is_file():
            raise UserError(f"There is no {path}, which config.yaml names. Get the checkout again with: {CLONE}")
    headers = [*(folder.parent.parent / "judge" / "include").glob("*.h"), *sorted(folder.glob("*.h"))]
    return Problem(read_text(folder / "statement.txt", "statement"), cases, checker, interactive, headers)


def _config(path: Path) -> Config:
    try:
        return read_json(path, Config, json.dumps(yaml.safe_load(read_text(path, "problem's config")), default=str))
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not YAML. Correct it: {error}") from None


def _cases(config: Config, data: Path, reveal: bool) -> Iterator[Case]:
    numbers = count(1)
    for subtask in config.subtasks:
        numbered = [
            Listed(
                input=f"{config.input_prefix}{number}{config.input_suffix}",
                output=f"{config.output_prefix}{number}{config.output_suffix}",
            )
            for _, number in zip(range(subtask.n_cases), numbers, strict=False)
        ]
        for case in numbered or subtask.cases:
            time, memory = case.time or subtask.time or config.time, case.memory or subtask.memory or config.memory
            allowance = Allowance(_amount(time or "1s", SECONDS), round(_amount(memory or "256m", MEGABYTES)))
            answer = data / case.output
            if answer.suffix == ".out" and answer.with_suffix(".ans").exists():
                answer = answer.with_suffix(".ans")
            yield Case(Path(case.input).stem, data / case.input, answer, allowance, reveal)


def _amount(text: str, units: dict[str, float]) -> float:
    number = (text := text.lower().removesuffix("b")).rstrip("kmgs")
    return float(number) * units[text.removeprefix(number)]
