"""Takes a kernel through its stages. Builds need no GPU, so none idles through one."""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from discover.caches import cache_folder, keep
from discover.errors import UserError
from discover.evaluate.limits import MB, plan_limits
from discover.kernels.spec import ORDER
from discover.records import Evaluation, Files, Metric, Status
from discover.task import Evaluator
from discover.text import digest

Run = Callable[[Files, float | None], Awaitable[Evaluation]]  # in a sandbox, within a time limit
GPU_MODE_SCALE = 3000  # its score is this over the time in microseconds
_BASELINES = ("eager_us", "compiled_us")


class Pipeline:
    def __init__(self, on_device: Run, on_cpu: Run, evaluator: Evaluator, confirm: bool = True) -> None:
        self._on_device, self._on_cpu, self._confirm, spec = on_device, on_cpu, confirm, evaluator.params
        self._memory, self._cache = plan_limits(evaluator).memory_mb * MB, cache_folder("builds")
        self._label = "cpu_" if spec["device"] == "cpu" else ""
        self._by_time = not self._label and "def ref_kernel" in spec["problem"]
        self._baselines: dict[Metric, dict[str, Any]] = {}  # by device
        self._builds: dict[str, asyncio.Task[Evaluation]] = {}  # under way
        self._best: float | None = None
        self._machine: dict[str, Any] = {}

    async def start(self) -> None:
        """Raises UserError if no candidate could pass."""
        for run, order in (
            (self._on_cpu, {"stage": "tools"}),
            (self._on_device, {"stage": "probe", "memory": self._memory}),
        ):
            if (found := await self._stage(run, {}, order)).status is not Status.OK:
                raise UserError(f"The problem cannot be set up: {found.feedback}")
            self._machine |= json.loads(found.answer or "")

    def recall(self, best: Evaluation) -> None:
        """From before a resume, so that its scores and the new ones have one baseline."""
        metrics, self._best = {name.removeprefix(self._label): v for name, v in best.metrics.items()}, best.score
        self._baselines[metrics["device"]] = {name: metrics[name] for name in _BASELINES if name in metrics}

    async def evaluate(self, files: Files, limit: float | None = None) -> Evaluation:
        built = await self._extensions(files) if "cpp_extension" in "".join(files.values()) else {}
        if failure := next((result for result in built.values() if result.status is not Status.OK), None):
            return failure
        answers = {key: json.loads(result.answer or "") for key, result in built.items()}
        resources = "\n".join(filter(None, (answer["resources"] for answer in answers.values())))
        if not all(answer["library"] for answer in answers.values()):
            feedback = "Its CUDA code compiles for sm_90. There is no GPU here, so it is neither checked nor timed."
            return Evaluation(Status.UNMEASURED, None, {"checked": False}, {"resources": resources}, feedback)
        libraries = {f"{key}.so.b64": answer["library"] for key, answer in answers.items()}
        result = await self._confirmed(files | libraries, limit)
        return replace(result, artifacts=result.artifacts | ({"extensions": resources} if resources else {}))

    async def _confirmed(self, files: Files, limit: float | None) -> Evaluation:
        """Among many timings the best is a lucky one, so a new best is measured again, and the lower score counts."""
        first = await self._measure(files, limit)
        if not self._confirm or first.score is None or (self._best is not None and first.score <= self._best):
            return first
        second = await self._measure(files, limit)
        lower = second if second.score is None or second.score < first.score else first
        self._best = max((score for score in (self._best, lower.score) if score is not None), default=None)
        return replace(lower, seconds=second.seconds)

    async def _measure(self, files: Files, limit: float | None) -> Evaluation:
        order = {"stage": "measure", "known": list(self._baselines)}
        if (result := await self._stage(self._on_device, files, order, limit)).status is not Status.OK:
            return result
        found: dict[str, Any] = result.metrics
        measured = {name: found[name] for name in _BASELINES if name in found}
        baseline, time = self._baselines.setdefault(found["device"], measured), found["time_us"]
        if self._label:  # on the CPU, the reference was timed beside it
            baseline = {name: us * found["eager_us"] / baseline["eager_us"] for name, us in baseline.items()}
        figures = {"speedup": baseline["eager_us"] / time, "time_us": time, "spread": found["spread"], **baseline}
        if "compiled_us" in baseline:
            figures["speedup_over_compiled"] = baseline["compiled_us"] / time
        score = GPU_MODE_SCALE / time if self._by_time else figures["speedup"]
        labelled = {self._label + name: value for name, value in figures.items()}
        return replace(result, score=score, metrics={"combined_score": score, "device": found["device"], **labelled})

    async def _extensions(self, files: Files) -> dict[str, Evaluation]:
        """The result of each build, by the digest of its recipe."""
        found = await self._stage(self._on_cpu, files, {"stage": "inspect"}, trusted=False)
        if found.status is not Status.OK:
            return {"": found}
        recipes = {digest(recipe): recipe for recipe in _recipes(found)}
        return dict(zip(recipes, await asyncio.gather(*map(self._built, recipes.values())), strict=True))

    async def _built(self, recipe: dict[str, Any]) -> Evaluation:
        key = digest([recipe, self._machine, self._label])
        with contextlib.suppress(FileNotFoundError):
            return Evaluation(Status.OK, 0.0, answer=(self._cache / f"{key}.json").read_text())
        if key not in self._builds:
            self._builds[key] = asyncio.ensure_future(self._build(key, recipe))
        return await self._builds[key]

    async def _build(self, key: str, recipe: dict[str, Any]) -> Evaluation:
        order = {"stage": "build", "recipe": recipe, "capability": self._machine["capability"]}
        try:
            result = await self._stage(self._on_cpu, {}, order, trusted=False)
        finally:
            del self._builds[key]
        with contextlib.suppress(OSError):  # then it is built again next time
            if result.status is Status.OK and result.answer:
                keep(self._cache, self._cache / f"{key}.json", result.answer.encode())
        return result

    async def _stage(
        self, run: Run, files: Files, order: dict[str, Any], limit: float | None = None, trusted: bool = True
    ) -> Evaluation:
        """A stage is trusted if none of the candidate's code runs in the process that answers."""
        result = await run(files | {ORDER: json.dumps(order)}, limit)
        if trusted and result.status is Status.ERROR and result.answer:
            raise UserError(json.loads(result.answer)["unfit"])
        return result


def _recipes(found: Evaluation) -> list[dict[str, Any]]:
    with contextlib.suppress(ValueError):
        match json.loads(found.answer or ""):
            case {"recipes": list(recipes)}:
                return [recipe for recipe in recipes if isinstance(recipe, dict)]
    return []
