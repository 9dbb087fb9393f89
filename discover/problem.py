"""The task and the seeds that the settings name, read from their files."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from discover.bench.instance import Instance, prepare
from discover.errors import UserError
from discover.evaluate.containers import detect
from discover.interop.callables import check_python
from discover.interop.checkpoints import checkpoint_seeds
from discover.kernels.setup import KernelBench, Setup
from discover.records import Seed
from discover.search.base import Search
from discover.seeds import entry_of, seeds_from
from discover.settings.checks import checked
from discover.settings.run import Settings
from discover.synthesize.synthesis import Synthesis
from discover.task import Confinement, Evaluator, Judging, Scoring, Task, data_folder, in_ray_job, read_text, variable

DEFAULT_TIMEOUT, DEFAULT_MAX_CALLS = 300, 2_000
_MODEL_CLIENT = re.compile(
    r"^\s*(?:import (?:[\w. ]+, *)*|from )(?:openai|litellm|dspy|langchain_openai)\b", re.MULTILINE
)


def make_task(settings: Settings, search: Search) -> Task:
    if isinstance(search, Synthesis):
        return search.make_task(settings, _confinement(settings), settings.evaluator.timeout or DEFAULT_TIMEOUT)
    path, seeds = _files(settings)
    evaluator = _evaluator(path, settings, search)
    if kernel := _kernel(settings):
        return _kernel_task(kernel, evaluator, settings, own_seed=bool(seeds))
    folder, box = Path(evaluator.path).parent, evaluator.container
    entry = entry_of(seeds, settings.file_suffix or (box.suffix if box and not seeds else None))
    instance = prepare(folder, evaluator.params, Path(entry).suffix) if settings.bench else Instance()
    if instance.models:  # its candidate is a prompt, which can make no call of its own
        evaluator = replace(settings.llm.granted(evaluator, instance.models), max_calls=settings.evaluator.max_calls)
    return Task(
        folder.parent.name if folder.name == "evaluator" else folder.name,
        "\n\n".join(filter(None, [box and box.statement, settings.prompt.task, instance.statement])),
        entry,
        *_with_held_out(*_apart(_on_instance(evaluator, instance, settings), settings), instance.held_out, settings),
        remark=f"Each candidate is put at {box.solution_path}." if box and box.solution_path else "",
        workload=instance.workload,
        record=instance.record,
        passing=instance.passing,
    )


def _evaluator(path: Path, settings: Settings, search: Search) -> Evaluator:
    signs = {name: 1 if direction == "max" else -1 for name, direction in (settings.objectives or {}).items()}
    bench, given = settings.bench, settings.evaluator
    return Evaluator(
        **_read(path, settings),
        **given.model_dump(include={"memory_mb", "repeats"}),
        env={name: variable(name) for name in given.env},
        function=bench.function if bench else None,
        params=dict(bench.model_extra or {}) if bench else {},
        sandbox=_confinement(settings),
        scoring=search.scoring(Scoring(signs, settings.fitness_key)),
        workdir=str(Path.cwd()),
        judging=_judging(settings),
        max_calls=given.max_calls or DEFAULT_MAX_CALLS,
    )


def _read(path: Path, settings: Settings) -> dict[str, Any]:
    """The fields that follow from an evaluator's file or folder."""
    given = settings.evaluator
    if box := None if settings.bench else detect(path, given.solution_path):
        if given.model_calls is True:
            raise UserError("A container cannot reach the run's models. Leave evaluator.model_calls out.")
        path, source = box.anchor, box.digest
    else:
        source = read_text(path := path / "evaluator.py" if path.is_dir() else path, "evaluator")
        check_python(path)
    staged = isinstance(given.cascade, list) and "evaluate_stage1" in source and not settings.bench
    return {
        "path": str(path),
        "source": source,
        "container": box,
        "timeout": given.timeout or (box and box.time_limit) or DEFAULT_TIMEOUT,
        "cpus": given.cpus or (box and box.cpus) or 1,
        "gpus": given.gpus if given.gpus is not None else (box and box.gpus) or 0,
        "cascade": tuple(given.cascade or ()) if staged else None,
        "calls_model": _calls_model(source, settings),
    }


def _calls_model(source: str, settings: Settings) -> bool:
    """One that was granted a key of its own goes on using that."""
    given = settings.evaluator
    if given.model_calls == "auto":
        own_key = any(name.endswith("_KEY") for name in given.env)
        return bool(not own_key and _MODEL_CLIENT.search(source) and settings.llm.can_serve)
    if given.model_calls and not settings.llm.can_serve:
        raise UserError("evaluator.model_calls needs a model. Name one with llm.model or llm.judge.")
    return given.model_calls


def _judging(settings: Settings) -> Judging | None:
    if not (settings.judge.enabled or settings.judge.weight):
        return None
    if not (models := settings.llm.for_evaluation()):
        raise UserError("The judge needs a model. Name one with llm.model or llm.judge, or switch the judge off.")
    return Judging(settings.judge.weight, settings.judge.criteria, tuple(model.name for model in models))


def _kernel_task(kernel: Setup, evaluator: Evaluator, settings: Settings, own_seed: bool) -> Task:
    if evaluator.gpus not in (0, 1):
        raise UserError("A timed kernel needs one GPU to itself. Leave evaluator.gpus out, and set bench.device.")
    staged = replace(evaluator, gpus=int(kernel.params["device"] == "cuda"), params=kernel.params, staged=True)
    statement, may_fail = f"{settings.prompt.task}\n{kernel.statement}", kernel.seed_may_fail and not own_seed
    return Task(kernel.name, statement, "program.py", *_apart(staged, settings), may_fail, kernel.remark)


def _on_instance(evaluator: Evaluator, instance: Instance, settings: Settings) -> Evaluator:
    box, params = evaluator.sandbox, evaluator.params if instance.params is None else instance.params
    paths = {name: getattr(box, name) + _absolute(getattr(instance, name)) for name in ("read", "write", "hide")}
    box = replace(box, **paths, network=box.network or instance.network)
    timeout = settings.evaluator.timeout or instance.timeout or evaluator.timeout
    return replace(evaluator, params=params, sandbox=box, timeout=timeout)


def _with_held_out(
    search: Evaluator, final: Evaluator | None, held: Instance | None, settings: Settings
) -> tuple[Evaluator, Evaluator | None]:
    """A benchmark's own held-out data goes to the evaluator that the settings hold out, or else to its scorer."""
    if not held:
        return search, final
    final = _on_instance(final or replace(search, mode="test"), held, settings)
    if held.network:  # the variables are that judge's keys, which a program could print
        search = replace(search, env={})
    return _on_instance(search, Instance(hide=held.read), settings), final


def hiding(task: Task, paths: Sequence[Path]) -> Task:
    """From the candidates of the search, and from the winner as it is scored again."""
    held_out = task.held_out and _hiding(task.held_out, paths)
    return replace(task, evaluator=_hiding(task.evaluator, paths), held_out=held_out)


def _hiding(evaluator: Evaluator, paths: Sequence[Path]) -> Evaluator:
    """Less any path that holds what the evaluator needs, or that lies in another."""
    sandbox = evaluator.sandbox
    needed = [Path(path).resolve() for path in (evaluator.path, sys.prefix, __file__, *sandbox.read, *sandbox.write)]
    wanted = [path for path in map(Path, _absolute(paths)) if not any(need.is_relative_to(path) for need in needed)]
    hidden = sorted({str(path) for path in wanted if not set(path.parents) & set(wanted)})
    return replace(evaluator, sandbox=replace(sandbox, hide=(*sandbox.hide, *hidden)))


def read_seeds(settings: Settings, task: Task) -> tuple[Seed, ...]:
    if settings.checkpoint:
        return checkpoint_seeds(settings.checkpoint.expanduser(), task.entry)
    if not (paths := _files(settings)[1]) and (kernel := _kernel(settings)):
        return (Seed({task.entry: kernel.seed}),)
    hidden = {*map(Path, unshown(task))}
    fitting = settings.initial_program or [path for path in paths if path.resolve() not in hidden]
    return seeds_from(fitting, task.entry, hidden)


def unshown(task: Task) -> tuple[str, ...]:
    """The paths that no prompt may quote."""
    box = task.evaluator.container
    answers = [box.folder / "solution", box.folder / "tests"] if box and box.kind == "harbor" else []
    return (*task.evaluator.sandbox.hide, *_absolute(answers))


def _kernel(settings: Settings) -> Setup | None:
    if not settings.bench or settings.bench.function:
        return None
    on_cluster = bool(settings.ray.address) or in_ray_job()
    return checked(KernelBench, settings.bench.model_extra or {}, "bench.").setup(on_cluster)


def _files(settings: Settings) -> tuple[Path, list[Path]]:
    """The evaluator's, and the seeds'."""
    bench, path, seeds = settings.bench, settings.evaluator.path, settings.initial_program
    if bench and not path:
        shipped = data_folder("benchmarks") / bench.folder
        home = shipped if (shipped / "scorer.py").exists() else bench.folder.absolute()
        return home / "scorer.py", seeds or sorted(home.glob("seed.*"))[:1]
    if path and not bench:
        return path.expanduser().absolute(), seeds
    raise UserError("Name one task: a benchmark, as in +bench=circle_packing, or an evaluator. See `discover --help`.")


def _confinement(settings: Settings) -> Confinement:
    values: dict[str, Any] = settings.sandbox.model_dump()
    values |= {name: _absolute(values[name]) for name in ("read", "write", "hide")}
    return Confinement(**values)


def _absolute(paths: Sequence[Path]) -> tuple[str, ...]:
    return tuple(str(path.expanduser().resolve()) for path in paths)


def _apart(evaluator: Evaluator, settings: Settings) -> tuple[Evaluator, Evaluator | None]:
    """The search's evaluator, and the held-out one, whose files the first cannot see."""
    held, sandbox = settings.held_out, evaluator.sandbox
    if not (held.evaluator or held.repeats):
        if held.data:
            raise UserError("Nothing would read held_out.data. Name the file that does, in held_out.evaluator.")
        has_test_mode = evaluator.container and evaluator.container.has_test_mode
        return evaluator, replace(evaluator, mode="test") if has_test_mode else None
    if absent := [path for path in held.data if not path.expanduser().exists()]:
        raise UserError(f"held_out.data names {absent[0]}, which does not exist. Check the path.")
    path, data = Path(held.evaluator or evaluator.path).expanduser().absolute(), _absolute(held.data)
    held_out = replace(
        evaluator,
        **_read(path, settings) if held.evaluator else {},
        mode="test",
        repeats=held.repeats or evaluator.repeats,
        scoring=replace(evaluator.scoring, features=()) if held.evaluator else evaluator.scoring,
        sandbox=replace(sandbox, read=sandbox.read + data),
    )
    unseen = data + (() if held_out.path == evaluator.path or path.samefile(evaluator.path) else _absolute([path]))
    return replace(evaluator, sandbox=replace(sandbox, hide=sandbox.hide + unseen)), held_out
