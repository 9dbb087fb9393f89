"""Runs the model-free search on the benchmarks, keeps the results, and rewrites the table in docs/benchmarks.md."""

import argparse
import json
import math
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TASKS = sorted(path.parent.name for path in (ROOT / "benchmarks").glob("*/seed.py"))
MARKED = re.compile(r"(?<=<!-- table -->\n).*?(?=<!-- end of table -->)", re.DOTALL)
REPEATS = 30  # of a program whose score is noisy

Result = dict[str, Any]


def discover(*words: str) -> str:
    done = subprocess.run([sys.executable, "-m", "discover", *words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"`discover {' '.join(words)}` failed:\n{done.stderr}")
    return done.stdout


def measure(task: str, args: argparse.Namespace, into: Path) -> Result:
    """The seed and the winner are scored afresh, since the best of many noisy scores is too high."""
    with tempfile.TemporaryDirectory() as scratch:
        run, limits = Path(scratch, "run"), (f"budget.seconds={args.seconds}", f"seed={args.seed}")
        discover("+search=islands", f"+bench={task}", "llm.model=none", "wandb.mode=disabled", f"output={run}", *limits)
        summary = json.loads((run / "summary.json").read_text())
        (folder := into / task).mkdir(parents=True, exist_ok=True)
        best = shutil.copy(run / "best" / "best_program.py", folder)
    noisy = summary["held_out_status"] is not None or "seconds" in summary["best_metrics"]
    repeats = REPEATS if noisy else 2
    result = summary | {
        "setup": f"{args.seconds:g} s, seed {args.seed}, {args.jobs} at once, on {machine()}",
        "rescored": {"seed": rescore(task, repeats), "best": rescore(task, repeats, str(best))},
    }
    (folder / "summary.json").write_text(json.dumps(result, indent=2) + "\n")
    print(row(result), flush=True)
    return result


def rescore(task: str, repeats: int, *program: str) -> Result | None:
    """None for a program that fails this time. Each scorer gives its natural value first."""
    found = json.loads(discover("evaluate", task, *program, "--json", f"evaluator.repeats={repeats}"))
    if found["status"] != "ok":
        return None
    metric, error = [*found["metrics"]][1], found["metrics"]["score_std"] / math.sqrt(repeats)
    return {"metric": metric, "value": found["metrics"][metric], "score": found["score"], "score_error": error}


def machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{os.cpu_count()} cores ({model[1] if model else platform.machine()}), Python {platform.python_version()}"


def improved(result: Result) -> bool:
    """By more than rounding and noise. Where time is scored, a gain in speed alone does not count."""
    if not (best := result["rescored"]["best"]):
        return False
    seed = result["rescored"]["seed"]
    margin = 1e-9 * abs(seed["score"]) + 3 * math.hypot(seed["score_error"], best["score_error"])
    speed_alone = "seconds" in result["best_metrics"] and best["value"] <= seed["value"] + margin
    return best["score"] > seed["score"] + margin and not speed_alone


def value(result: Result, which: str) -> str:
    return f"{found['value']:.7g}" if (found := result["rescored"][which]) else "failed"


def row(result: Result) -> str:
    record = f"{result['record']['value']:.7g}" if result["record"] else f"none: {result['workload']} workload"
    cells = [f"`{result['task']}`", f"`{result['rescored']['seed']['metric']}`", value(result, "seed")]
    cells += [value(result, "best"), record, "yes" if improved(result) else "no", f"{result['evaluations']:,}"]
    return f"| {' | '.join(cells)} |"


def table(results: list[Result]) -> str:
    head = "| Task | Value | Seed | Model-free | Record | Improved | Evaluations |\n|---|---|--:|--:|--:|---|--:|"
    setups = "; ".join(sorted({result["setup"] for result in results}))
    total = f"The search improved {sum(map(improved, results))} of {len(results)} tasks. Each ran for {setups}."
    return "\n".join([head, *map(row, results), "", total, ""])


def comparison(reruns: list[Result], kept: dict[str, Result]) -> str:
    lines = ["| Task | Seed, kept | Seed, rerun | Best, kept | Best, rerun |", "|---|--:|--:|--:|--:|"]
    for rerun in reruns:
        pair = kept.get(rerun["task"]), rerun
        cells = [value(result, which) if result else "none" for which in ("seed", "best") for result in pair]
        lines.append(f"| `{rerun['task']}` | {' | '.join(cells)} |")
    before = sum(improved(kept[rerun["task"]]) for rerun in reruns if rerun["task"] in kept)
    return "\n".join([*lines, "", f"Improved: {before} kept, {sum(map(improved, reruns))} in the rerun."])


def read(folder: Path) -> dict[str, Result]:
    return {path.parent.name: json.loads(path.read_text()) for path in sorted(folder.glob("*/summary.json"))}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", help="default: those in the table")
    parser.add_argument("--seconds", type=float, default=60, help="of search for each task")
    parser.add_argument("--jobs", type=int, default=1, help="tasks at once, which then share the cores")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--compare", action="store_true", help="print a rerun beside the kept results; change nothing")
    parser.add_argument("--no-run", action="store_true", help="only rewrite the table, from the kept results")
    parser.add_argument("--results", type=Path, default=HERE / "results")
    parser.add_argument("--docs", type=Path, default=ROOT / "docs" / "benchmarks.md")
    args = parser.parse_args()
    if unknown := sorted({*args.tasks} - {*TASKS}):
        parser.error(f"unknown task {unknown[0]}; choose from {', '.join(TASKS)}")
    if args.jobs < 1:
        parser.error("--jobs must be 1 or more")
    return args


def main() -> None:
    args = arguments()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        tasks = [] if args.no_run else args.tasks or [*read(HERE / "results")]
        into = Path(scratch) if args.compare else args.results
        results = list(pool.map(lambda task: measure(task, args, into), tasks))
    if args.compare:
        print("\n" + comparison(results, read(args.results)))
    else:
        text = table([*read(args.results).values()])
        args.docs.write_text(MARKED.sub(lambda _: text, args.docs.read_text("utf-8")), "utf-8")
        print(text.splitlines()[-1])


if __name__ == "__main__":
    main()
