"""Extracts functions and their parameters from pages of API documentation. Both misses and inventions cost."""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from discover.bench.records import scored
from discover.bench.subject import Serve, Subject
from discover.evaluate.answers import one_each
from discover.evaluate.result import Invalid

NOTED = 8  # pages whose faults the model is told
Signature = tuple[str, tuple[str, ...]]


def call(load: Callable[[], Serve], name: str, data: str) -> list[Any]:
    with Subject(load, [data]) as subject:
        return [subject.ask(page["html"]) for page in json.loads(Path(data).read_bytes())]


def score(answer: Any, name: str, data: str) -> dict[str, Any]:
    pages, notes = json.loads(Path(data).read_bytes()), []
    found = wanted = named = exact = 0
    for page, result in zip(pages, one_each(answer, len(pages), "pages' results"), strict=True):
        ours, theirs = _signatures(result), _signatures(page["functions"])
        found, wanted = found + ours.total(), wanted + theirs.total()
        named, exact = named + (_names(ours) & _names(theirs)).total(), exact + (ours & theirs).total()
        if ours != theirs:
            notes.append(f"In {page['name']}, it lacks {_some(theirs - ours)}, and wrongly has {_some(ours - theirs)}.")
    f1 = (named + exact) / (found + wanted)
    metrics = {"f1": f1, "precision": named / max(found, 1), "recall": named / wanted, "exact": exact / wanted}
    return scored(f1, "\n".join(notes[:NOTED]), **metrics, workload=name)


def _signatures(functions: Any) -> Counter[Signature]:
    if not isinstance(functions, list):
        raise Invalid(f"scrape_api_docs() must return a list of dicts, not {type(functions).__name__}.")
    return Counter(map(_signature, functions))


def _signature(function: Any) -> Signature:
    """Less the module before the name, and the stars before a parameter."""
    match function:
        case {"name": str(name), "parameters": list(parameters)}:
            names = [each.get("name") if isinstance(each, dict) else each for each in parameters]
            if all(isinstance(each, str) for each in names):
                return name.strip().rpartition(".")[2], tuple(str(each).strip().lstrip("*") for each in names)
    raise Invalid('Each function must be a dict with a "name", and a list of names under "parameters".')


def _names(signatures: Counter[Signature]) -> Counter[str]:
    return Counter(name for name, _ in signatures.elements())


def _some(signatures: Counter[Signature]) -> str:
    return " ".join(f"{name}{list(parameters)}"[:200] for name, parameters in [*signatures][:3]) or "nothing"
