"""The stages of a kernel's evaluation. Each runs in a sandbox of its own, and `pipeline` strings them together."""

import contextlib
import json
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from typing import Any
from unittest import mock

# These imports ask whether there is a GPU. Asked in the usual way, that starts CUDA, and then no fork could use it.
os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"

import torch
import torch._dynamo  # a second or two, which the warm parent pays once
import torch._inductor.config

from discover.evaluate import linux
from discover.evaluate.harness import load_module
from discover.kernels import builds, tritons
from discover.kernels.judge import Judge
from discover.kernels.problem import Problem
from discover.kernels.spec import INSTALL, ORDER, Crashed, Rejected, Spec, Unfit
from discover.kernels.subject import Subject
from discover.kernels.timing import Measure
from discover.records import Evaluation, Metric, Status

MAX_EXTENSIONS = 8
_UNCHECKED = "It compiles for sm_90. There is no GPU here, and {}, so it is neither checked nor timed."

if torch.cuda.is_available():
    tritons.warm_up()


def evaluate(path: str, **settings: Any) -> Evaluation:
    program, spec = Path(path), Spec(**settings)
    order = json.loads(program.with_name(ORDER).read_text())
    os.environ["PATH"] = os.pathsep.join([os.environ.get("PATH", ""), str(Path(sys.executable).parent)])  # for Ninja
    os.environ |= {
        "MAX_JOBS": "2",
        "KINETO_LOG_LEVEL": "6",
        "HF_HUB_OFFLINE": "1",
    }
    torch._inductor.config.compile_threads = 1  # its pool would outlive a call
    try:
        return _STAGES[order.pop("stage")](program, spec, **order)
    except Unfit as error:
        return replace(_answer(unfit=str(error)), status=Status.ERROR, score=None)
    except Rejected as error:
        return Evaluation(Status.INVALID, feedback=str(error))
    except Crashed as error:
        return Evaluation(Status.ERROR, feedback=str(error))


def _answer(**found: Any) -> Evaluation:
    return Evaluation(Status.OK, 0.0, answer=json.dumps(found))


def tools(program: Path, spec: Spec) -> Evaluation:
    """On a node that builds. Says what a library built there depends on."""
    builds.check_tools(spec.backend)
    return _answer(toolchain=[torch.__version__, sys.implementation.cache_tag, os.uname().machine])


def probe(program: Path, spec: Spec, memory: int) -> Evaluation:
    """On a node that times."""
    if spec.backend == "triton" and not tritons.installed():
        raise Unfit(f"bench.backend=triton needs Triton. Install it with: {INSTALL}")
    judge = Judge(spec)
    needed, present = 2 * judge.problem.footprint(), judge.device.memory(memory)  # once here, and once in the runner
    if needed > present:
        cure = "use a larger GPU" if judge.device.is_gpu else "raise sandbox.memory_mb"
        raise Unfit(
            f"The problem needs over {needed / 2**30:.3g} GB, and {judge.device.name} has "
            f"{present / 2**30:.3g} for it. Choose a smaller one, or {cure}."
        )
    return _answer(capability=judge.device.capability)


def inspect(program: Path, spec: Spec) -> Evaluation:
    """The extensions that the program asks for as it is imported and built. A later stage finds its faults."""
    recipes: list[builds.Recipe] = []
    builds.intercept(lambda recipe: recipes.append(recipe) or mock.MagicMock())  # type: ignore[func-returns-value]
    with contextlib.suppress(BaseException), torch.device("meta"):
        Problem(spec).candidate(load_module("candidate", str(program), program.read_text("utf-8")), 0, "meta")
    return _answer(recipes=json.loads(json.dumps(recipes[:MAX_EXTENSIONS], default=str)))


def build(program: Path, spec: Spec, recipe: builds.Recipe, capability: int) -> Evaluation:
    """None of the program's Python runs here, so what is cached follows from the recipe alone."""
    library, resources = builds.build(recipe, capability, link=spec.device == "cuda")
    return _answer(library=library, resources=resources)


def measure(program: Path, spec: Spec, known: list[str]) -> Evaluation:
    """Times the reference too, unless the device is a known one. The score is the time, negated."""
    roles = [*["eager"] * (spec.device == "cuda"), *["compiled"] * spec.compile, "run"]
    if spec.device == "cpu" and tritons.installed() and "triton" in program.read_text("utf-8"):
        roles += ["compile", "interpret"]
    with contextlib.ExitStack() as stack:
        subjects = {role: stack.enter_context(contextlib.closing(Subject(spec, role == "run"))) for role in roles}
        linux.prctl(linux.PR_SET_DUMPABLE, 0)  # no runner can read the seeds here
        judge = Judge(spec)
        if "compile" in subjects and (verdict := _without_gpu(judge, subjects, program)):
            return verdict
        baseline = {} if judge.device.name in known else _baseline(judge, subjects, program)
        return _timed(judge, subjects["run"], program, spec, baseline)


def _baseline(judge: Judge, subjects: dict[str, Subject], program: Path) -> dict[str, Measure]:
    """In the same way as a candidate, and before that is loaded to be timed."""
    times = {}
    for role in sorted(subjects.keys() & {"eager", "compiled"}, reverse=True):
        try:
            judge.load(subjects[role], role, program)
            times[role] = _overall(judge.time(subjects[role], checked=False))
        except (Crashed, Rejected) as error:
            if role == "eager":
                raise judge.reference_failure(str(error)) from None
            print(f"torch.compile fails on the reference, so there is no figure for it: {error}")
        subjects[role].close()
    return times


def _timed(judge: Judge, subject: Subject, program: Path, spec: Spec, baseline: dict[str, Measure]) -> Evaluation:
    judge.load(subject, "run", program)
    judge.test(subject, spec.trials)
    found = judge.audit(subject)
    measures = judge.time(subject, checked=True)
    subject.ask("prepare", judge.problem.timed[-1], 0, True)
    artifacts = {"resources": str(found.get("resources", "")), "profile": str(subject.ask("profile")[0].get("profile"))}
    judge.require_own_kernel(subject, found.get("kinds", []))
    if len(measures) > 1:
        cases = zip(judge.problem.timed, measures, strict=True)
        artifacts["times"] = "\n".join(f"{case}: {measure.us:.1f} us on {judge.device.name}" for case, measure in cases)
    metrics = {"device": judge.device.name} | _figures(own := _overall(measures), baseline)
    return Evaluation(Status.OK, -own.us, metrics, {name: text for name, text in artifacts.items() if text})


def _without_gpu(judge: Judge, subjects: dict[str, Subject], program: Path) -> Evaluation | None:
    """Triton is compiled in one process and interpreted in another. None if the program launches none."""
    judge.load(subjects["compile"], "compile", program)
    if "triton" not in (found := judge.audit(subjects["compile"], checked=False)).get("kinds", ()):
        subjects["compile"].close()
        return None
    artifacts = {"resources": str(found.get("resources"))}
    if "bfloat16" in found.get("precisions", ()):
        feedback = _UNCHECKED.format("Triton's interpreter gets bfloat16 wrong")
        return Evaluation(Status.UNMEASURED, None, {"checked": False}, artifacts, feedback)
    judge.load(subjects["interpret"], "interpret", program)
    judge.test(subjects["interpret"], 2)
    judge.require_own_kernel(subjects["interpret"], ["triton"])
    feedback = "It compiles for sm_90, and is right in Triton's interpreter. There is no GPU here to time it on."
    return Evaluation(Status.UNMEASURED, None, {"checked": True}, artifacts, feedback)


def _figures(own: Measure, baseline: dict[str, Measure]) -> dict[str, Metric]:
    """Those that were not measured are left out."""
    eager = baseline["eager"].us if "eager" in baseline else own.eager_us
    figures: dict[str, Metric] = {"time_us": own.us, "spread": own.spread}
    if eager:
        figures["eager_us"] = eager
    if eager and (compiled := baseline.get("compiled")):
        figures["compiled_us"] = compiled.us * eager / (compiled.eager_us or eager)
    return figures


def _overall(measures: list[Measure]) -> Measure:
    eager = [measure.eager_us for measure in measures if measure.eager_us]
    us, spread = geometric_mean(measure.us for measure in measures), max(measure.spread for measure in measures)
    return Measure(us, spread, geometric_mean(eager) if eager else None)


_STAGES: dict[str, Callable[..., Evaluation]] = {
    "tools": tools,
    "probe": probe,
    "inspect": inspect,
    "build": build,
    "measure": measure,
}
