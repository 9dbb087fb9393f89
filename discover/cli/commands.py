"""The commands that search or score. Ray is imported only once the config has proved sound."""

import json
import re
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from discover.cli.about import options
from discover.cli.compose import compose, with_file
from discover.cli.jobs import launch_all, sweep
from discover.cli.once import evaluate_once
from discover.cli.overrides import expand, key_of, parted
from discover.cli.resume import resumed_plan
from discover.errors import UserError, unknown
from discover.plan import lasting, make_plan, with_secrets
from discover.plugins import Plugins
from discover.problem import hiding, make_task, read_seeds
from discover.records import Status
from discover.redact import without_secrets
from discover.report.progress import score_text
from discover.settings.checks import checked
from discover.settings.run import Settings
from discover.store.folder import RunFolder


def search(args: Namespace) -> int:
    jobs = expand(args.words, sweep=args.multirun)
    configs = [compose(job, {}, config_dir=args.config_dir) for job in jobs]
    if args.cfg:
        return _print_settings(configs)
    if not args.multirun:
        return launch_all([make_plan(configs[0])])
    return sweep(jobs, configs)


def _print_settings(configs: list[dict[str, Any]]) -> int:
    print(yaml.safe_dump_all(map(without_secrets, configs), sort_keys=False), end="")
    return 0


def run(args: Namespace) -> int:
    paths, overrides = _split(args.words, "discover run [INITIAL...] EVALUATOR", most=len(args.words))
    task = _task(paths[-1], args.config_dir)
    if args.checkpoint and (folder := RunFolder(Path(args.checkpoint).expanduser())).holds_run:
        if args.cfg or args.config_dir:
            raise UserError(f"A run goes on with its own {folder.path / 'config.yaml'}. Drop --cfg and --config-dir.")
        return _resume(args, [args.checkpoint], overrides, task | _further(args, folder))
    given = _flags(args) | task | {"initial_program": paths[0] if len(paths) == 2 else paths[:-1] or None}
    config = _config(args, overrides, given | {"checkpoint": args.checkpoint})
    if args.cfg:
        return _print_settings([config])
    return launch_all([make_plan(config, unseen=with_secrets(args.config, config))])


def _config(args: Namespace, overrides: list[str], given: dict[str, Any]) -> dict[str, Any]:
    return compose(overrides, with_file(given, args.config, overrides, config_dir=args.config_dir), args.config_dir)


def _further(args: Namespace, folder: RunFolder) -> dict[str, Any]:
    """After --checkpoint, the other tools count -i from there."""
    if args.iterations is None or (args.output and Path(args.output).resolve() != folder.path.resolve()):
        return {}
    return {"iterations": folder.tally().settled.iterations + args.iterations}


def resume(args: Namespace) -> int:
    return _resume(args, *_split(args.words, "discover resume RUN...", most=len(args.words)), {})


def _resume(args: Namespace, paths: list[str], overrides: list[str], more: dict[str, Any]) -> int:
    roots = [lasting(Path(path)) for path in paths]
    folders = [folder for root in roots for folder in RunFolder(root).runs() or [RunFolder(root)]]
    search = folders[0].latest_settings().search if args.config else None
    given = with_file(_flags(args) | more, args.config, overrides, search)
    given |= {"output": None, "initial_program": None, "checkpoint": None}  # as the run had them
    output = compose([word for word in overrides if key_of(word) == "output"], {"output": args.output})["output"]
    plans, unseen = [], [*roots, *with_secrets(args.config, given)]
    for folder in folders:
        target = output and lasting(Path(str(output), folder.path.name if len(folders) > 1 else ""))
        elsewhere = target and target.resolve() != folder.path.resolve()
        plans.append(resumed_plan(folder, overrides, given, target if elsewhere else None, unseen))
    return launch_all(plans)


def _flags(args: Namespace) -> dict[str, Any]:
    return {
        "llm.primary_model": args.primary_model,
        "llm.secondary_model": args.secondary_model,
        "target_score": args.target_score,
        "agentic.enabled": args.agentic,
        "search": args.search,
        "llm.model": args.model,
        "llm.api_base": args.api_base,
        "iterations": args.iterations,
        "output": args.output,
        "log_level": args.log_level,
    }


def evaluate(args: Namespace) -> int:
    paths, overrides = _split(args.words, "discover evaluate BENCH_OR_EVALUATOR [PROGRAM]")
    given = _task(paths[0], args.config_dir) | {"initial_program": paths[1] if len(paths) == 2 else None}
    config = _config(args, overrides, given)
    if args.cfg:
        return _print_settings([config])
    settings = checked(Settings, config)
    task = hiding(make_task(settings, Plugins().search(settings.search)), with_secrets(args.config, config))
    if not (seeds := read_seeds(settings, task)):
        raise UserError(f"Name the program to score: discover evaluate {paths[0]} PROGRAM")
    evaluation = evaluate_once(task, seeds[0].files, settings)
    if args.json:
        print(json.dumps({name: value for name, value in asdict(evaluation).items() if name != "answer"}))
    else:
        shown = {"status": evaluation.status, "score": score_text(evaluation.score), "feedback": evaluation.feedback}
        for name, value in (*shown.items(), *evaluation.metrics.items(), *evaluation.artifacts.items()):
            if value != "":
                print(f"{name}: {value}")
    return 0 if args.json or evaluation.status is Status.OK else 1


def _split(words: list[str], usage: str, most: int = 2) -> tuple[list[str], list[str]]:
    """The paths, and the overrides."""
    paths, overrides = parted(words)
    if not 1 <= len(paths) <= most:
        raise UserError(f"Got {len(paths)} names. Usage: {usage} [key=value ...]")
    return paths, overrides


def _task(name: str, config_dir: Path | None) -> dict[str, Any]:
    if name in (benches := options("bench", config_dir)):
        if any(Path(name, marker).is_file() for marker in ("evaluator.py", "evaluate.sh", "task.toml")):
            raise UserError(
                f"'{name}' is a benchmark, and also an evaluator's folder here. "
                f"Write ./{name} for the folder, or run from another folder for the benchmark."
            )
        return {"bench": name}
    if re.fullmatch(r"[\w-]+", name) and not Path(name).exists():
        raise unknown("benchmark", name, benches)
    return {"evaluator.path": name}
