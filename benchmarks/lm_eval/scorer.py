"""A system prompt, scored by lm-evaluation-harness with each task's own formatting, filters and metrics."""

import contextlib
import io
import json
import statistics
import zlib
from numbers import Real
from pathlib import Path
from typing import Any

from discover.bench.asking import ask_each, mistakes, prompt_text
from discover.bench.lm_tasks import Ask, run_task
from discover.bench.records import scored
from discover.evaluate.harness import Crashed
from discover.evaluate.result import Invalid
from discover.text import excerpt

Part = dict[str, Any]  # a task's file, worked examples and documents


def run_file(program: Path, name: str, tasks: list[Part], metric: str | None, max_chars: int) -> list[dict[str, Any]]:
    instruction = prompt_text(program, max_chars)
    for part in tasks:  # so that a metric that cannot work here fails before anything is spent
        _outcome(part | {"docs": part["docs"][:2]}, instruction, metric, lambda chats, **_: ["A trial."] * len(chats))
    return [_outcome(part, instruction, metric, ask_each) for part in tasks]


def _results(part: Part, instruction: str, ask: Ask) -> dict[str, Any]:
    try:
        with contextlib.redirect_stderr(io.StringIO()):  # its progress bars would be shown to the writer
            return run_task(Path(__file__).parent / part["file"], part["shots"], part["docs"], instruction, ask)
    except Invalid:
        raise
    except Exception as error:  # a task's own code may want a package or a download, or choke on a reply
        raise Crashed(f"The harness failed on {Path(part['file']).stem}: {excerpt(repr(error), 600)}") from None


def _outcome(part: Part, instruction: str, metric: str | None, ask: Ask) -> dict[str, Any]:
    results = _results(part, instruction, ask)
    [(task, figures)] = results["results"].items()
    values = {
        key: float(v) for key, v in figures.items() if "," in key and "_stderr," not in key and isinstance(v, Real)
    }
    if not (chosen := next((key for key in values if metric in (None, key, key.partition(",")[0])), None)):
        raise Crashed(f"{task} has no metric '{metric}'. Set bench.metric to one of: {'; '.join(values)}.")
    measure, _, pipeline = chosen.partition(",")
    sign = -1 if results["higher_is_better"][task].get(measure) is False else 1
    samples = [sample for sample in results["samples"][task] if sample["filter"] == pipeline]
    cases = [_case(sample, sign * float(sample[measure])) for sample in samples if isinstance(sample[measure], Real)]
    return {"task": task, "score": sign * values[chosen], "values": values, "cases": cases}


def _case(sample: dict[str, Any], mark: float) -> tuple[float, str, str, str]:
    turns = json.loads(sample["arguments"][0][0])
    question = next(turn["content"] for turn in reversed(turns) if turn["role"] == "user")
    reply = f"{sample['resps'][0][0]}\n(read as: {sample['filtered_resps'][0]})"
    return mark, excerpt(question, 300), excerpt(reply, 300), excerpt(str(sample["target"]), 300)


def score(answer: list[dict[str, Any]], name: str, **_: Any) -> dict[str, Any]:
    mean = statistics.fmean(outcome["score"] for outcome in answer)
    values = {f"{outcome['task']}/{key}": value for outcome in answer for key, value in outcome["values"].items()}
    cases = {f"{outcome['task']}/{i}": case for outcome in answer for i, case in enumerate(outcome["cases"])}
    marks = {key: case[0] for key, case in cases.items()}
    wrong = [(question, reply, target) for mark, question, reply, target in cases.values() if mark < 1]
    note = mistakes(wrong, zlib.crc32(ascii(wrong).encode()))
    return scored(mean, note, **values, workload=name, **({"example_scores": marks} if marks else {}))
