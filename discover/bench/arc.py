"""Reads ARC tasks: one file for each, as in the public repositories, or Kaggle's challenges and solutions."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from discover.bench.files import checked_json, read_json
from discover.errors import UserError, unknown

MAX_SIDE = 30
ID_DIGITS = 8  # a number as long as this is an id
SPLITS = ("training", "evaluation")


def _rectangular(rows: list[list[int]]) -> list[list[int]]:
    if len(set(map(len, rows))) > 1:
        raise ValueError("the grid's rows differ in length")
    return rows


_SIDE = Field(min_length=1, max_length=MAX_SIDE)
Grid = Annotated[list[Annotated[list[Annotated[int, Field(ge=0, le=9)]], _SIDE]], _SIDE, AfterValidator(_rectangular)]


@dataclass(frozen=True)
class Pair:
    input: Grid
    output: Grid


@dataclass(frozen=True)
class Puzzle:
    train: Annotated[list[Pair], Field(min_length=1)]
    test: Annotated[list[Pair], Field(min_length=1)]


@dataclass(frozen=True)
class _Challenge:
    train: Any
    test: list[dict[str, Any]]


@dataclass(frozen=True)
class Found:
    id: str
    puzzle: Puzzle
    files: tuple[Path, ...]  # that may hold its test pairs


def find(root: Path, split: str, task: int | str) -> Found:
    """`task` is an id, or a number from 0 in the order of the split's ids."""
    files = [root] if root.is_file() else sorted(path for path in root.rglob("*.[jJ][sS][oO][nN]") if path.is_file())
    files = [path for path in files if path == root or not path.name.startswith(".")]  # such as macOS's ._ files
    if not files:
        raise FileNotFoundError(root)
    if challenges := [path for path in files if path.name.lower().endswith("challenges.json")]:
        return _in_kaggles(challenges, split, task)
    by_id = defaultdict(list)
    for path in files:
        by_id[path.stem.lower()].append(path)
    in_split = {path.stem.lower() for path in files if path.parent.name.lower() == split} or {
        path.stem.lower() for path in files if root in (path, path.parent) or path.parent.name.lower() not in SPLITS
    }
    first, *others = by_id[name := _chosen(task, sorted(in_split), sorted(by_id))]
    puzzle = read_json(first, Puzzle)
    if other := next((path for path in others if read_json(path, Puzzle) != puzzle), None):
        raise UserError(f"The task {name} differs in {first} and {other}. Set bench.source to one of them.")
    return Found(name, puzzle, (first, *others))


def _in_kaggles(challenges: list[Path], split: str, task: int | str) -> Found:
    wanted = [path for path in challenges if split in path.name.lower()]
    if len(wanted) != 1:
        names = ", ".join(map(str, challenges))
        raise UserError(f"{len(wanted)} of {names} are of the {split} split. Check bench.source and bench.split.")
    beside = {path.name.lower(): path for path in wanted[0].parent.iterdir()}
    if (name := wanted[0].name.lower().replace("challenges.json", "solutions.json")) not in beside:
        raise UserError(f"There is no {name} beside {wanted[0]}, so the winner could not be tested. Put it there.")
    questions, answers = read_json(wanted[0], dict[str, _Challenge]), read_json(beside[name], dict[str, list[Any]])
    tests = (question := questions[key := _chosen(task, sorted(questions), sorted(questions))]).test
    if len(outputs := checked_json(beside[name], list[Grid], answers.get(key, []), key)) != len(tests):
        raise UserError(f"{beside[name]} has {len(outputs)} outputs for the {len(tests)} tests of {key}. Get it again.")
    pairs = [test | {"output": output} for test, output in zip(tests, outputs, strict=True)]
    puzzle = checked_json(wanted[0], Puzzle, {"train": question.train, "test": pairs}, key)
    alike = [path for each, path in beside.items() if each.endswith(("challenges.json", "solutions.json"))]
    return Found(key, puzzle, tuple(sorted(alike)))


def _chosen(task: int | str, numbered: list[str], known: list[str]) -> str:
    if isinstance(task, int) and len(str(task)) < ID_DIGITS:
        if not 0 <= task < len(numbered):
            raise UserError(
                f"The split has {len(numbered)} tasks, from 0, so no {task}. Check bench.task and bench.split."
            )
        return numbered[task]
    if found := [name for name in known if name.lower() == str(task).lower()]:
        return found[0]
    if len(known) > 20:
        raise UserError(f"There is no task '{task}' among {len(known):,}. Check bench.task, and the data's version.")
    raise unknown("task", str(task), known)
