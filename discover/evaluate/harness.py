"""What runs inside a sandboxed child. Each function returns one line of JSON, since a pickle could run code."""

import inspect
import json
import linecache
import math
import os
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from itertools import count, takewhile
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from discover.evaluate.result import Invalid, stage_score
from discover.evaluate.sandbox import MAX_PAYLOAD_BYTES
from discover.evaluate.tamper import Bindings
from discover.text import excerpt

_TOO_LARGE = f"The answer is over the limit of {MAX_PAYLOAD_BYTES:,} bytes."
_NOISE = (__file__, "<frozen")  # frames of ours, and of the import machinery


class Crashed(Exception):
    """Raised by a scorer's `call` whose candidate failed in another process. The message is that failure."""


class _Bug(Exception):
    """The scorer's `call` failed in a process that has run none of the program."""


def load_module(name: str, path: str, source: str) -> ModuleType:
    """Import from text, so that the file need not exist on this machine."""
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
    exec(compile(source, path, "exec"), vars(module))
    return module


def run_evaluator(
    evaluator: ModuleType, bindings: Bindings, program: Path, cascade: Sequence[float] | None, lap: Callable[[], object]
) -> bytes:
    """`lap` starts the time limit anew."""

    def run(function: Callable[[str], Any]) -> dict[str, Any]:
        result = function(str(program))
        if inspect.iscoroutine(result):
            import asyncio  # what the parent has loaded slows every fork

            result = asyncio.run(result)
        if name := bindings.rebound() or assigned:
            raise Invalid(f"The program replaced {name}, which the evaluator relies on.")
        return _unpack(result)

    assigned, stages = bindings.assigned_in(program), () if cascade is None else stages_of(evaluator)
    return _guarded(lambda: _cascade(stages, cascade or (), run, lap) if stages else run(evaluator.evaluate), _lenient)


def stages_of(evaluator: ModuleType) -> list[Callable[[str], Any]]:
    return list(takewhile(callable, (vars(evaluator).get(f"evaluate_stage{n}", 0) for n in count(1))))


def _cascade(
    stages: Sequence[Any], thresholds: Sequence[float], run: Callable[[Any], dict[str, Any]], lap: Callable[[], object]
) -> dict[str, Any]:
    """Later metrics override earlier ones. A stage that fails keeps none of them, or their score would hide it."""
    merged: dict[str, Any] = {"metrics": {}, "artifacts": {}}
    for stage, threshold in zip(stages, [*thresholds, math.inf], strict=False):
        result: dict[str, Any] = json.loads(json.dumps(run(stage), default=_lenient))
        if stage_score(**result) is None:
            return result
        merged = {part: merged[part] | result[part] for part in merged}
        if (score := stage_score(**merged)) is None or score < threshold:
            break
        lap()
    return merged


def run_candidate(
    scorer: ModuleType, program: Path, function: str, params: Mapping[str, Any], lap: Callable[[], object]
) -> bytes:
    """The function gets those of the benchmark's parameters that it names, unless the scorer has its own `call`.

    One with `run_file` gets the program's path instead, so the program need not be Python.
    `lap` tells the supervisor, beyond recall, that the program is about to run in this process.
    """
    pid, loaded_here = os.getpid(), False

    def load() -> Callable[..., Any]:
        nonlocal loaded_here
        if os.getpid() == pid and not loaded_here:
            loaded_here = True
            lap()
        sys.path.insert(0, str(program.parent))
        module, names = load_module(program.stem, str(program), program.read_text("utf-8")), function.split("|")
        for name in names:
            if callable(entry := getattr(module, name, None)):
                return cast(Callable[..., Any], entry)
        raise Invalid(f"The program must define the function {names[0]}().")

    def call() -> Any:
        try:
            return scorer.run_file(program, **params) if hasattr(scorer, "run_file") else scorer.call(load, **params)
        except Exception as error:
            # A huge or deep reply can exhaust the memory or the stack of a sound scorer.
            if loaded_here or isinstance(error, Invalid | Crashed | MemoryError | RecursionError):
                raise
            raise _Bug(traceback.format_exc()) from None

    def work() -> Any:
        if hasattr(scorer, "call") or hasattr(scorer, "run_file"):
            return call()
        named = inspect.signature(entry := load()).parameters
        return entry(**{key: value for key, value in params.items() if key in named})

    answer = answer_of(work)
    return answer if len(answer) < MAX_PAYLOAD_BYTES - 100 else json.dumps({"invalid": _TOO_LARGE}).encode()


def answer_of(work: Callable[[], Any]) -> bytes:
    """What a candidate's code returns, under "answer", or else why not, under "invalid" or "error"."""
    return _guarded(lambda: {"answer": work()}, _plain)


def run_stage(scorer: ModuleType, program: Path, params: Mapping[str, Any]) -> bytes:
    """The scorer runs the program in other processes, so its verdict is taken as it is."""
    return _guarded(lambda: {"evaluation": vars(scorer.evaluate(str(program), **params))}, _lenient)


def run_scorer(scorer: ModuleType, answer: Any, params: Mapping[str, Any]) -> bytes:
    return _guarded(lambda: _unpack(scorer.score(answer, **params)), _lenient)


def _guarded(work: Callable[[], dict[str, Any]], convert: Callable[[Any], Any]) -> bytes:
    dumps = json.dumps  # taken before the candidate runs
    try:
        return dumps(work(), default=convert).encode()
    except Invalid as error:
        return dumps({"invalid": str(error)}).encode()
    except Crashed as error:
        return dumps({"error": str(error)}).encode()
    except _Bug as error:
        return dumps({"bug": excerpt(str(error))}).encode()
    except BaseException as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(_NOISE)]
        lines = [*traceback.format_list(frames[-6:]), *traceback.format_exception_only(error)]
        return dumps({"error": excerpt("".join(lines).rstrip())}).encode()


def _unpack(result: Any) -> dict[str, Any]:
    """Accept a number, a dict, or any tool's EvaluationResult."""
    if isinstance(result, Mapping):
        nested = isinstance(result.get("artifacts"), Mapping)
        metrics = {key: value for key, value in result.items() if key != "artifacts" or not nested}
        artifacts = result["artifacts"] if nested else {}
    elif hasattr(result, "metrics"):
        metrics, artifacts = result.metrics, getattr(result, "artifacts", None) or {}
    else:
        metrics, artifacts = {"combined_score": result}, {}
    return {
        "metrics": {str(key): value for key, value in metrics.items()},
        "artifacts": {str(key): _shortened(value) for key, value in artifacts.items()},
    }


def _shortened(artifact: Any) -> Any:
    text = artifact.decode(errors="replace") if isinstance(artifact, bytes) else artifact
    return excerpt(text) if isinstance(text, str) else text


def _plain(value: Any) -> Any:
    if math.prod(getattr(value, "shape", ())) > MAX_PAYLOAD_BYTES // 2:  # its list could fill the memory
        raise Invalid(_TOO_LARGE)
    if hasattr(value, "tolist") and type(listed := value.tolist()) is not type(value):
        return listed
    raise Invalid(f"The answer must hold only real numbers, lists and arrays, not {type(value).__name__}.")


def _lenient(value: Any) -> Any:
    try:
        return _plain(value)
    except Invalid:
        return float(value) if hasattr(value, "__float__") and not getattr(value, "shape", ()) else str(value)
