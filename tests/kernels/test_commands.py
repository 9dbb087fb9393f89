"""Kernel benchmarks, as a user meets them."""

import json
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from discover.cli.main import main
from discover.kernels import setup
from support import edit
from support.runs import DISCOVER, Run, fresh_environment

PROBLEM = """\
import torch

class Model(torch.nn.Module):
    def __init__(self):
        super(Model, self).__init__()

    def forward(self, x):
        return {body}

def get_inputs():
    return [torch.rand({size})]

def get_init_inputs():
    return []
"""
QUICK = "bench.compile=false bench.trials=1 bench.timing_seconds=0.01 wandb.mode=disabled"
LEVEL = "+bench=kernelbench bench.source=checkout bench.level=1"


@pytest.fixture
def checkout(toy, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    (level := toy / "checkout/KernelBench/level1").mkdir(parents=True)
    (level / "1_Slow.py").write_text(PROBLEM.format(body="[x.sin() for _ in range(300)][0]", size=9999))
    (level / "2_Huge.py").write_text(PROBLEM.format(body="x", size=2**40))
    (level / "3_Broken.py").write_text("import absent_package")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("+bench=kernelbench bench.level=7", "no level 7. Set bench.level to 1, 2, 3 or 4"),
        ("+bench=kernelbench bench.problem=sofmax", "Did you mean 'softmax'?"),
        ("+bench=kernelbench bench.problem=12", "set bench.level too"),
        ("+bench=kernelbench bench.source=checkout", "Set bench.level"),
        ("+bench=kernelbench bench.source=absent bench.level=1", "Set bench.source to a checkout"),
        ("+bench=vecadd bench.backend=opencl", "for 'bench.backend'"),
        (f"{LEVEL}", "Name a problem: set bench.problem to a number from 1 to 3"),
        (f"{LEVEL} bench.problem=9", "Level 1 has no problem '9'"),
        ("+bench=kernelbench bench.device=cuda evaluator.gpus=0.5", "one GPU to itself"),
        ("+bench=kernelbench bench.device=cuda", "Set bench.device=cpu"),
    ],
)
def test_a_mistake_gets_its_cause_and_cure(checkout, shared_ray, monkeypatch, capsys, command, message):
    monkeypatch.setattr(setup, "find_spec", bool)
    assert main(command.split()) == 2 and message in capsys.readouterr().err


def test_without_pytorch_the_install_command_is_given(checkout, monkeypatch, capsys):
    monkeypatch.setattr(setup, "find_spec", lambda name: None)
    assert main(["+bench=kernelbench"]) == 2 and "pip install 'discover-evolve[kernels]'" in capsys.readouterr().err


@pytest.mark.parametrize(("problem", "message"), [(2, "needs over 1.64e+04 GB"), (3, "absent_package")])
@pytest.mark.slow
def test_a_problem_that_cannot_run_costs_nothing(pytorch, checkout, shared_ray, server, capsys, problem, message):
    assert main([*LEVEL.split(), f"bench.problem={problem}", "llm.model=toy", f"llm.api_base={server.url}"]) == 2
    assert message in capsys.readouterr().err and not server.calls


def test_a_missing_nvcc_is_found_before_any_candidate(pytorch, monkeypatch, tmp_path):
    from discover.kernels import builds, spec

    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(spec.Unfit, match="needs nvcc"):
        builds.check_tools("cuda")


def test_a_level_comes_from_the_dataset(toy):
    """The hub is a stand-in, on loopback."""
    (data := toy / "datasets/ScalingIntelligence/KernelBench/resolve/main/data").mkdir(parents=True)
    rows = [{"problem_id": 7, "name": "7_Seven", "code": "seven = 7"}]
    pq.write_table(pa.Table.from_pylist(rows), data / "level_2-00000-of-00001.parquet")

    class Hub(SimpleHTTPRequestHandler):
        def end_headers(self):
            self.send_header("ETag", '"1"')
            self.send_header("X-Repo-Commit", "a" * 40)
            super().end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Hub, directory=toy)) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        env = fresh_environment() | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(toy / "hf")}
        script = "from discover.kernels.catalog import *\nprint(published(2, 7, None))\npublished(3, 1, None)"
        done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
        hub.shutdown()
    assert "name='level2-7_Seven', source='seven = 7'" in done.stdout and "set bench.source" in done.stderr


@pytest.mark.slow
def test_a_sweep_is_summed_up_as_fast_p_and_resumes(pytorch, checkout, shared_ray, server, toy, capsys):
    server.default = edit("        return [x.sin() for _ in range(300)][0]", "        return x.sin()")
    words = f"-m {LEVEL} bench.problem=1,2 {QUICK} search=topk llm.model=toy llm.api_base={server.url} output=sweep"
    assert main([*words.split(), "iterations=1"]) == 2
    [row] = json.loads((toy / "sweep/fast_p.json").read_text())
    assert (row["device"], row["problems"], row["fast_0"]) == ("cpu", 2, 0.5)
    assert capsys.readouterr().err.count("every figure is a time on the CPU") == 2
    assert "class Model(" in server.calls[0].prompt and "super(ModelNew, self)" in server.calls[0].prompt
    server.default = edit("        return x.sin()", "        return torch.sin(x)")
    assert main(["resume", "sweep", "iterations=2"]) == 0
    run = Run(toy / "sweep/0,bench.problem=1")
    assert (run.summary["task"], run.summary["iterations"]) == ("level1-1_Slow-cpu", 2)


@pytest.mark.slow
def test_the_headline_command_searches_with_no_key_and_no_gpu(pytorch, tmp_path):
    command = [*DISCOVER, "+search=evox", "+bench=kernelbench", "budget.evaluations=20"]  # a count, not a minute
    env = fresh_environment() | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    [run] = map(Run, tmp_path.glob("outputs/*"))
    assert run.summary["evaluations"] == 20 and "ok" in run.statuses
    assert {"cpu_speedup", "cpu_speedup_over_compiled"} < run.summary["best_metrics"].keys()


@pytest.mark.slow
def test_no_two_timed_kernels_share_a_gpu_and_no_build_holds_one():
    command = [sys.executable, Path(__file__).with_name("on_declared_gpus.py")]
    env = {name: value for name, value in fresh_environment().items() if name != "CUDA_VISIBLE_DEVICES"}
    spans = json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout)
    for gpu in ("0", "1"):
        times = [
            time
            for span in sorted(spans, key=lambda span: span["from"])
            if span["gpu"] == gpu
            for time in (span["from"], span["to"])
        ]
        assert times and times == sorted(times)
    assert {span["gpu"] for span in spans} == {"0", "1"} and {span["built_with"] for span in spans} == {"no GPU"}
