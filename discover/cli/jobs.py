"""Runs one job or a sweep of them, and says how they ended."""

import re
from pathlib import Path
from typing import Any

from discover.cli.overrides import key_of
from discover.errors import UserError
from discover.plan import Plan, fresh_folder, lasting, make_plan
from discover.redact import SECRET
from discover.report import fast_p
from discover.report.comparing.traces import note_lost_jobs
from discover.report.logs import say
from discover.report.progress import score_text
from discover.report.results import DiscoveryResult
from discover.store.folder import RunFolder


def sweep(jobs: list[list[str]], configs: list[dict[str, Any]]) -> int:
    """Each job's overrides name its folder, and its config is composed from them."""
    plans, fresh = [], fresh_folder("sweep")
    for number, (job, config) in enumerate(zip(jobs, configs, strict=True)):
        root = lasting(Path(str(config["output"] or fresh)))
        plans.append(make_plan(config | {"output": str(root / _job_name(number, job, jobs))}, unseen=[root]))
    return launch_all(plans)


def launch_all(plans: list[Plan]) -> int:
    for plan in plans:
        if not plan.resumed:
            plan.folder.check_free()
    from discover.launch import launch

    results = launch(plans)
    failures = [result for result in results if isinstance(result, UserError)]
    if len(results) == 1 and failures:
        raise failures[0]
    if len(results) > 1:
        rows = (_row(result, plan) for result, plan in zip(results, plans, strict=True))
        roots = " ".join(dict.fromkeys(RunFolder(plan.folder.path.parent).quoted for plan in plans))
        say("\n".join(["Best scores of the sweep:", *rows, f"Compare them with: discover compare {roots}"]))
        note_lost_jobs([plan.folder for plan in plans])
    if len(results) > 1 and all(plan.started.config.get("bench", {}).get("family") == "kernelbench" for plan in plans):
        speedups = (None if isinstance(job, UserError) else fast_p.speedup_of(job.output) for job in results)
        fast_p.report(
            [*zip((plan.started.config for plan in plans), speedups, strict=True)], plans[0].folder.path.parent
        )
    unbuilt = any(
        p.synthesis and not (isinstance(r, UserError) or r.best_files) for p, r in zip(plans, results, strict=True)
    )
    return 2 if failures else int(unbuilt)


def _row(result: DiscoveryResult | UserError, plan: Plan) -> str:
    """A search's own score flatters a program that was fitted to it, so the held-out one stands beside it."""
    if isinstance(result, UserError):
        return f"  {'failed':14}{plan.folder.path}"
    held_out = f"  (held out: {score_text(result.summary['held_out_score'])})" if plan.blueprint.task.held_out else ""
    return f"  {score_text(result.best_score):14}{plan.folder.path}{held_out}"


def _job_name(number: int, job: list[str], jobs: list[list[str]]) -> str:
    """Its number, and the settings in which it differs from other jobs, less any that may hold a secret."""
    public = [item for item in job if not ("://" in item or SECRET.search(key_of(item)) or SECRET.search(item))]
    varied = [item for item in public if any(item not in other for other in jobs)]
    return re.sub(r"[^\w.=,-]", "_", ",".join([str(number), *(item.lstrip("+") for item in varied)]))[:120]
