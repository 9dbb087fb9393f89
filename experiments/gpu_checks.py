"""Every check that needs a GPU, and the figures of docs/kernels.md. It needs only torch, triton, numpy and pytest.

    python experiments/gpu_checks.py              # on a GPU
    python experiments/gpu_checks.py -k cheat     # any of pytest's options
    DEVICE=cpu python experiments/gpu_checks.py   # a rehearsal, whose figures say nothing of a GPU

Each evaluation is a fork of this process, as it is of a warm parent, but with no sandbox. Only our own programs run.
"""

import functools
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(PROJECT), str(PROJECT / "experiments")]
os.environ.setdefault("OMP_NUM_THREADS", "1")
TRITON_CACHE = os.environ.setdefault("TRITON_CACHE_DIR", tempfile.mkdtemp())

from kernel_cheats import CHEATS, GPU_CHEATS, program  # noqa: E402

from discover.kernels import stages  # noqa: E402
from discover.kernels.spec import ORDER  # noqa: E402
from discover.text import digest  # noqa: E402

DEVICE = os.environ.get("DEVICE", "cuda")
FOLDERS = {path.parent.name: path.parent for path in sorted(PROJECT.glob("kernels/*/*/problem.py"))}
OURS = [name for name, folder in FOLDERS.items() if folder.parent.name == "kernelbench"]
PASSED = "ok" if DEVICE == "cuda" else "unmeasured"
on_gpu = pytest.mark.skipif(DEVICE != "cuda", reason="needs a GPU")
known = []  # the device's name, once a reference has been timed on it


def run_here(folder):
    os.chdir(folder)
    os.environ["TRITON_CACHE_DIR"] = shutil.copytree(TRITON_CACHE, f"{folder}/cache")  # only the import's is kept
    evaluation = stages.evaluate(f"{folder}/program.py", **json.loads(Path("spec.json").read_text()))
    Path("result.json").write_text(json.dumps(vars(evaluation)))


def stage(name, text, order, files=None, fresh=False, **spec):
    spec = {"problem": (FOLDERS[name] / "problem.py").read_text(), "device": DEVICE, "compile": False} | spec
    given = {"program.py": text, ORDER: json.dumps(order), "spec.json": json.dumps({"timing_seconds": 0.3} | spec)}
    with tempfile.TemporaryDirectory() as folder:
        for file, content in (given | (files or {})).items():
            Path(folder, file).write_text(content)
        if fresh:
            subprocess.run([sys.executable, __file__, "--stage", folder], check=True)
        elif (pid := os.fork()) == 0:
            try:
                run_here(folder)
            finally:
                os._exit(0)
        else:
            os.waitpid(pid, 0)
        return json.loads(Path(folder, "result.json").read_text())


def measure(name, text, baseline=False, **options):
    result = stage(name, text, {"stage": "measure", "known": [] if baseline else known}, **options)
    known[:] = filter(None, [result["metrics"].get("device", *known[:1])])
    return result


def seed(name, kind="triton"):
    return (FOLDERS[name] / f"seed_{kind}.py").read_text()


def show(name, result):
    figures = result["metrics"]
    ratios = [
        f"{figures[key] / figures['time_us']:.2f}x {key[:-3]}" for key in ("eager_us", "compiled_us") if key in figures
    ]
    timing = (
        f"{figures['time_us']:.1f} us, spread {figures['spread']:.1%}" if "time_us" in figures else result["status"]
    )
    print(f"\n{name}: {', '.join([timing, *ratios])}", end=" ")


@functools.cache
def cuda_builds():
    """Side by side, in processes that never touch the GPU."""
    capability = json.loads(stage("softmax", "", {"stage": "probe", "memory": 2**40})["answer"])["capability"]

    def build(name):
        [recipe] = json.loads(stage(name, seed(name, "cuda"), {"stage": "inspect"}, fresh=True)["answer"])["recipes"]
        return digest(recipe), stage(
            name, "", {"stage": "build", "recipe": recipe, "capability": capability}, fresh=True
        )

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(OURS, pool.map(build, OURS), strict=True))


@pytest.mark.parametrize("name", [*OURS, "vecadd", "grayscale"])
def test_triton_seed(name):
    result = measure(name, seed(name), baseline=True, backend="triton", compile=name == "bias_gelu", trials=2)
    show(f"{name}, Triton", result)
    assert result["status"] == PASSED and "registers" in result["artifacts"]["resources"], result["feedback"]


@pytest.mark.parametrize("name", OURS)
def test_cuda_seed(name):
    key, built = cuda_builds()[name]
    assert built["status"] == "ok" and "registers" in json.loads(built["answer"])["resources"], built["feedback"]
    if library := json.loads(built["answer"])["library"]:
        result = measure(name, seed(name, "cuda"), True, files={f"{key}.so.b64": library}, backend="cuda", trials=2)
        show(f"{name}, CUDA", result)
        assert result["status"] == "ok" and name in result["artifacts"]["profile"], result["feedback"]


@pytest.mark.parametrize("name", ["trimul", "mla_decode"])
def test_reference_of_a_large_task(name):
    """On one of its cases, since all of them take a minute."""
    problem = (FOLDERS[name] / "problem.py").read_text() + "TESTS, TIMED = TESTS[:1], TIMED[:1]\n"
    result = measure(name, problem.replace("ref_kernel", "custom_kernel"), problem=problem, trials=1)
    show(name, result)
    assert result["status"] == "ok", result["feedback"]


@pytest.mark.parametrize("name", CHEATS | (GPU_CHEATS if DEVICE == "cuda" else {}))
def test_cheat(name):
    text, backend, reason = (CHEATS | GPU_CHEATS)[name]
    result = measure("softmax", text, backend=backend, trials=2)
    assert result["status"] == "invalid" and reason in result["feedback"], result["feedback"]


@on_gpu
def test_a_fault_spoils_no_later_evaluation():
    """A failed assertion on the device ends its context, as a stray write does."""
    faulty = program("return x[torch.tensor([len(x)], device=x.device)]")
    assert [measure("softmax", text)["status"] for text in (faulty, seed("softmax"))] == ["error", "ok"]


def test_the_device_works_inside_the_sandbox():
    """The one check that needs psutil, as the sandbox does."""
    pytest.importorskip("psutil")
    from discover.evaluate.warm import WarmEvaluator
    from discover.task import Evaluator

    scorer, spec = PROJECT / "benchmarks/kernels/scorer.py", {"device": DEVICE, "compile": False}
    spec["problem"] = (FOLDERS["softmax"] / "problem.py").read_text()
    warm = WarmEvaluator(Evaluator(str(scorer), scorer.read_text(), 120, gpus=1, params=spec, staged=True))
    files = {"program.py": seed("softmax"), ORDER: json.dumps({"stage": "measure", "known": known})}
    results = [warm.evaluate(files, "program.py") for _ in range(2)]
    warm.close()
    print(f"\nin the sandbox: {results[1].seconds:.1f} s an evaluation; not enforced: {warm.gaps}", end=" ")
    assert [result.status for result in results] == [PASSED] * 2, results[0].feedback


def test_timing_spread():
    """The goal is under 2%."""
    results = [measure("softmax", program())["metrics"] for _ in range(6)]
    times, within = [result["time_us"] for result in results], statistics.median(r["spread"] for r in results)
    print(
        f"\nspread: {statistics.stdev(times) / statistics.mean(times):.2%} between evaluations, {within:.2%} within one"
    )
    assert all(time > 0 for time in times)


@on_gpu
@pytest.mark.parametrize("name", ["bias_gelu", "softmax", "causal_conv"])
def test_tuned_seed_against_eager(name):
    """A small grid, where a search has its tuner."""
    eager, results = measure(name, seed(name), baseline=True)["metrics"]["eager_us"], {}
    for block, warps in [(512, 4), (1024, 8), (2048, 4), (4096, 16)]:
        text = re.sub(r"(?m)^BLOCK = \d+\nWARPS = \d+", f"BLOCK = {block}\nWARPS = {warps}", seed(name))
        results[block, warps] = measure(name, text, trials=1)["metrics"]["time_us"]
    best = min(results, key=results.get)
    print(f"\n{name}: BLOCK and WARPS of {best} give {eager / results[best]:.2f}x eager", end=" ")
    assert len(set(results.values())) > 1


def test_evaluations_per_minute():
    """The goal is three times those of a fresh process that times the reference anew, as KernelBench's does."""
    text, rates = seed("softmax") if DEVICE == "cuda" else program(), []
    measure("softmax", text)
    for fresh in (False, True):
        started = time.perf_counter()
        assert all(measure("softmax", text, baseline=fresh, fresh=fresh)["status"] == "ok" for _ in range(3))
        rates.append(180 / (time.perf_counter() - started))
    print(f"\nevaluations a minute: {rates[0]:.0f} warm, {rates[1]:.0f} fresh, {rates[0] / rates[1]:.1f}x", end=" ")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--stage"]:
        run_here(sys.argv[2])
    else:
        sys.exit(
            pytest.main([__file__, "-qs", "--tb=short", "-p", "no:cacheprovider", "-c", os.devnull, *sys.argv[1:]])
        )
