"""KernelBench's summary of a sweep: the share of problems with a right program that is over p times as fast."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from discover.interop.configs import flatten
from discover.records import Program
from discover.report.logs import say
from discover.store.events import Recorded
from discover.store.folder import RunFolder, replacing
from discover.store.journal import read_journal

THRESHOLDS = (0, 0.5, 1, 1.5, 2)

Job = tuple[dict[str, Any], float | None]  # its config, and its speed-up


def fast_p(speedups: Sequence[float | None]) -> dict[str, float]:
    return {f"fast_{p}": sum((speedup or 0) > p for speedup in speedups) / len(speedups) for p in THRESHOLDS}


def speedup_of(run: Path) -> float | None:
    return best_written(event.program for event in read_journal(RunFolder(run).journal, Recorded))


def best_written(programs: Iterable[Program]) -> float | None:
    """Of those that a model wrote, and their descendants. A seed may be the reference, tuned or not."""
    written, scores = set[int](), []
    for program in programs:
        if not program.is_seed and (program.model or written.intersection(program.parents)):
            written.add(program.id)
            if program.score is not None and not program.lucky:
                scores.append(program.score)
    return max(scores, default=None)


def report(jobs: Sequence[Job], folder: Path) -> None:
    """A row for each combination of the other swept settings."""
    configs = [flatten(config) for config, _ in jobs]
    keys = set.intersection(*map(set, configs)) - {"bench.problem", "output"}
    varied = sorted(key for key in keys if any(config[key] != configs[0][key] for config in configs))
    if "search._name_" in varied:
        varied = [key for key in varied if key != "search._target_"]
    groups = defaultdict(list)
    for config, (_, speedup) in zip(configs, jobs, strict=True):
        settings = {key.removesuffix("._name_"): config[key] for key in varied} | {"device": config["bench.device"]}
        groups[json.dumps(settings)].append(speedup)
    rows = [json.loads(name) | {"problems": len(found)} | fast_p(found) for name, found in groups.items()]
    for row in rows:
        say(
            "  "
            + ", ".join(
                f"{key} {value:.2f}" if key.startswith("fast_") else f"{key} {value}" for key, value in row.items()
            )
        )
    if folder.is_dir():  # unless every job has failed
        with replacing(folder / "fast_p.json") as draft:
            draft.write_text(json.dumps(rows, indent=2) + "\n")
