"""Pools the seeds of each method on each task, and labels each by what sets it apart."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from discover.report.comparing.identity import Traits, budget_traits, circumstances, method_traits, task_traits, under
from discover.report.comparing.traces import Trace
from discover.task import Record
from discover.text import digest, excerpt

CONTROLS = ("random", "single_shot")
VALUE_CHARS = 40


@dataclass(frozen=True)
class Method:
    label: str
    traits: Traits
    runs: tuple[Trace, ...]

    @property
    def search(self) -> str:
        return self.runs[0].started.search

    @property
    def begun(self) -> list[Trace]:
        """The runs that its figures rest on."""
        return [run for run in self.runs if run.begun]


@dataclass(frozen=True)
class Contest:
    """The methods on one task, with the controls last."""

    label: str
    methods: tuple[Method, ...]

    @property
    def runs(self) -> list[Trace]:
        return [run for method in self.methods for run in method.runs]

    @property
    def record(self) -> Record | None:
        """Not if any run ranks by another metric than the benchmark's own."""
        scored = [run for run in self.runs if run.end.best_score is not None]
        own = all(run.end.best_score == run.best_metrics.get("combined_score") for run in scored)
        return self.runs[0].started.record if own else None


def contests(traces: Sequence[Trace]) -> list[Contest]:
    found = []
    for namesakes in grouped(traces, lambda run: run.started.task):
        instances = grouped(namesakes, lambda run: task_traits(run.started))
        traits = [task_traits(runs[0].started) for runs in instances]
        for own, runs in zip(traits, instances, strict=True):
            found.append(Contest(_label(runs[0].started.task, own, varied(traits)), _methods(runs)))
    return found


def grouped[T](items: Iterable[T], key: Callable[[T], object]) -> list[list[T]]:
    """In the order of their first members. A key is any plain data."""
    groups = defaultdict(list)
    for item in items:
        groups[digest(key(item))].append(item)
    return list(groups.values())


def varied(traits: Sequence[Traits]) -> list[str]:
    keys = dict.fromkeys(key for own in traits for key in own)
    return [key for key in keys if any(own.get(key) != traits[0].get(key) for own in traits)]


def _methods(runs: Sequence[Trace]) -> tuple[Method, ...]:
    pairs = [(run, method_traits(run.started) | budget_traits(run.started)) for run in runs]
    twins = grouped(pairs, lambda pair: [pair[0].started.search, pair[0].started.config.get("seed"), pair[1]])
    swept = {key for group in twins for key in varied([circumstances(run.started) for run, _ in group])}
    pairs = [(run, own | {k: v for k, v in circumstances(run.started).items() if k in swept}) for run, own in pairs]
    pools = grouped(pairs, lambda pair: [pair[0].started.search, pair[1]])
    bare = [Method("", pool[0][1], tuple(run for run, _ in pool)) for pool in pools]
    bare.sort(key=lambda method: method.search in CONTROLS)
    labels = [_method_label(method, bare) for method in bare]
    # Values that differ only in their type or spacing read the same.
    labels = [f"{label} #{n}" if labels.count(label) > 1 else label for n, label in enumerate(labels, 1)]
    return tuple(Method(label, method.traits, method.runs) for label, method in zip(labels, bare, strict=True))


def _method_label(method: Method, everyone: Sequence[Method]) -> str:
    """A setting is shown if it varies among the methods that it applies to."""
    by_search, by_model = ("search", "budget"), ("model", "llm", "prompt")
    with_model = [other.traits for other in everyone if "model" in other.traits]
    keys = [
        *(key for key in varied(with_model) if under(key, by_model)),
        *(key for key in varied([m.traits for m in everyone if m.search == method.search]) if under(key, by_search)),
        *(key for key in varied([other.traits for other in everyone]) if not under(key, by_search + by_model)),
    ]
    lacks_model = with_model and "model" not in method.traits and method.search not in CONTROLS
    return _label(f"{method.search}, no model" if lacks_model else method.search, method.traits, keys)


def _label(name: str, traits: Traits, keys: Sequence[str]) -> str:
    return ", ".join([one_line(name), *settings_text(traits, keys)])


def settings_text(traits: Traits, keys: Sequence[str]) -> list[str]:
    """Each key without its section, where that leaves it clear."""
    short = {key: key.partition(".")[2] if under(key, ("search", "llm", "budget")) else key for key in keys}
    uses = Counter(short.values())
    names = {key: "" if key == "model" else f"{name if uses[name] == 1 else key}=" for key, name in short.items()}
    return [one_line(names[key]) + _value_text(traits[key]) for key in keys if key in traits]


def _value_text(value: Any) -> str:
    text = one_line(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":")))
    half = VALUE_CHARS // 2 - 3
    return text if len(text) <= VALUE_CHARS else f"{text[:half]}…{text[-half:]}@{digest(value)[:4]}"


def one_line(text: str) -> str:
    return " ".join(excerpt(text).split())
