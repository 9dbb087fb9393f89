"""Loads every algorithmic problem of a Frontier-CS checkout, and judges some of its published solutions.

python experiments/frontier_cs.py CHECKOUT [--every 4]
"""

import argparse
import contextlib
import runpy
from pathlib import Path

from discover.cli.compose import compose
from discover.errors import UserError
from discover.evaluate.warm import WarmEvaluator
from discover.plan import make_plan
from discover.task import data_folder, read_text

PREFERRED = ("gpt5.2.cpp", "gpt5.cpp", "*.cpp")
READER = runpy.run_path(str(data_folder("benchmarks") / "frontier_cs" / "instance.py"))


def judged(folder: Path, solutions: Path) -> str:
    if not (solution := next((path for name in PREFERRED for path in sorted(solutions.glob(name))), None)):
        raise UserError("It has no published solution.")
    settings = [f"bench.source={folder.parent}", f"bench.problem={folder.name}", "bench.reveal=true"]
    config = compose(settings, {"bench": "frontier_cs", "initial_program": str(solution)})
    task = make_plan(config).blueprint.task
    with contextlib.closing(WarmEvaluator(task.evaluator)) as evaluator:
        evaluation = evaluator.evaluate({task.entry: read_text(solution, "solution")}, task.entry)
    note = " ".join((evaluation.feedback or evaluation.artifacts["note"]).splitlines()[:2])
    return f"{solution.name}\t{evaluation.status}\t{evaluation.score}\t{note[:240]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--every", type=int, default=4, help="judges one problem in this many")
    args = parser.parse_args()
    problems = READER["problems_in"](args.checkout)
    folders, loaded = sorted(problems.glob("*/"), key=lambda folder: folder.name.zfill(9)), {}
    for folder in folders:
        try:
            loaded[folder] = READER["load"](folder, reveal=False)
        except UserError as error:
            print(f"{folder.name} does not load. {error}")
    print(f"{len(loaded)} of {len(folders)} load, {sum(each.interactive for each in loaded.values())} interactive.")
    for folder, problem in list(loaded.items())[:: args.every]:
        try:
            result = judged(folder, problems.parent / "solutions" / folder.name)
        except UserError as error:
            result = f"\tnot judged\t\t{str(error).splitlines()[0]}"
        print(folder.name, "interactive" if problem.interactive else "checker", result, sep="\t", flush=True)


if __name__ == "__main__":
    main()
